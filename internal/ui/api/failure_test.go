package api

import (
	"fmt"
	"testing"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
)

func TestOnlyWhatMayPassIsWorthAskingAgain(t *testing.T) {
	r := newRig(t)
	r.want(200, "GET /api/v1/runs", "")
	damaged := []store.Message{{Topic: "damaged", Data: []byte("{not a run\n")}}
	if err := store.Of(r.bus).History.Append(t.Context(), damaged); err != nil {
		t.Fatal(err)
	}
	if got := r.want(500, "GET /api/v1/runs", ""); got.header.Get("Retry-After") != "" {
		t.Errorf("damaged history came with Retry-After: %s", got.body)
	}

	r.bus.Close()
	if got := r.want(503, "POST /api/v1/events", `{"tag": "a"}`); got.header.Get("Retry-After") == "" {
		t.Errorf("a closed bus came without Retry-After: %s", got.body)
	}
}

// awaitApproval starts a run, and returns its id once it waits to be approved.
func (r *rig) awaitApproval() string {
	r.Helper()
	eventID := r.want(202, "POST /api/v1/events", `{"tag": "app/ask"}`).id()
	for range (retry.Policy{Pause: 5 * time.Millisecond, Patience: time.Minute}).Attempts(r.Context()) {
		if id := r.want(200, fmt.Sprintf("GET /api/v1/runs?event=%s&status=waiting", eventID), "").id(); id != "" {
			return id
		}
	}
	r.Fatal("no run came to wait")
	return ""
}

func TestAChangeThatWasMadeIsASuccess(t *testing.T) {
	for name, approve := range map[string]func(r *rig, id string){
		"route": func(r *rig, id string) { r.want(204, "POST /api/v1/runs/"+id+"/approve", "") },
		"client": func(r *rig, id string) {
			if run, err := r.client.Change(r.Context(), id, "approve", ChangeOptions{By: "Ada"}); run != nil || err != nil {
				r.Errorf("got %+v and %v, want neither a run nor an error", run, err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			id := r.awaitApproval()
			r.changed = r.endRequests // a shutdown begins between the change and showing the run
			approve(r, id)

			waiting := must(r.reactor.Show(t.Context(), id))
			ended := must(r.reactor.Wait(t.Context(), waiting.Events...))
			if len(ended) != 1 || ended[0].Status != "succeeded" {
				t.Errorf("the approved run ended as %+v", ended)
			}
		})
	}
}
