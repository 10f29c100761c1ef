package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

func TestEditsUnderLoadLoseNoEvent(t *testing.T) {
	rule := func(version int) string {
		return fmt.Sprintf("rules: [{name: r, on: load, steps: [{id: first_%d, sleep: 20ms}, {id: last_%[1]d, sleep: 0s}]}]", version)
	}
	n := natrontest.New(t, "")
	n.Write("rules/r.yaml", rule(0))
	n.Start()

	editing, stop := context.WithCancel(t.Context())
	defer stop()
	client, sent := n.Client(), make(chan int, 1)
	go func() {
		count := 0
		for ; editing.Err() == nil && count < 20_000; count++ {
			event := api.Submission{Tag: "load", Data: fmt.Appendf(nil, `{"id": "m%d"}`, count%50)}
			if _, err := client.Send(context.Background(), []api.Submission{event}); err != nil {
				t.Error(err)
				break
			}
		}
		sent <- count
	}()
	for version := 1; version <= 2; version++ {
		n.Write("rules/r.yaml", "rules: [{name: r, on: load, stepps: []}]")
		n.AwaitLog(`unknown key \"stepps\"`, version)
		n.Write("rules/r.yaml", rule(version))
		n.AwaitLog("rules reloaded", version)
	}
	stop()
	total := <-sent + 1
	n.MustRun("send", "load", "--wait")

	runs := n.AwaitRuns(reactor.Query{}, total)
	versions := map[string]bool{}
	for _, run := range runs {
		version := strings.TrimPrefix(run.Steps[0].ID, "first_")
		if versions[version] = true; run.Status != "succeeded" || run.Steps[1].ID != "last_"+version {
			t.Fatalf("run %s is %s with steps %+v", run.ID, run.Status, run.Steps)
		}
	}
	if len(runs) != total || !versions["2"] {
		t.Errorf("%d events made %d runs, under versions %v", total, len(runs), versions)
	}
}
