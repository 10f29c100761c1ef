package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/eventlog"
)

// topicID is the topic of the ids in the delivery log.
const topicID = "id"

// deliveries mirrors the delivery log. JetStream's own window on ids covers a
// whole stream and costs several times as much per id, so it is kept to minutes.
type deliveries struct {
	mu    sync.Mutex
	seen  map[digest]uint32 // to the Unix minute of arrival
	read  uint64            // how far the log has been mirrored
	swept time.Time
}

type delivery struct {
	Format int       `json:"v"`
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
}

// PublishOnce is Publish for an event that its sender may repeat for days. If
// the id has been stored within three days, it stores nothing and succeeds.
func (b *Bus) PublishOnce(ctx context.Context, e Event) error {
	if e.ID == "" {
		return b.Publish(ctx, e)
	}
	seen, err := b.wasDelivered(ctx, e.ID)
	if err != nil || seen {
		return err
	}
	// The event goes first: if only the id were stored, a repeat would be lost.
	if err := b.publish(ctx, topicDelivery, []Event{e}); err != nil {
		return err
	}
	now := time.Now()
	b.deliveries.note(e.ID, now)
	return b.rememberDelivery(ctx, e.ID, now)
}

func (b *Bus) rememberDelivery(ctx context.Context, id string, at time.Time) error {
	data, err := json.Marshal(delivery{Format: store.Format, ID: id, Time: at.UTC()})
	if err != nil {
		return err
	}
	return b.store.Deliveries.Append(ctx, []store.Message{{Topic: topicID, Data: data}})
}

// wasDelivered catches up with the delivery log, and looks id up. What a lagging
// replica hides is recent enough for JetStream's window to catch.
func (b *Bus) wasDelivered(ctx context.Context, id string) (bool, error) {
	d := &b.deliveries
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.catchUp(ctx, b.store.Deliveries); err != nil {
		return false, err
	}
	d.forgetOld(time.Now())
	_, seen := d.seen[digestOf(id)]
	return seen, nil
}

// note remembers a delivery whose id may not reach the log, as the disk may have just filled.
func (d *deliveries) note(id string, at time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seen[digestOf(id)] = unixMinute(at)
}

func (d *deliveries) catchUp(ctx context.Context, log *store.Log) error {
	for {
		page, err := log.Read(ctx, topicID, d.read+1, store.PageSize)
		if err != nil {
			return err
		}
		for _, m := range page {
			var entry delivery
			if err := json.Unmarshal(m.Data, &entry); err != nil {
				return fmt.Errorf("stored delivery %d: %w", m.Seq, err)
			}
			d.seen[digestOf(entry.ID)] = unixMinute(entry.Time)
			d.read = m.Seq
		}
		if len(page) < store.PageSize {
			return nil
		}
	}
}

func (d *deliveries) forgetOld(now time.Time) {
	if now.Sub(d.swept) <= time.Hour {
		return
	}
	oldest := unixMinute(now.Add(-store.DeliveryWindow))
	maps.DeleteFunc(d.seen, func(_ digest, arrived uint32) bool { return arrived < oldest })
	d.swept = now
}

// repairDeliveries remembers the ids of the last events stored. Otherwise:
//
//  1. PublishOnce stores an event, and the process dies before it stores the id.
//  2. The sender got no answer, and delivers again some minutes later.
//  3. The id is in no window by then, so the event is stored twice.
func (b *Bus) repairDeliveries(ctx context.Context) error {
	last, err := b.Last(ctx)
	if err != nil {
		return err
	}
	first := last - min(last, 2*maxWriteEvents)
	for m, err := range b.store.Events.Range(ctx, first, last) {
		if err != nil {
			return err
		}
		if m.Topic != topicDelivery {
			continue
		}
		if err := b.repairDelivery(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bus) repairDelivery(ctx context.Context, m store.Message) error {
	stored, err := eventlog.Parse(m)
	if err != nil {
		return err
	}
	e := stored.Envelope
	if time.Since(e.Time) >= store.DeliveryWindow {
		return nil
	}
	seen, err := b.wasDelivered(ctx, e.ID)
	if err != nil || seen {
		return err
	}
	return b.rememberDelivery(ctx, e.ID, e.Time)
}

func unixMinute(t time.Time) uint32 { return uint32(t.Unix() / 60) }
