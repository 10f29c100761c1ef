package reactor

import (
	"bytes"
	"context"
	"math"
	"slices"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

const keptRun = "run."

// A log that passes highWater percent of its size is cut back to lowWater.
const highWater, lowWater = 75, 50

// retain drops what is old, or in the way of new events. JetStream's own limits
// would do that without regard for what has been processed or is still needed.
func (t *term) retain() {
	var swept time.Time
	for pause(t.ctx, time.Second) {
		t.sweeping.Lock()
		byAge := time.Since(swept) > min(t.store.Retain/10, time.Minute) && time.Since(t.backedUpAt) > store.BackupHold
		if byAge || t.crowded(t.store.Events) || t.crowded(t.store.History) {
			swept = time.Now()
			if err := t.sweep(t.ctx); err != nil && t.ctx.Err() == nil {
				t.log.Warn("cannot drop old events and runs", "error", err)
			}
		}
		t.sweeping.Unlock()
	}
}

// spareForBackup puts off dropping by age. Making room still goes first.
func (t *term) spareForBackup([]byte) []byte {
	t.sweeping.Lock()
	defer t.sweeping.Unlock()
	t.backedUpAt = time.Now()
	return []byte{}
}

func (t *term) crowded(log *store.Log) bool {
	state, err := log.State(t.ctx)
	return err == nil && state.Bytes > t.store.MaxSize/100*highWater
}

// cutoff returns the place below which a log's messages should go, given the
// first that is young enough to stay.
func (t *term) cutoff(state store.State, young uint64) uint64 {
	if state.Bytes <= t.store.MaxSize/100*highWater {
		return young
	}
	excess := 1 - float64(t.store.MaxSize/100*lowWater)/float64(state.Bytes)
	return max(young, state.First+uint64(math.Ceil(excess*float64(state.Messages))))
}

func (t *term) sweep(ctx context.Context) error {
	// Listing what is kept comes before asking what is needed, so that nothing
	// which is kept later, even by another owner, can be taken for unneeded.
	topics, err := t.store.Kept.Topics(ctx)
	if err != nil {
		return err
	}
	// Likewise, a run that fails later is filed past the end of history as it is now.
	history, err := t.store.History.State(ctx)
	if err != nil {
		return err
	}
	s := sweep{term: t, kept: map[string]bool{}, since: time.Now().Add(-t.store.Retain)}
	for _, topic := range topics {
		s.kept[topic] = true
	}
	needs := make(chan engine.Needs, 1)
	if err := t.do(ctx, func() {
		t.mustSave = t.unsaved // the cursor must be durable before events behind it go
		needs <- t.engine.Needs()
	}); err != nil {
		return err
	}
	s.needs = <-needs
	if err := s.events(ctx); err != nil {
		return err
	}
	if err := s.history(ctx, history); err != nil {
		return err
	}
	for seq := range s.needs.Events {
		delete(s.kept, store.KeptEvent(seq))
	}
	for id := range s.needs.Runs {
		delete(s.kept, keptRun+id.String())
	}
	for topic := range s.kept {
		if err := t.store.Kept.DropTopic(ctx, topic); err != nil {
			return err
		}
	}
	return nil
}

type sweep struct {
	*term
	since time.Time
	needs engine.Needs
	kept  map[string]bool
}

// events copies aside what open and failed runs need, so that one old run pins nothing else.
func (s sweep) events(ctx context.Context) error {
	state, err := s.store.Events.State(ctx)
	if err != nil {
		return err
	}
	young, err := s.cfg.Bus.Search(ctx, s.since)
	cutoff := min(s.cutoff(state, young), s.needs.Floor)
	if err != nil || cutoff <= state.First {
		return err
	}
	var aside []uint64
	for seq := range s.needs.Events {
		if state.First <= seq && seq < cutoff && !s.kept[store.KeptEvent(seq)] {
			aside = append(aside, seq)
		}
	}
	for seqs := range slices.Chunk(aside, 32) {
		var copies []store.Message
		for _, seq := range seqs {
			for m, err := range s.store.Events.Range(ctx, seq, seq) {
				if err != nil {
					return err
				}
				copies = append(copies, store.Message{Topic: store.KeptEvent(seq), Data: m.Data})
			}
		}
		if err := s.store.Kept.Append(ctx, copies); err != nil {
			return err
		}
	}
	return s.store.Events.DropBefore(ctx, cutoff)
}

// history copies aside the runs that await a retry or a dismissal.
func (s sweep) history(ctx context.Context, state store.State) error {
	young, err := s.store.History.Search(ctx, s.since, func(m store.Message) (time.Time, error) {
		head, _, err := splitPage(m)
		return head.Time, err
	})
	cutoff := min(s.cutoff(state, young), state.Last+1)
	if err != nil || cutoff <= state.First {
		return err
	}
	if len(s.needs.Runs) == 0 {
		return s.store.History.DropBefore(ctx, cutoff)
	}
	for m, err := range s.store.History.Range(ctx, state.First, cutoff-1) {
		if err != nil {
			return err
		}
		var copies []store.Message
		lines := bytes.Split(m.Data, []byte{'\n'})
		for _, line := range lines[1:] {
			if id := idOf(line); s.needs.Runs[id] {
				copies = append(copies, store.Message{Topic: keptRun + id.String(), Data: slices.Concat(lines[0], []byte{'\n'}, line)})
			}
		}
		if err := s.store.Kept.Append(ctx, copies); err != nil {
			return err
		}
	}
	return s.store.History.DropBefore(ctx, cutoff)
}
