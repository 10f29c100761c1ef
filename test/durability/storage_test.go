package durability

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/noise"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

const brokenRules = "rules:\n  - {name: broken, on: broken, steps: [{sleep: '${{ data.absent }}'}]}\n"

// bulky returns an event that takes about so many KiB even when it is compressed.
func bulky(tag string, kib int) []api.Submission {
	return []api.Submission{{Tag: tag, Data: fmt.Appendf(nil, `{"a":%q}`, noise.Text(kib<<10*4/3))}}
}

func TestLargeEventGetsRoomOrIsRefusedForGood(t *testing.T) {
	mostlyWaits(t)
	n := natrontest.New(t, "bus: {max_size: 4MiB}")
	n.Write("rules/broken.yaml", brokenRules)
	n.Start()
	for status := awaitStatus(n, idle); status.Storage["events"] < 5<<19; status = awaitStatus(n, idle) {
		_, err := n.Client().Send(t.Context(), bulky("small", 128))
		must(t, err)
	}
	if _, err := n.Client().Send(t.Context(), bulky("large", 2500)); err != nil {
		t.Errorf("an event that fits in an empty store got %v", err)
	}
	_, err := n.Client().Send(t.Context(), bulky("too-large", 4500))
	if err == nil || !strings.Contains(err.Error(), "larger than bus.max_size of 4194304 bytes") {
		t.Errorf("an event that can never fit got %v", err)
	}
	must(t, n.Ready())
}

func TestFailedRunsAreCountedAndMayExpire(t *testing.T) {
	mostlyWaits(t)
	const runs, kib = 8, 128
	n := natrontest.New(t, "bus: {max_size: 2MiB, retain: 1s}")
	n.Write("rules/broken.yaml", brokenRules)
	n.Start()
	for range runs {
		_, err := n.Client().Send(t.Context(), bulky("broken", kib))
		must(t, err)
	}
	awaitStatus(n, func(s api.Status) bool { return s.Failed == runs && s.Storage["events"]+s.Storage["history"] == 0 })
	n.Stop()
	n.Start() // so all that is counted has been kept aside
	status := awaitStatus(n, func(s api.Status) bool { return s.FailedBytes > 0 })
	if status.FailedBytes < runs*kib<<10 || status.FailedBytes > status.Storage["kept"] {
		t.Errorf("the status is %+v", status)
	}
	n.AwaitLog("failed runs are filling the disk", 1)
	if out := n.MustRun("status"); !strings.Contains(out, "warning: failed runs hold 1.") {
		t.Errorf("status does not warn:\n%s", out)
	}
	if got := number(t, metrics(t, n), "natron_failed_runs_bytes"); got == 0 {
		t.Error("the metric is 0")
	}

	n.Stop()
	n.Write("natron.yaml", "bus: {max_size: 2MiB, retain_failed: 1s}\nadmin: {listen: '127.0.0.1:0'}\n")
	n.Start()
	for _, run := range n.AwaitRuns(reactor.Query{Status: "cancelled"}, runs) {
		if !strings.HasPrefix(run.Reason, "dismissed by bus.retain_failed, after 1s; it had failed: ") {
			t.Errorf("run %s ended with %q", run.ID, run.Reason)
		}
	}
	awaitStatus(n, func(s api.Status) bool { return s.Failed == 0 && s.FailedBytes == 0 && s.StorageWarning == "" })
}
