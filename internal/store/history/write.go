package history

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/value"
)

const (
	maxPageSize = 128 << 10
	// minLarge is the size from which a run has a page to itself.
	minLarge = 8 << 10
)

// File adds runs to history.
func (h *History) File(ctx context.Context, runs []*engine.Run) error {
	plain := heading{Format: store.Format, Time: h.clock.Now()}
	head := plain.encode()
	maxRecord := h.log.MaxMessage() - len(head) - 1

	var drafts []*draft
	filling := map[string]*draft{} // by topic
	for _, run := range runs {
		record, err := encode(run, maxRecord)
		if err != nil {
			return err
		}
		topic := topicOf(run.ID)
		if len(record) >= minLarge && !run.ID.IsChild() {
			pointer := plain
			pointer.Large = run.ID.Seq
			drafts = append(drafts, newDraft(largeTopic(run.ID.Seq), head, record), newDraft(topic, pointer.encode()))
			clear(filling) // the runs that follow stay behind this one
			continue
		}
		d := filling[topic]
		if d == nil || d.size+len(record) > maxPageSize {
			d = newDraft(topic, head)
			filling[topic] = d
			drafts = append(drafts, d)
		}
		d.add(record)
	}
	pages := make([]store.Message, len(drafts))
	for i, d := range drafts {
		pages[i] = d.message()
	}
	return h.log.Append(ctx, pages)
}

// A draft is a page that is being put together.
type draft struct {
	topic string
	lines [][]byte // the heading, and then the records
	size  int
}

func newDraft(topic string, lines ...[]byte) *draft {
	d := &draft{topic: topic}
	for _, line := range lines {
		d.add(line)
	}
	return d
}

func (d *draft) add(line []byte) {
	d.lines = append(d.lines, line)
	d.size += len(line) + len("\n")
}

func (d *draft) message() store.Message {
	return store.Message{Topic: d.topic, Data: bytes.Join(d.lines, []byte("\n"))}
}

// encode fits a run in limit bytes, if need be by visibly trimming its steps.
func encode(run *engine.Run, limit int) (Record, error) {
	room := limit / (len(run.Steps) + 1)
	for {
		record, err := json.Marshal(run)
		if err != nil || len(record) <= limit {
			return record, err
		}
		run = trim(run, room)
		room /= 2
	}
}

const (
	// Once a step would get less than minRoom, only maxListed events and steps are kept.
	minRoom   = 64
	maxListed = 100
	// linkSize is about what one link or job takes.
	linkSize = 128
)

// trim returns a copy of run in which each value of each step takes at most room bytes.
func trim(run *engine.Run, room int) *engine.Run {
	run = run.Clone()
	if room < minRoom {
		run.Events = firstOf(run.Events, maxListed)
		run.Steps = firstOf(run.Steps, maxListed)
		run.Reason += " [the record was too large, and has been cut]"
	}
	for i := range run.Steps {
		s := &run.Steps[i]
		s.Links = firstOf(s.Links, room/linkSize)
		s.Linked = firstOf(s.Linked, room/linkSize)
		s.Jobs = firstOf(s.Jobs, room/linkSize)
		s.Error = s.Error[:min(len(s.Error), room)]
		s.Result = trimJSON(s.Result, room)
		s.With = trimJSON(s.With, room)
		s.Args = trimJSON(s.Args, room)
		s.Nest = trimNest(s.Nest, room)
	}
	run.Earlier = slices.Clone(run.Earlier)
	for i, s := range run.Earlier {
		run.Earlier[i].Nest = trimNest(s.Nest, room)
	}
	run.Tries = slices.Clone(run.Tries)
	for i, s := range run.Tries {
		run.Tries[i].Links = nil
		run.Tries[i].Result = trimJSON(s.Result, room/len(run.Tries))
		run.Tries[i].With = trimJSON(s.With, room/len(run.Tries))
	}
	if room < minRoom {
		run.Outer = nil
		run.Value = nil
		run.Tries = nil
	}
	if room == 0 {
		run.HistoryLeftOut += len(run.History)
		run.History = nil
		for i := range run.Steps {
			run.Steps[i].Question = nil
		}
	}
	return run
}

// trimNest drops the reasons of the parts, which their own records have too. Only
// as a last resort does it drop the parts, which a retry needs.
func trimNest(nest *engine.Nest, room int) *engine.Nest {
	if nest == nil {
		return nil
	}
	if room < minRoom {
		return &engine.Nest{PartsLost: true}
	}
	trimmed := *nest
	trimmed.Parts = slices.Clone(nest.Parts)
	for i := range trimmed.Parts {
		trimmed.Parts[i].Error = ""
		trimmed.Parts[i].EarlierError = ""
	}
	return &trimmed
}

func firstOf[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func trimJSON(text json.RawMessage, room int) json.RawMessage {
	decoded, err := value.DecodeOrdered(text)
	if err != nil {
		return text // there is none
	}
	trimmed, _ := value.Trim(decoded, room) // what decoded encodes
	return trimmed
}
