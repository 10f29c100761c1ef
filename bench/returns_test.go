package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/highstate"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/reactor"
)

// The minions are simulated, and would not answer a probe.
const highstateRules = `rules:
  - name: follow
    on: salt/job/*/new
    if: data.user == "cron"
    steps:
      - id: job
        follow: {silent_after: 1h}
        timeout: 1h
        continue_on_error: true
      - &report
        emit:
          tag: bench/report
          data:
            ok: ${{ steps.job.ok }}
            summary: ${{ summary(steps.job) }}
            failed: ${{ len(filter(values(steps.job.minions), .status == "failed")) }}
            states: ${{ len(steps.job.minions.m00000.return) }}
  - name: apply
    on: bench/apply
    steps:
      - id: job
        salt: {fun: state.apply, tgt: "*", silent_after: 1h}
        timeout: 1h
        continue_on_error: true
      - *report
`

var (
	steady   = highstate.Mix{States: 600, Changed: 0.002}
	upheaval = highstate.Mix{States: 600, Changed: 0.5, Failed: 0.2}
	drift    = highstate.Mix{States: 600, Changed: 0.5, IsTest: true}
)

// BenchmarkReturns has a fleet return from a highstate through a real master, as
// fast as that passes the returns on, and then looks at the run in each way.
func BenchmarkReturns(b *testing.B) {
	for _, load := range []struct {
		name    string
		begin   func(*lab, *natrontest.Natron, int) (jid string)
		mix     highstate.Mix
		minions []int
	}{
		{name: "follow", begin: (*lab).announceJob, mix: steady, minions: []int{200, 1000, 2000, 10_000}},
		{name: "salt", begin: (*lab).awaitOwnJob, mix: steady, minions: []int{200, 2000}},
		{name: "upheaval", begin: (*lab).announceJob, mix: upheaval, minions: []int{200, 2000}},
		{name: "drift", begin: (*lab).announceJob, mix: drift, minions: []int{2000}},
	} {
		for _, minions := range load.minions {
			b.Run(fmt.Sprintf("%s/%d", load.name, minions), func(b *testing.B) {
				l := newLab(b, salttest.Newest(b), minions)
				l.start()
				n := l.startHighstateRules()
				jid := load.begin(l, n, minions)
				for i := range minions {
					l.fireData("salt/job/"+jid+"/ret/"+minion(i), load.mix.Return(jid, minion(i), uint64(i)))
				}
				checkReport(b, n, minions, load.mix)
				b.ReportMetric(cpuSeconds(b, n.PID()), "cpu-s")
				b.ReportMetric(peakMB(b, n.PID()), "peak-MB")
				b.ReportMetric(diskMiB(b, filepath.Join(n.Dir, "data")), "disk-MiB")
				measureViews(b, n, minions)
			})
		}
	}
}

func (l *lab) startHighstateRules() *natrontest.Natron {
	// With a secret, each event is searched for it, as at a real site.
	n := natrontest.New(l.b, fmt.Sprintf("salt: {config: %s}\nsecrets: {netbox: {env: NETBOX}}", l.Config))
	n.Env = []string{"NETBOX=0123456789abcdef0123456789abcdef"}
	n.Write("rules/highstate.yaml", highstateRules)
	n.Start()
	n.Eventually(func() error {
		l.fire("bench/hello", 0)
		if len(n.Events("bench/hello")) == 0 {
			return errors.New("it does not hear the master yet")
		}
		return nil
	})
	return n
}

// announceJob fires the event of a job that someone else has started.
func (l *lab) announceJob(_ *natrontest.Natron, minions int) (jid string) {
	jid = wire.NewJID()
	ids := make([]any, minions)
	for i := range ids {
		ids[i] = minion(i)
	}
	l.fireData("salt/job/"+jid+"/new", map[string]any{"jid": jid, "fun": "state.apply", "tgt": "*", "user": "cron", "minions": ids})
	return jid
}

// awaitOwnJob has a salt step publish the job.
func (l *lab) awaitOwnJob(n *natrontest.Natron, _ int) (jid string) {
	n.MustRun("send", "bench/apply")
	n.Eventually(func() error {
		published := n.Events("salt/job/*/new")
		if len(published) == 0 {
			return errors.New("the job is not published")
		}
		jid = value.Field(published[0].Data, "jid")
		return nil
	})
	return jid
}

func checkReport(b *testing.B, n *natrontest.Natron, minions int, mix highstate.Mix) {
	n.AwaitLog("run succeeded", 1)
	var report struct {
		OK             bool
		Summary        string
		Failed, States int
	}
	n.Eventually(func() error {
		for e, err := range n.Client().Events(b.Context(), api.EventQuery{Tag: "bench/report", Limit: 1}) {
			must(b, err)
			return json.Unmarshal(e.Data, &report)
		}
		return errors.New("the report is not stored")
	})
	failed := 0
	if mix.Failed > 0 {
		failed = minions
	}
	countsAll := strings.Contains(report.Summary, fmt.Sprintf("(of %d minions)", minions))
	tellsOfDrift := strings.Contains(report.Summary, "would change most often")
	if report.OK != (failed == 0) || report.Failed != failed || report.States != mix.States || !countsAll || tellsOfDrift != mix.IsTest {
		b.Fatalf("the report is %+v", report)
	}
}

func diskMiB(b *testing.B, dir string) float64 {
	var size int64
	must(b, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil { // or else it has just been removed
			size += info.Size()
		}
		return nil
	}))
	return float64(size) / (1 << 20)
}

// measureViews counts a command's own CPU time with the service's.
func measureViews(b *testing.B, n *natrontest.Natron, minions int) {
	var id string
	for run, err := range n.Client().Runs(b.Context(), reactor.Query{Status: "succeeded"}, 1) {
		must(b, err)
		id = run.ID
	}
	measure := func(name string, view func() (ownSeconds float64)) {
		before := cpuSeconds(b, n.PID())
		own := view()
		b.ReportMetric(own+cpuSeconds(b, n.PID())-before, name+"-cpu-s")
	}
	command := func(out io.Writer, args ...string) func() float64 {
		return func() float64 {
			cmd := n.Command(b.Context(), args...)
			cmd.Stdout = out
			must(b, cmd.Run())
			return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		}
	}
	measure("show", command(io.Discard, "runs", "show", id))
	measure("list", command(io.Discard, "runs"))
	measure("page", func() float64 {
		fetchPage(b, n, "/runs/"+id, minion(0))
		return 0
	})

	var printed byteCounter
	measure("json", command(&printed, "runs", "show", id, "--json"))
	if int(printed) < minions*180<<10 {
		b.Fatalf("--json gave only %d bytes", printed)
	}
	b.ReportMetric(peakMB(b, n.PID()), "peak-after-json-MB")
}

func fetchPage(b *testing.B, n *natrontest.Natron, path, want string) {
	client := n.Client()
	req, err := http.NewRequestWithContext(b.Context(), http.MethodGet, client.URL+path, nil)
	must(b, err)
	req.Header.Set("Authorization", "Bearer "+client.Token)
	resp, err := client.HTTP.Do(req)
	must(b, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	must(b, err)
	if !bytes.Contains(page, []byte(want)) {
		b.Fatalf("%s gave %s, and no %s", path, resp.Status, want)
	}
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}
