package bench

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
)

const answerSize = 1_000_000

// atTwoSizes measures a tenth of a load, and then all of it, and adds each figure
// to the table. A ratio of about 10 is a cost that grows as the load does.
func atTwoSizes(b *testing.B, title string, full int, measure func(b *testing.B, size int) []figure) {
	var tenth, whole []figure
	run := func(size int, figures *[]figure) {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			*figures = measure(b, size)
			for _, f := range *figures {
				b.ReportMetric(f.value, strings.ReplaceAll(f.name+" "+f.unit, " ", "-"))
			}
		})
	}
	run(full/10, &tenth)
	run(full, &whole)
	for i := range min(len(tenth), len(whole)) { // a pattern may have picked only one size
		row(title+", "+whole[i].name, whole[i].value, "a tenth", tenth[i].value, whole[i].unit)
	}
}

// A figure is one thing that was measured.
type figure struct {
	name  string
	value float64
	unit  string
}

func randomText(size int) string {
	random := make([]byte, base64.StdEncoding.DecodedLen(size))
	rand.Read(random)
	return base64.StdEncoding.EncodeToString(random)
}

func textAnswer() string { return randomText(answerSize) }

// jsonAnswer is a list of small objects, which takes many times its size once decoded.
func jsonAnswer() string {
	const nameSize = 32
	var list strings.Builder
	list.WriteString("[")
	for name := range slices.Chunk([]byte(randomText(answerSize/2)), nameSize) {
		fmt.Fprintf(&list, `{"id":1000,"up":true,"name":"%s"},`, name)
	}
	return list.String() + "{}]"
}

// A largeServer has a new answer for each call of /large, and tells when /ping is asked for.
type largeServer struct {
	url   string
	calls atomic.Int64 // of /large
	pings chan time.Time
}

