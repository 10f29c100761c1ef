package api

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/auditlog"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/rules"
)

func (r *rig) useRules(text string) {
	r.reactor.SetRules(must(rules.Parse("rules.yaml", []byte(text), rules.Options{})))
}

// sendMany returns the ids of the events, once they have been matched.
func (r *rig) sendMany(count int, tag, data string) []string {
	ids := must(r.client.Send(r.Context(), slices.Repeat([]Submission{{Tag: tag, Data: []byte(data)}}, count)))
	r.want(200, "GET /api/v1/runs?event="+ids[count-1], "")
	return ids
}

func (r *rig) awaitEnd(events ...string) []reactor.Outline {
	return must(r.reactor.WaitOutlines(r.Context(), events...))
}

// deny answers the question that the only run of an event comes to, and waits for its end.
func (r *rig) deny(event string) string {
	id := r.want(200, "GET /api/v1/runs?event="+event, "").id()
	for r.reactor.Deny(r.Context(), id, "ada") != nil { // it has yet to ask
		if must(r.reactor.Brief(r.Context(), id)).Over() {
			r.Fatalf("run %s has ended without asking", id)
		}
	}
	r.awaitEnd(event)
	return id
}

func (r *rig) wantOutcomes(action string, request BulkRequest, want ...string) {
	r.Helper()
	var got []string
	for _, run := range must(r.client.ChangeRuns(r.Context(), action, request)).Runs {
		got = append(got, fmt.Sprint(run.ID, " ", run.Outcome))
	}
	if !slices.Equal(got, want) {
		r.Errorf("%s %+v gives %q, want %q", action, request, got, want)
	}
}

func TestABulkRequestNeverWidens(t *testing.T) {
	r := newRig(t)
	r.awaitEnd(r.sendMany(1, "app/break", "{}")...)
	for body, want := range map[string]string{
		``:                              "JSON",
		`{}`:                            "give a filter",
		`{"filter": {}}`:                "give a filter",
		`{"ids": null}`:                 "give a filter",
		`{"ids": []}`:                   "no run is named",
		`{"rule": "broken"}`:            "unknown field",
		`{"filter": {"mnion": "web1"}}`: "did you mean",
		`{"filter": {"rule": "broken", "status": "x"}}`: "unknown filter",
		`{"filter": {"rule": "broken", "minion": ""}}`:  "minion is empty",
		`{"filter": {"rule": "broken", "key": null}}`:   "key is empty",
		`{"filter": {"rule": "broken", "since": "x"}}`:  "the filter since",
		`{"filter": {"rule": "broken"}, "ids": []}`:     "not both",
		`{"filter": {"rule": "broken"}, "all": true}`:   "only retry",
	} {
		r.want(400, "POST /api/v1/runs/dismiss", body, want)
	}
	r.want(400, "POST /api/v1/runs/approve", `{"ids": ["1-1"]}`, "an answer of its own")
	r.want(404, "POST /api/v1/runs/explode", `{"ids": ["1-1"]}`, "explode")
	r.want(413, "POST /api/v1/runs/dismiss", `{"ids": [`+strings.Repeat(`"1-1",`, control.MaxBulk)+`"1-1"]}`, "the limit is 50000")
	if _, err := r.client.ChangeRuns(t.Context(), "dismiss?dry_run=true", BulkRequest{IDs: []string{"1-1"}}); !strings.Contains(fmt.Sprint(err), "in its body") {
		t.Errorf("a parameter in the URL gives %v", err)
	}
	r.want(200, "POST /api/v1/runs/dismiss", `{"filter": {"rule": "broken"}, "dry_run": true}`, `"outcome":"ready"`)
	r.want(200, "GET /api/v1/status", "", `"failed":1`)
}

