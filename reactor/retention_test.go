package reactor

import (
	"errors"
	"fmt"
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

func TestOpenRunsKeepNoMoreAsideThanTheStoreHolds(t *testing.T) {
	const maxSize = 1 << 20
	rules := map[string]string{
		"queued":  "key: one, steps: [{approve: {text: Go on}}]",
		"waiting": "steps: [{approve: {text: Go on}}]",
	}
	for name, rule := range rules {
		t.Run(name, func(t *testing.T) {
			r := newRigWith(t, bus.Options{MaxSize: maxSize}, "rules: [{name: gate, on: gate, "+rule+"}]")
			accepted := 0
			r.eventually("events are refused for good", func() bool {
				kept := r.state(r.store.Kept).Bytes
				if kept > maxSize*21/20 { // JetStream counts its headers too
					t.Fatalf("%d bytes are kept aside", kept)
				}
				err := r.bus.Publish(t.Context(), r.event("gate", noise.Text(80<<10)))
				if errors.Is(err, store.ErrFull) {
					return kept > maxSize*9/10
				}
				must(t, err)
				accepted++
				return false
			})
			r.restart() // which must count the copies again
			r.eventually("there is a warning", func() bool { return strings.Contains(r.status().StorageWarning, "queued and waiting runs hold") })
			if kept := r.state(r.store.Kept).Bytes; kept > maxSize*21/20 {
				t.Errorf("%d bytes are kept aside after a restart", kept)
			}
			if !strings.Contains(r.logged.String(), "open runs are filling the store") {
				t.Error("the log does not warn")
			}

			for seq := 1; seq <= accepted; seq++ {
				id := fmt.Sprint(seq, "-1")
				if run := r.show(id); len(run.Triggers) != 1 {
					t.Fatalf("run %s has lost its event", id)
				}
				r.approve(id)
			}
			r.eventually("the warning has ended", func() bool { return r.status().StorageWarning == "" && r.bus.Ready() == nil })
			if s := r.status(); s.Failed > 0 {
				t.Errorf("%d runs have failed", s.Failed)
			}
		})
	}
}

func TestFailedRunsHoldUpNoEvents(t *testing.T) {
	const maxSize = 1 << 20
	r := newRig(t, bus.Options{MaxSize: maxSize})
	var failed []string
	for r.state(r.store.Kept).Bytes < 2*maxSize {
		e, err := bus.NewEvent(bus.SourceAPI, "fragile", fmt.Appendf(nil, `{"text":"a","padding":%q}`, noise.Text(200<<10)))
		must(t, err)
		must(t, r.bus.Publish(t.Context(), e))
		r.eventually("the run has failed", func() bool { return r.status().Failed > len(failed) })
		failed = append(failed, r.list(Query{Event: e.ID})[0].ID)
	}
	r.eventually("there is a warning", func() bool { return strings.HasPrefix(r.status().StorageWarning, "failed runs hold") })
	for _, id := range failed {
		must(t, r.Dismiss(t.Context(), id, ""))
	}
	if s := r.status(); s.FailedBytes != 0 || s.StorageWarning != "" {
		t.Errorf("with no failed run left, the status is %+v", s)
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
