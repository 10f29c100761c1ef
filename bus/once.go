package bus

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/natron/natron/internal/store"
)

// Topics of the delivery log.
const (
	topicID    = "id"
	topicProbe = "probe" // an empty message, written to see whether the disk works
)

// deliveries mirrors the delivery log. JetStream's own window on ids covers a
// whole stream and costs several times as much per id, so it is kept to minutes.
type deliveries struct {
	mu    sync.Mutex
	seen  map[[idSize]byte]uint32 // to the Unix minute of arrival
	read  uint64                  // how far the log has been mirrored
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
	if seen, err := b.delivered(ctx, e.ID); err != nil || seen {
		return err
	}
	// The event goes first: if only the id were stored, a repeat would be lost.
	if err := b.publish(ctx, topicDelivery, []Event{e}); err != nil {
		return err
	}
	return b.remember(ctx, e.ID, time.Now())
}

func (b *Bus) remember(ctx context.Context, id string, at time.Time) error {
	data, err := json.Marshal(delivery{store.Format, id, at.UTC()})
	if err != nil {
		return err
	}
	return b.store.Deliveries.Append(ctx, []store.Message{{Topic: topicID, Data: data}})
}

// delivered catches up with the delivery log, and looks id up. What a lagging
// replica hides is recent enough for JetStream's window to catch.
func (b *Bus) delivered(ctx context.Context, id string) (bool, error) {
	d := &b.deliveries
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.seen == nil {
		d.seen = map[[idSize]byte]uint32{}
	}
	for more := true; more; {
		page, err := b.store.Deliveries.Read(ctx, topicID, d.read+1, store.PageSize)
		if err != nil {
			return false, err
		}
		for _, m := range page {
			var entry delivery
			if err := json.Unmarshal(m.Data, &entry); err != nil {
				return false, fmt.Errorf("stored delivery %d: %w", m.Seq, err)
			}
			d.seen[digest(entry.ID)], d.read = minute(entry.Time), m.Seq
		}
		more = len(page) == store.PageSize
	}
	if now := time.Now(); now.Sub(d.swept) > time.Hour {
		oldest := minute(now.Add(-store.DeliveryWindow))
		maps.DeleteFunc(d.seen, func(_ [idSize]byte, at uint32) bool { return at < oldest })
		d.swept = now
	}
	_, seen := d.seen[digest(id)]
	return seen, nil
}

// repairDeliveries remembers the ids of the last events stored, in case a crash
// came between an event and its id.
func (b *Bus) repairDeliveries(ctx context.Context) error {
	last, err := b.Last(ctx)
	if err != nil {
		return err
	}
	for m, err := range b.store.Events.Range(ctx, last-min(last, 2*maxWriteEvents), last) {
		if err != nil {
			return err
		}
		if m.Topic != topicDelivery {
			continue
		}
		e, err := decode(m)
		if err != nil {
			return err
		}
		seen, err := b.delivered(ctx, e.ID)
		if err == nil && !seen && time.Since(e.Time) < store.DeliveryWindow {
			err = b.remember(ctx, e.ID, e.Time)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const idSize = 12

func digest(id string) [idSize]byte {
	sum := sha256.Sum256([]byte(id))
	return [idSize]byte(sum[:])
}

func minute(t time.Time) uint32 { return uint32(t.Unix() / 60) }
