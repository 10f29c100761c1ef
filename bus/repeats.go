package bus

import (
	"crypto/sha256"
	"errors"
	"time"

	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

// A digest stands for an id of any length.
type digest [12]byte

func digestOf(id string) digest {
	sum := sha256.Sum256([]byte(id))
	return digest(sum[:])
}

// An idWindow holds the ids of the events stored lately. It is the writer's alone.
//
// JetStream keeps such a window too, and instances that share a log rely on it.
// But at 120 bytes an id, a burst of a million events would take half the memory
// of a process that embeds the server. This one takes about 25.
//
// JetStream's also runs on while nothing can be stored, and this one does not:
//
//  1. The store fills, or NATS goes away, when half of a batch has been stored.
//  2. That lasts for ten minutes, all through which the batch is tried again.
//  3. There is room again. Had the window run on, the first half would be stored twice.
//
// So on a shared log too, this window takes over after a write has failed.
type idWindow struct {
	old, young map[digest]struct{}
	rotated    time.Time
	last       uint64 // the sequence number up to which the ids are known

	// pausedAt is set while writes fail.
	pausedAt time.Time
	// unsureSince is the stamp of a failed write whose outcome has yet to be read back.
	unsureSince time.Time
}

func (w *idWindow) noteFailure(now, stamp time.Time) {
	if w.pausedAt.IsZero() {
		w.pausedAt = now
	}
	if w.unsureSince.IsZero() {
		w.unsureSince = stamp
	}
}

func (w *idWindow) noteSuccess(now time.Time) {
	if !w.pausedAt.IsZero() {
		w.rotated = w.rotated.Add(now.Sub(w.pausedAt))
	}
	w.pausedAt = time.Time{}
}

func (w *idWindow) has(id string) bool {
	key := digestOf(id)
	_, isOld := w.old[key]
	_, isYoung := w.young[key]
	return isOld || isYoung
}

func (w *idWindow) add(id string) {
	if w.young == nil {
		w.young = map[digest]struct{}{}
	}
	w.young[digestOf(id)] = struct{}{}
}

// rotate forgets ids once they are between one and two RepeatWindows old.
func (w *idWindow) rotate(now time.Time) {
	age := now.Sub(w.rotated)
	if age <= store.RepeatWindow || !w.pausedAt.IsZero() {
		return
	}
	w.old = w.young
	if age > 2*store.RepeatWindow {
		w.old = nil
	}
	w.young = nil
	w.rotated = now
}

// keepIDsForRetry renews the ids of what a failed publication has stored. Smaller
// writes may succeed while it is tried again, and then the window runs on.
func (b *Bus) keepIDsForRetry(msgs []store.Message) {
	for _, m := range msgs {
		if m.IsStored() {
			b.ids.add(m.ID)
		}
	}
}

// appendOnce stores those of msgs whose ids are new, and sets their Seq. It may be
// called again with the same msgs.
//
// Alone, each write names its sequence number, so it fails if the window has missed anything:
//
//  1. An earlier process, or a write that was never acknowledged, stored event n.
//  2. The window ends at n-1, so the next write asks to be n, and is refused.
//  3. The window reads the ids that it lacks, and the write is made again without them.
func (b *Bus) appendOnce(msgs []store.Message) error {
	b.ids.rotate(b.now())
	b.markRepeats(msgs) // so that they are renewed, even if nothing can be read
	if err := b.catchUpIfUnsure(); err != nil {
		return err
	}
	for {
		b.markRepeats(msgs)
		if err := b.appendNew(msgs); !errors.Is(err, store.ErrMoved) {
			return err
		}
		if err := b.readMissedIDs(b.store.Clock.Now()); err != nil {
			return err
		}
	}
}

func (b *Bus) markRepeats(msgs []store.Message) {
	for i, m := range msgs {
		if !m.IsStored() && b.ids.has(m.ID) {
			msgs[i].Repeat = true
		}
	}
}

func (b *Bus) appendNew(msgs []store.Message) error {
	var fresh []store.Message
	var originals []*store.Message
	inBatch := map[string]bool{}
	for i, m := range msgs {
		if m.IsStored() || inBatch[m.ID] {
			continue
		}
		inBatch[m.ID] = true
		if !b.opts.Shared {
			m.ID = ""
			m.At = b.ids.last + uint64(len(fresh)) + 1
		}
		fresh = append(fresh, m)
		originals = append(originals, &msgs[i])
	}
	err := b.store.Events.Append(b.life, fresh)
	for i, m := range fresh {
		originals[i].Seq = m.Seq
		originals[i].Repeat = m.Repeat
		if m.Seq != 0 && !b.opts.Shared {
			b.ids.add(originals[i].ID)
			b.ids.last = m.Seq
		}
	}
	return err
}

// catchUpIfUnsure reads back what a failed write, or another instance, has stored after all.
func (b *Bus) catchUpIfUnsure() error {
	if b.ids.unsureSince.IsZero() {
		return nil
	}
	if err := b.readMissedIDs(b.ids.unsureSince); err != nil {
		return err
	}
	b.ids.unsureSince = time.Time{}
	return nil
}

// readMissedIDs adds the ids that the window lacks, back to those that it would have had at a time.
func (b *Bus) readMissedIDs(at time.Time) error {
	state, err := b.store.Events.CheckEnd(b.life)
	if err != nil || state.Last == b.ids.last {
		return err
	}
	b.advance(state.Last)
	first, err := b.Search(b.life, at.Add(-store.RepeatWindow))
	if err != nil {
		return err
	}
	for m, err := range b.store.Events.Range(b.life, max(first, b.ids.last+1), state.Last) {
		if err != nil {
			return err
		}
		stored, err := eventlog.Parse(m)
		if err != nil {
			return err
		}
		b.ids.add(stored.Envelope.ID)
		if m.Topic == topicDelivery {
			b.deliveries.note(stored.Envelope.ID, stored.Envelope.Time)
		}
	}
	b.ids.last = state.Last
	return nil
}
