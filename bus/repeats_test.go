package bus

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/testrig/noise"
)

// movable returns what makes time pass for b, and for JetStream's window on ids.
func movable(t *testing.T, b *Bus) (pass func(time.Duration)) {
	var passed atomic.Int64
	b.now = func() time.Time { return time.Now().Add(time.Duration(passed.Load())) }

	js, err := jetstream.New(b.store.Conn)
	must(t, err)
	stream, err := js.Stream(t.Context(), "NATRON_EVENTS")
	must(t, err)
	cfg := stream.CachedInfo().Config
	cfg.Duplicates = 100 * time.Millisecond
	_, err = js.UpdateStream(t.Context(), cfg)
	must(t, err)

	return func(d time.Duration) {
		passed.Add(int64(d))
		b.store.Clock.Jump(d)
		if b.opts.Shared {
			<-time.After(3 * cfg.Duplicates) // the window is one of real time
		}
	}
}

func sized(tag string, kib int) Event {
	return newEvent(SourceSalt, tag, fmt.Sprintf(`{"a":%q}`, noise.Text(kib<<10)))
}

// halfStored returns a batch of which a full store has taken the first event.
func halfStored(t *testing.T, b *Bus) []Event {
	must(t, b.Publish(t.Context(), sized("ballast", 100)))
	batch := []Event{sized("first", 1), sized("second", 100)}
	wantFull(t, b, batch)
	wantTags(t, b, "ballast", "first")
	return batch
}

func wantFull(t *testing.T, b *Bus, batch []Event) {
	t.Helper()
	if err := b.Publish(t.Context(), batch...); !errors.Is(err, store.ErrFull) {
		t.Fatalf("got %v", err)
	}
}

func TestBatchIsStoredOnceHoweverLongTheStoreIsFull(t *testing.T) {
	aloneAndShared(t, func(t *testing.T, opts Options) {
		opts.MaxSize = 128 << 10
		b, _ := open(t, t.TempDir(), opts)
		pass := movable(t, b)
		batch := halfStored(t, b)
		want := []string{"first"}
		for range 6 {
			pass(90 * time.Second)
			must(t, b.Publish(t.Context(), sized("small", 0))) // these fit, so time counts
			want = append(want, "small")
			wantFull(t, b, batch)
		}
		must(t, b.store.Events.DropBefore(t.Context(), 2))
		must(t, b.Publish(t.Context(), batch...))
		wantTags(t, b, append(want, "second")...)

		pass(5 * time.Minute)
		must(t, b.store.Events.DropBefore(t.Context(), uint64(len(want))+3))
		must(t, b.Publish(t.Context(), batch[0]))
		wantTags(t, b, "first") // in the end it is forgotten
	})
}

// Another instance has stored an event, or a write has that was never acknowledged.
func TestOutageDoesNotUseUpTheWindow(t *testing.T) {
	aloneAndShared(t, func(t *testing.T, opts Options) {
		var isDown atomic.Bool
		opts.Fault = func() error {
			if isDown.Load() {
				return errors.New("down")
			}
			return nil
		}
		b, _ := open(t, t.TempDir(), opts)
		pass := movable(t, b)
		other, err := Open(t.Context(), b.store.Conn, Options{Shared: opts.Shared})
		must(t, err)
		defer other.Close()

		failed, behind := sized("failed", 0), sized("behind", 0)
		must(t, other.Publish(t.Context(), failed, behind))
		isDown.Store(true)
		if err := b.Publish(t.Context(), failed); err == nil {
			t.Fatal("the write did not fail")
		}
		pass(time.Hour)
		isDown.Store(false)
		must(t, b.Publish(t.Context(), failed))
		must(t, b.Publish(t.Context(), behind))
		wantTags(t, b, "failed", "behind")
	})
}

func TestSaltEventThatCanNeverFitIsTrimmed(t *testing.T) {
	b, _ := open(t, t.TempDir(), Options{MaxSize: 64 << 10})
	must(t, b.Publish(t.Context(), sized("large", 200)))
	if got := stored(t, b); len(got) != 1 || !strings.Contains(string(got[0].Data), "trimmed") {
		t.Errorf("%d events are stored", len(got))
	}
}