func newLargeServer(b *testing.B, answer func() string) *largeServer {
	s := &largeServer{pings: make(chan time.Time, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) {
		s.calls.Add(1)
		_, _ = io.WriteString(w, answer()) // a call that is lost is counted again
	})
	mux.HandleFunc("/ping", func(http.ResponseWriter, *http.Request) { s.pings <- time.Now() })
	server := httptest.NewServer(mux)
	b.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// rules has the rule "large", whose steps each get a large answer, and the rule "ping".
func (s *largeServer) rules(steps int) string {
	step := fmt.Sprintf("{http: {url: %q}}", s.url+"/large")
	return fmt.Sprintf(`
rules:
  - {name: large, on: large, key: "${{ data.n }}", steps: [%s]}
  - {name: ping, on: ping, steps: [{http: {url: %q}}]}
`, strings.Join(slices.Repeat([]string{step}, steps), ", "), s.url+"/ping")
}

// ping returns the time from sending an event until the rule "ping" has made its request.
func (s *largeServer) ping(b *testing.B, n *natrontest.Natron) time.Duration {
	began := time.Now()
	submit(b, n, numbered("ping", 1))
	select {
	case arrived := <-s.pings:
		return arrived.Sub(began)
	case <-time.After(natrontest.Patience):
		b.Fatal("the other rule has not acted")
		return 0
	}
}

func startWithRules(b *testing.B, config, rules string) *natrontest.Natron {
	n := natrontest.New(b, config)
	n.Write("rules/r.yaml", rules)
	n.Start()
	return n
}

// numbered returns events whose data is {"n": 0}, {"n": 1} and so on.
func numbered(tag string, count int) []api.Submission {
	events := make([]api.Submission, count)
	for i := range events {
		events[i] = api.Submission{Tag: tag, Data: fmt.Appendf(nil, `{"n": %d}`, i)}
	}
	return events
}

func submit(b *testing.B, n *natrontest.Natron, events []api.Submission) {
	for batch := range slices.Chunk(events, inFlight) {
		_, err := n.Client().Send(b.Context(), batch)
		must(b, err)
	}
}

// checkOpenRuns returns nil if every event has been read, and so many runs are open.
func checkOpenRuns(b *testing.B, n *natrontest.Natron, count int) error {
	status, err := n.Client().Status(b.Context())
	switch {
	case err != nil:
		return err
	case status.Failed > 0:
		b.Fatalf("%d runs have failed", status.Failed)
	case status.Lag > 0 || status.Queued > 0 || status.Active != count:
		return fmt.Errorf("still busy: %+v", status)
	}
	return nil
}

// awaitSuccess waits until so many runs have succeeded, and none is open.
// Most of the wait goes by the log, which costs the service nothing.
func awaitSuccess(b *testing.B, n *natrontest.Natron, runs int) {
	n.AwaitLog("run succeeded", runs)
	n.Eventually(func() error { return checkOpenRuns(b, n, 0) })
}

func BenchmarkLargeResultsInOneRun(b *testing.B) {
	atTwoSizes(b, "One run of 20 steps with 1 MB results", 20, func(b *testing.B, steps int) []figure {
		n := startWithRules(b, "", newLargeServer(b, textAnswer).rules(steps))
		before := writtenMB(b, n.PID())
		submit(b, n, numbered("large", 1))
		awaitSuccess(b, n, 1)
		n.Eventually(func() error { return checkFiled(b, n) })
		return []figure{{name: "written", value: writtenMB(b, n.PID()) - before, unit: "MB"}}
	})
}

// checkFiled returns nil once the history holds a run.
func checkFiled(b *testing.B, n *natrontest.Natron) error {
	status, err := n.Client().Status(b.Context())
	if err == nil && status.Storage["history"] == 0 {
		return fmt.Errorf("no run has been filed: %+v", status)
	}
	return err
}

func BenchmarkLargeResultsInManyRuns(b *testing.B) {
	measureManyRuns(b, "200 runs of 3 steps with 1 MB results", textAnswer)
}

func BenchmarkLargeJSONInManyRuns(b *testing.B) {
	measureManyRuns(b, "200 runs of 3 steps with 1 MB of JSON", jsonAnswer)
}

func measureManyRuns(b *testing.B, title string, answer func() string) {
	const pingInterval = 20 * time.Millisecond
	atTwoSizes(b, title, 200, func(b *testing.B, runs int) []figure {
		server := newLargeServer(b, answer)
		// With a secret in the config, every result is searched for it.
		n := startWithRules(b, "secrets: {unused: not-in-any-answer}", server.rules(3))
		submit(b, n, numbered("large", runs))

		var longest time.Duration
		pings := 0
		for giveUp := time.Now().Add(natrontest.Patience); time.Now().Before(giveUp); time.Sleep(pingInterval) {
			longest = max(longest, server.ping(b, n))
			pings++
			if strings.Count(n.Log(), "run succeeded") >= runs+pings-1 {
				break
			}
		}
		awaitSuccess(b, n, runs+pings)
		return []figure{
			{name: "peak memory", value: peakMB(b, n.PID()), unit: "MB"},
			{name: "another rule waited", value: longest.Seconds(), unit: "s"},
			{name: "CPU", value: cpuSeconds(b, n.PID()), unit: "s"},
		}
	})
}

func BenchmarkLargeResultsOnACluster(b *testing.B) {
	atTwoSizes(b, "100 such runs on a cluster", 100, func(b *testing.B, runs int) []figure {
		config := startCluster(b)
		server := newLargeServer(b, textAnswer)
		first := startWithRules(b, config, server.rules(3))
		second := startWithRules(b, config, server.rules(3))
		logged := func(text string) int { return strings.Count(first.Log()+second.Log(), text) }

		submit(b, first, numbered("large", runs))
		first.Eventually(func() error {
			if ended := logged("run succeeded"); ended < runs {
				return fmt.Errorf("%d runs have succeeded, after %d calls", ended, server.calls.Load())
			}
			return nil
		})
		return []figure{
			{name: "made", value: float64(server.calls.Load()), unit: "calls"},
			{name: "had", value: float64(logged("in charge of the runs")), unit: "owners"},
		}
	})
}

func BenchmarkLargeDebounceGroup(b *testing.B) {
	const rules = `
rules:
  - name: burst
    on: burst
    debounce: {quiet: 2s, max_wait: 1h}
    steps:
      - emit: {tag: counted, data: {events: "${{ len(events) }}"}}
`
	atTwoSizes(b, "5,000 events in one debounce group", 5000, func(b *testing.B, events int) []figure {
		n := startWithRules(b, "", rules)
		before := writtenMB(b, n.PID())
		for event := range slices.Chunk(numbered("burst", events), 1) {
			submit(b, n, event)
		}
		awaitSuccess(b, n, 1)
		written := writtenMB(b, n.PID()) - before

		if got := string(n.Events("counted")[0].Data); got != fmt.Sprintf(`{"events":%d}`, events) {
			b.Fatalf("the first group has %s", got)
		}
		return []figure{{name: "written", value: written, unit: "MB"}}
	})
}

func BenchmarkLargeNumberOfWaits(b *testing.B) {
	const rules = `
rules:
  - name: ask
    on: ask
    key: ${{ payload.n }}
    steps:
      - wait: {on: answer, if: next.payload.n == payload.n}
`
	atTwoSizes(b, "10,000 waits on an equality", 10_000, func(b *testing.B, waits int) []figure {
		n := startWithRules(b, "", rules)
		before := cpuSeconds(b, n.PID())
		submit(b, n, numbered("ask", waits))
		n.Eventually(func() error { return checkOpenRuns(b, n, waits) })
		submit(b, n, numbered("answer", waits))
		awaitSuccess(b, n, waits)
		return []figure{{name: "CPU", value: cpuSeconds(b, n.PID()) - before, unit: "s"}}
	})
}