func TestARetryByFilterLeavesOutDenialsAndParts(t *testing.T) {
	r := newRig(t)
	start := func(hosts string) string {
		return must(r.client.StartRule(t.Context(), "roll", Start{Start: control.Start{Inputs: map[string]json.RawMessage{"hosts": []byte(hosts)}}})).Event
	}
	denied := r.deny(r.sendMany(1, "app/ask", "{}")[0])
	deniedBelow := r.deny(start(`["shy"]`))
	failed := r.awaitEnd(start(`["bad"]`))[0].ID

	r.wantOutcomes("retry", BulkRequest{Filter: map[string]string{"since": "1h"}, DryRun: true}, denied+" left_out", deniedBelow+" left_out", failed+" ready")
	r.want(200, "POST /api/v1/runs/retry", `{"filter": {"minion": "bad"}}`, `"outcome":"left_out"`, "is a part of run "+failed)
	r.wantOutcomes("retry", BulkRequest{IDs: []string{failed + "-roll-1", denied}}, denied+" done", failed+"-roll-1 refused")
	r.wantOutcomes("dismiss", BulkRequest{Filter: map[string]string{"rule": "roll"}}, deniedBelow+" done", failed+" done")
}

// The runs fail before their first step, so a retry has to read their events too.
func TestManyRetriesKeepTheirOrderAndShareCommits(t *testing.T) {
	const count = 2*engine.MaxBatch + 9
	r := newRig(t)
	r.useRules(`rules: [{name: line, on: in, if: data.missing > 1, steps: [sleep: 1h]}]`)
	events := r.sendMany(count, "in", `{"id": "web1"}`)
	var ids []string
	for _, run := range r.awaitEnd(events...) {
		ids = append(ids, run.ID)
	}
	r.useRules(`rules: [{name: line, on: in, key: "${{ minion }}", steps: [sleep: 1h]}]`)

	journal := store.Of(r.bus).Journal
	before := must(journal.State(t.Context())).Last
	backward := slices.Clone(ids)
	slices.Reverse(backward)
	change := must(r.client.ChangeRuns(t.Context(), "retry", BulkRequest{IDs: backward, By: "ada", Reason: "mended"}))
	if done := change.IDs(control.OutcomeDone); !slices.Equal(done, ids) {
		t.Fatalf("%d of %d were retried: %.500v", len(done), count, fmt.Sprint(change))
	}
	if commits := must(journal.State(t.Context())).Last - before; commits > count/10 {
		t.Errorf("%d retries took %d commits", count, commits)
	}

	// Were the run that is under way cancelled first, each run would start in turn.
	change = must(r.client.ChangeRuns(t.Context(), "cancel", BulkRequest{Filter: map[string]string{"key": "web1"}}))
	if done := change.IDs(control.OutcomeDone); !slices.Equal(done, ids) {
		t.Fatalf("%d of %d were cancelled", len(done), count)
	}
	for i, run := range r.awaitEnd(events...) {
		hasStarted := len(run.Steps) > 0
		if hasStarted != (i == 0) || len(run.History) != 2 || run.History[0].By != "ada" || run.History[0].Reason != "mended" {
			t.Fatalf("run %s has the steps %+v and the history %+v", run.ID, run.Steps, run.History)
		}
	}

	engine.DriverOf(r.reactor).AwaitAudit(t.Context())
	var audited []string
	for entry, err := range auditlog.New(store.Of(r.bus)).Entries(t.Context(), audit.Query{Action: "retry"}) {
		audited = append(audited, must(entry, err).Target)
	}
	if !slices.Equal(audited, backward) {
		t.Errorf("the audit record has %d retries, or has them out of order", len(audited))
	}
}

func TestTheEngineRefusesOneOfABatch(t *testing.T) {
	r := newRig(t)
	const text = `rules: [{name: line, on: in, if: %q, steps: [sleep: 1h]}]`
	r.useRules(fmt.Sprintf(text, "data.missing > 1"))
	var ids []string
	for _, data := range []string{`{"n": 1}`, `{"n": 0}`, `{"n": 2}`} {
		ids = append(ids, r.awaitEnd(r.sendMany(1, "in", data)...)[0].ID)
	}
	r.useRules(fmt.Sprintf(text, "data.n > 0"))
	r.wantOutcomes("retry", BulkRequest{IDs: ids}, ids[0]+" done", ids[1]+" refused", ids[2]+" done")
	r.wantOutcomes("cancel", BulkRequest{IDs: ids}, ids[0]+" done", ids[1]+" refused", ids[2]+" done")
}

