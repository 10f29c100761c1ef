package reactor

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/sinks"
)

// A jobStarter is a sink that begins the job "j1", and waits for ever.
type jobStarter struct{}

func (jobStarter) Kind() sinks.Kind {
	return sinks.Kind{Name: "begin", Keys: []sinks.Key{{Name: "arg", Type: sinks.String}}}
}

func (jobStarter) Do(context.Context, sinks.Call) (sinks.Outcome, error) {
	return sinks.Outcome{Park: &sinks.Park{State: json.RawMessage("{}")}, Jobs: []string{"j1"}}, nil
}

// peer starts another instance, which shares nothing with r but the server.
func (r *rig) peer() *rig {
	other := &rig{t: r.t, text: r.text, sinks: r.sinks}
	var err error
	other.bus, err = bus.Open(r.t.Context(), r.store.Conn, bus.Options{Shared: true, Logger: quiet})
	must(r.t, err)
	r.t.Cleanup(other.bus.Close)
	other.start()
	return other
}

func (r *rig) wantJobMasked() {
	r.t.Helper()
	r.eventually("the instance knows what the job was given", func() bool { return r.store.JobCopies.Of([]string{"j1"}) != nil })
	echo := r.event("echoed", "ran with hunter2")
	echo.Jobs = []string{"j1"}
	must(r.t, r.bus.Publish(r.t.Context(), echo))
	stored, err := r.bus.Find(r.t.Context(), echo.ID)
	must(r.t, err)
	whole, err := r.bus.Get(r.t.Context(), stored[0].Seq)
	must(r.t, err)
	if shown := encoded(r.t, whole.Masked()); !strings.Contains(shown, "ran with ********") {
		r.t.Errorf("the job's event is shown as %s", shown)
	}
}

func TestEveryInstanceMasksTheEventsOfAJob(t *testing.T) {
	const text = "rules: [{name: begin, on: begin, steps: [{begin: {arg: '${{ data.password }}'}}]}]"
	owner := newRigWith(t, bus.Options{Shared: true}, text, jobStarter{})
	standby := owner.peer()
	standby.peers.listenForCopies(t.Context()) // Run does so too, but tells nobody when
	trigger, err := bus.NewEvent(bus.SourceAPI, "begin", []byte(`{"password": "hunter2"}`))
	must(t, err)
	must(t, owner.bus.Publish(t.Context(), trigger))
	standby.wantJobMasked()

	owner.eventually("the run waits", func() bool { return len(owner.list(Query{Status: "waiting"})) == 1 })
	standby.stop()
	owner.stop()
	owner.peer().wantJobMasked()
}
