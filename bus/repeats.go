package bus

import (
	"crypto/sha256"
	"errors"
	"time"

	"github.com/natron/natron/internal/store"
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
type idWindow struct {
	old, young map[digest]struct{}
	rotated    time.Time
	last       uint64 // the sequence number up to which the ids are known
}

func (w *idWindow) has(id string) bool {
	key := digestOf(id)
	_, isOld := w.old[key]
	_, isYoung := w.young[key]
	return isOld || isYoung
}

func (w *idWindow) add(id string) { w.young[digestOf(id)] = struct{}{} }

// rotate forgets ids once they are between one and two RepeatWindows old.
func (w *idWindow) rotate(now time.Time) {
	age := now.Sub(w.rotated)
	if age <= store.RepeatWindow {
		return
	}
	w.old = w.young
	if age > 2*store.RepeatWindow {
		w.old = nil
	}
	w.young = map[digest]struct{}{}
	w.rotated = now
}

// appendOnce stores those of msgs whose ids are new, and sets their Seq.
//
// Each write names its sequence number, so it fails if the window has missed anything:
//
//  1. An earlier process, or a write that was never acknowledged, stored event n.
//  2. The window ends at n-1, so the next write asks to be n, and is refused.
//  3. The window reads the ids that it lacks, and the write is made again without them.
func (b *Bus) appendOnce(msgs []store.Message) error {
	if b.opts.Shared {
		return b.store.Events.Append(b.life, msgs)
	}
	b.ids.rotate(time.Now())
	for {
		if err := b.appendNew(msgs); !errors.Is(err, store.ErrMoved) {
			return err
		}
		if err := b.readMissedIDs(); err != nil {
			return err
		}
	}
}

func (b *Bus) appendNew(msgs []store.Message) error {
	var fresh []store.Message
	var originals []*store.Message
	inBatch := map[string]bool{}
	for i, m := range msgs {
		if inBatch[m.ID] || b.ids.has(m.ID) {
			continue
		}
		inBatch[m.ID] = true
		seq := b.ids.last + uint64(len(fresh)) + 1
		fresh = append(fresh, store.Message{Topic: m.Topic, At: seq, Data: m.Data})
		originals = append(originals, &msgs[i])
	}
	err := b.store.Events.Append(b.life, fresh)
	for i, m := range fresh {
		if m.Seq == 0 {
			continue
		}
		originals[i].Seq = m.Seq
		b.ids.add(originals[i].ID)
		b.ids.last = m.Seq
	}
	return err
}

func (b *Bus) readMissedIDs() error {
	last, err := b.Last(b.life)
	if err != nil {
		return err
	}
	first, err := b.Search(b.life, time.Now().Add(-store.RepeatWindow))
	if err != nil {
		return err
	}
	for stored, err := range b.log.Range(b.life, max(first, b.ids.last+1), last) {
		if err != nil {
			return err
		}
		b.ids.add(stored.Envelope.ID)
	}
	b.ids.last = last
	return nil
}