func TestABatchWithoutAnAnswerIsUnknownAndEndsTheChange(t *testing.T) {
	const notTried = 3
	r := newRig(t)
	var ids []string
	for _, run := range r.awaitEnd(r.sendMany(2*engine.MaxBatch+notTried, "app/break", "{}")...) {
		ids = append(ids, run.ID)
	}
	r.changed = r.endRequests // a shutdown begins once the first batch is stored
	change := must(r.client.ChangeRuns(t.Context(), "dismiss", BulkRequest{IDs: ids}))

	for outcome, want := range map[control.Outcome][]string{
		control.OutcomeDone:     ids[:engine.MaxBatch],
		control.OutcomeUnknown:  ids[engine.MaxBatch : 2*engine.MaxBatch],
		control.OutcomeNotTried: ids[2*engine.MaxBatch:],
	} {
		if got := change.IDs(outcome); !slices.Equal(got, want) {
			t.Errorf("%d runs are %s, want the %d from %s", len(got), outcome, len(want), want[0])
		}
	}
	statusAfter := map[control.Outcome]string{control.OutcomeDone: "cancelled", control.OutcomeNotTried: "failed"}
	for _, i := range []int{0, engine.MaxBatch, len(ids) - 1} {
		run := change.Runs[i]
		isDone := run.Outcome == control.OutcomeDone
		if run.HasFailed() == isDone || (run.Reason == "") != isDone {
			t.Errorf("%+v must fail the command, and say why, unless it is done", run)
		}
		status := must(r.reactor.Brief(t.Context(), run.ID)).Status
		if want, isKnown := statusAfter[run.Outcome]; isKnown && status != want {
			t.Errorf("run %s is %s, and its outcome was %s", run.ID, status, run.Outcome)
		}
	}
}

func TestAConfirmationIsForTheFailuresThatWereShown(t *testing.T) {
	r := newRig(t)
	events := r.sendMany(2, "app/break", "{}")
	r.awaitEnd(events...)
	preview := must(r.client.ChangeRuns(t.Context(), "dismiss", BulkRequest{Filter: map[string]string{"rule": "broken"}, DryRun: true}))
	ids := preview.IDs(control.OutcomeReady)

	r.want(200, "POST /api/v1/runs/"+ids[0]+"/retry", "")
	r.awaitEnd(append(events, r.sendMany(1, "app/break", "{}")...)...)
	r.wantOutcomes("dismiss", BulkRequest{IDs: ids, AsOf: preview.AsOf}, ids[0]+" refused", ids[1]+" done")
	r.want(200, "GET /api/v1/status", "", `"failed":2`)
}

func TestAFilterDoesNotPassAPartForTheWhole(t *testing.T) {
	r := newRig(t)
	r.awaitEnd(r.sendMany(1, "app/break", `{"id": "web1"}`)...)
	notAFolder := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(notAFolder, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	unindexed := must(fleet.Open(t.Context(), fleet.Config{Bus: r.bus, Dir: filepath.Join(notAFolder, "index"), Logger: r.server.Logger}))
	var following sync.WaitGroup
	following.Go(func() { unindexed.Run(t.Context()) })
	t.Cleanup(following.Wait)
	r.server.Control = control.New(control.Config{Bus: r.bus, Reactor: r.reactor, Fleet: unindexed, Token: "sesame"})

	r.want(503, "POST /api/v1/runs/dismiss", `{"filter": {"minion": "web1"}}`, "nothing was changed")
	r.want(200, "POST /api/v1/runs/dismiss", `{"filter": {"minion": "web1"}, "dry_run": true}`, `"incomplete":"`, `"outcome":"ready"`)
	r.want(200, "POST /api/v1/runs/dismiss", `{"filter": {"key": "web1"}}`, `"outcome":"done"`)
}
