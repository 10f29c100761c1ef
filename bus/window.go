package bus

import (
	"errors"
	"time"

	"github.com/natron/natron/internal/store"
)

// A window holds the ids of the events stored lately. It is the writer's alone.
//
// JetStream keeps such a window too, and instances that share a log rely on it.
// But at 120 bytes an id, a burst of a million events would take half the memory
// of a process that embeds the server. This one takes about 25.
type window struct {
	old, young map[[idSize]byte]struct{}
	turned     time.Time
	last       uint64 // the place up to which the ids are known
}

func (w *window) has(id [idSize]byte) bool {
	_, old := w.old[id]
	_, young := w.young[id]
	return old || young
}

// turn forgets ids once they are between one and two RepeatWindows old.
func (w *window) turn(now time.Time) {
	age := now.Sub(w.turned)
	if age > 2*store.RepeatWindow {
		w.young = nil
	}
	if age > store.RepeatWindow {
		w.old, w.young, w.turned = w.young, map[[idSize]byte]struct{}{}, now
	}
}

// appendOnce stores those of msgs whose ids are new, and sets their Seq.
func (b *Bus) appendOnce(msgs []store.Message) error {
	if b.opts.Shared {
		return b.store.Events.Append(b.life, msgs)
	}
	b.window.turn(time.Now())
	for {
		// Each write names its place, so it fails if the window has missed anything:
		// what an earlier process stored, or a write that was never acknowledged.
		if err := b.appendNew(msgs); !errors.Is(err, store.ErrMoved) {
			return err
		}
		if err := b.catchUp(); err != nil {
			return err
		}
	}
}

func (b *Bus) appendNew(msgs []store.Message) error {
	w := &b.window
	var fresh []store.Message
	var origins []*store.Message
	taken := map[string]bool{}
	for i, m := range msgs {
		if m.ID == "" || !taken[m.ID] && !w.has(digest(m.ID)) {
			taken[m.ID], origins = true, append(origins, &msgs[i])
			fresh = append(fresh, store.Message{Topic: m.Topic, At: w.last + uint64(len(origins)), Data: m.Data})
		}
	}
	err := b.store.Events.Append(b.life, fresh)
	for i, m := range fresh {
		if m.Seq != 0 {
			origins[i].Seq, w.last, w.young[digest(origins[i].ID)] = m.Seq, m.Seq, struct{}{}
		}
	}
	return err
}

func (b *Bus) catchUp() error {
	w := &b.window
	last, err := b.Last(b.life)
	if err != nil {
		return err
	}
	first, err := b.Search(b.life, time.Now().Add(-store.RepeatWindow))
	if err != nil {
		return err
	}
	for e, err := range b.Range(b.life, max(first, w.last+1), last) {
		if err != nil {
			return err
		}
		w.young[digest(e.ID)] = struct{}{}
	}
	w.last = last
	return nil
}
