package step

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/sinks"
)

// maxHandedIDs is how many bytes of state ids the verdicts of one call share.
const maxHandedIDs = 1 << 20

// awaited fetches the events that the step has been waiting for, oldest first. If
// it needs only verdicts, returns come without data, and have theirs in x.verdicts.
func (x *execution) awaited(ctx context.Context) ([]*ruleset.Event, error) {
	seqs, err := x.awaitedSeqs(ctx)
	if err != nil || len(seqs) == 0 {
		return nil, err
	}
	fetch := x.env.Events.Get
	if sink := x.env.Sinks[x.step.Kind]; sink != nil && sink.Kind().Verdicts {
		x.verdicts = map[uint64]json.RawMessage{}
		fetch = func(ctx context.Context, seq uint64) (*ruleset.Event, error) {
			return x.fetchVerdict(ctx, seq, maxHandedIDs/len(seqs))
		}
	}
	var events []*ruleset.Event
	for _, seq := range seqs {
		ev, err := fetch(ctx, seq)
		if errors.Is(err, event.ErrGone) {
			continue // looking back reaches no further than retention
		}
		if err != nil {
			return nil, storeError(err)
		}
		events = append(events, ev)
	}
	return events, nil
}

// awaitedSeqs adds to the step's matches those that were too old for the engine's index.
func (x *execution) awaitedSeqs(ctx context.Context) ([]uint64, error) {
	a := x.step.Attempt
	seqs := slices.Clone(a.Matches)
	if !a.Unseen.IsZero() {
		for stored, err := range x.env.Events.Range(ctx, a.Unseen.First, a.Unseen.Last) {
			if err != nil {
				return nil, storeError(err)
			}
			ev := stored.Envelope
			isMet := func(await sinks.Await) bool { return engine.Meets(await, ev.Tag, ev.Minion) }
			if !ev.Reserved && slices.ContainsFunc(a.Await, isMet) {
				seqs = append(seqs, ev.Seq)
			}
		}
	}
	slices.Sort(seqs)
	return slices.Compact(seqs), nil
}

// fetchVerdict hands over a return's state ids only if they fit in room bytes.
func (x *execution) fetchVerdict(ctx context.Context, seq uint64, room int) (*ruleset.Event, error) {
	stored, err := x.env.Events.Stored(ctx, seq)
	if err != nil {
		return nil, err
	}
	if !verdict.IsReturnTag(stored.Envelope.Tag) {
		ev, err := stored.Open()
		return ruleset.NewEvent(ev), err
	}
	judged, err := stored.Judged()
	if err != nil {
		return nil, err
	}
	report := verdict.Report{Judgement: judged.Judgement}
	if judged.IDsSize() <= room {
		ids, err := judged.IDs()
		if err != nil {
			return nil, err
		}
		report.IDs = &ids
	}
	x.verdicts[seq], err = json.Marshal(report)
	return ruleset.NewEvent(stored.Envelope), err
}
