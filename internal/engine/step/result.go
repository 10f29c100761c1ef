package step

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// Result returns a step's result. Each of its links is a value.Lazy, which reads
// its event under ctx.
func Result(ctx context.Context, events Events, s *engine.Step) (any, error) {
	if s.Result == nil {
		return nil, nil
	}
	result, err := value.Decode(s.Result)
	if err != nil {
		return nil, err
	}
	read := readerOf(ctx, events)
	for _, link := range s.Links {
		if len(link.Path) == 0 {
			return wholeEvent(ctx, events, link.Seq, result)
		}
		parent, key := parentOf(result, link.Path)
		switch {
		case parent == nil:
		case link.Field == "": // a wait in a branch
			parent[key], err = wholeEvent(ctx, events, link.Seq, parent[key])
			if err != nil {
				return nil, err
			}
		default:
			parent[key] = &linked{link: link, read: read, fallback: parent[key]}
		}
	}
	return result, nil
}

// Verdict returns the verdict of the return in event seq, as a salt step's result would hold it.
func Verdict(ctx context.Context, events Events, seq uint64) (map[string]any, error) {
	returned := &linked{link: sinks.Link{Seq: seq, Field: "return"}, read: readerOf(ctx, events)}
	judged, err := returned.judged()
	if err != nil {
		return nil, err
	}
	ids, err := judged.IDs()
	if err != nil {
		return nil, err
	}
	v := judged.Verdict(ids)
	v.Return = returned
	return v.Value(), nil
}

// wholeEvent returns the result of a wait.
func wholeEvent(ctx context.Context, events Events, seq uint64, fallback any) (any, error) {
	ev, err := events.Get(ctx, seq)
	if errors.Is(err, event.ErrGone) {
		return fallback, nil
	}
	if err != nil {
		return nil, storeError(err)
	}
	return ev.Names(), nil
}

// parentOf returns the mapping that holds the value at path, or nil, and that value's key.
func parentOf(root any, path []string) (parent map[string]any, key string) {
	last := len(path) - 1
	parent, _ = root.(map[string]any)
	for _, key := range path[:last] {
		parent, _ = parent[key].(map[string]any)
	}
	return parent, path[last]
}

type storedReader func(seq uint64) (event.Stored, error)

func readerOf(ctx context.Context, events Events) storedReader {
	return func(seq uint64) (event.Stored, error) {
		stored, err := events.Stored(ctx, seq)
		if err != nil {
			return event.Stored{}, storeError(err)
		}
		return stored, nil
	}
}

// A linked is the part of an event that a link names. It keeps nothing that it reads.
type linked struct {
	link     sinks.Link
	read     storedReader
	fallback any // the value once the event is gone
}

func (l *linked) Load() (v any, size int, err error) {
	load := l.loadField
	if l.link.OfVerdict {
		load = l.loadList
	}
	v, size, err = load()
	if errors.Is(err, event.ErrGone) {
		return l.fallback, 0, nil
	}
	return v, size, err
}

func (l *linked) loadField() (v any, size int, err error) {
	stored, err := l.read(l.link.Seq)
	if err != nil {
		return nil, 0, err
	}
	ev, err := stored.Open()
	if err != nil {
		return nil, 0, err
	}
	text := value.Member(ev.Data, l.link.Field)
	return value.Part(text), len(text), nil
}

func (l *linked) loadList() (v any, size int, err error) {
	judged, err := l.judged()
	if err != nil {
		return nil, 0, err
	}
	ids, err := judged.IDs()
	return ids.List(l.link.Field), judged.IDsSize(), err
}

func (l *linked) judged() (event.Judged, error) {
	stored, err := l.read(l.link.Seq)
	if err != nil {
		return event.Judged{}, err
	}
	return stored.Judged()
}

// Judgement makes a link to a return a verdict.JudgedReturn.
func (l *linked) Judgement() (verdict.Judgement, error) {
	judged, err := l.judged()
	if errors.Is(err, event.ErrGone) {
		return verdict.Judgement{}, verdict.ErrNoJudgement
	}
	return judged.Judgement, err
}

// String says where the value is, for a page that leaves it out.
func (l *linked) String() string { return fmt.Sprintf("[in event %d]", l.link.Seq) }
