package reactor

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/testrig/noise"
)

func TestRetentionSparesWhatRunsNeed(t *testing.T) {
	for name, opts := range map[string]bus.Options{"age": {Retain: time.Second}, "size": {MaxSize: 1 << 20}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, opts)
			r.send("gate", "waiting")
			r.send("gate", "queued")
			r.send("fragile", "failed")
			r.eventually("the run has failed", func() bool { return len(r.list(Query{Status: "failed"})) == 1 })
			r.filed()
			events, history := r.state(r.store.Events).Last, r.state(r.store.History).Last
			r.eventually("old events and runs are dropped", func() bool {
				if err := r.bus.Publish(t.Context(), r.event("echo", noise.Text(22<<10))); !errors.Is(err, store.ErrFull) {
					must(t, err)
				}
				return r.state(r.store.Events).First > events && r.state(r.store.History).First > history
			})
			r.restart()
			for id, text := range map[string]string{"1-1": "waiting", "2-1": "queued", "3-1": "failed"} {
				if run := r.show(id); len(run.Triggers) != 1 || !strings.Contains(string(run.Triggers[0].Data), text) {
					t.Errorf("the %s run has lost its event: %+v", text, run)
				}
			}

			// A run whose event or record were gone would fail, and so stay.
			r.mended.Store(true)
			must(t, r.Retry(t.Context(), "3-1", ""))
			r.approve("1-1")
			r.approve("2-1")
			r.eventually("the runs have succeeded", func() bool {
				s, err := r.Status(t.Context())
				return err == nil && s.Active+s.Queued+s.Failed == 0
			})
			if opts.Retain > 0 {
				r.eventually("nothing is kept", func() bool { return r.state(r.store.Kept).Messages+r.state(r.store.History).Messages == 0 })
			}
		})
	}
}

func TestFullStoreRefusesAndRecovers(t *testing.T) {
	r := newRig(t, bus.Options{MaxSize: 1 << 20, Retain: time.Millisecond})
	r.stop()
	accepted, refused := int64(0), r.event("echo", noise.Text(22<<10))
	for ; r.bus.Publish(t.Context(), refused) == nil && accepted < 100; accepted++ {
		refused = r.event("echo", noise.Text(22<<10))
	}
	if err := r.bus.Ready(); !errors.Is(err, store.ErrFull) {
		t.Fatalf("after %d events, readiness is %v", accepted, err)
	}
	r.start()
	r.eventually("the bus is ready with no event to show it", func() bool { return r.bus.Ready() == nil })
	must(t, r.bus.Publish(t.Context(), refused))
	r.eventually("each event has had its run", func() bool { return r.calls.Load() == accepted+1 })
}

func TestBackupPutsOffRetention(t *testing.T) {
	r := newRig(t, bus.Options{Retain: time.Millisecond})
	_, err := r.store.Ask(t.Context(), store.TopicBackup, nil)
	must(t, err)
	asked := time.Now()
	r.send("echo", "a")
	r.eventually("the event is dropped", func() bool { return r.state(r.store.Events).Messages == 0 })
	if held := time.Since(asked); held < store.BackupHold/2 {
		t.Errorf("it was dropped after %s", held)
	}
}
