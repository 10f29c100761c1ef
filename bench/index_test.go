package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/event"
	knownfleet "github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/hooks"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/saltevent"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/console"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/rules"
)

const (
	indexedMinions = 10_000
	indexedBytes   = 16 << 30 // so that retention drops nothing
	answerTarget   = 200      // ms

	indexRules = "rules: [{name: note, on: app/note, steps: [sleep: 0s]}]"
)

var quiet = slog.New(slog.DiscardHandler)

// indexedEvents is 5 million, unless NATRON_BENCH_EVENTS says otherwise.
func indexedEvents(b *testing.B) int {
	count, err := strconv.Atoi(cmp.Or(os.Getenv("NATRON_BENCH_EVENTS"), "5000000"))
	must(b, err)
	return count
}

// siteEvents yields rounds in which every minion does the same. Of ten, one is a
// highstate that fails on 2% of them, three are other jobs, and the rest are beacons.
// One round in fifty makes a run for each minion.
func siteEvents(count int) iter.Seq[event.Event] {
	ids := make([]string, indexedMinions)
	for i := range ids {
		ids[i] = minion(i)
	}
	return func(yield func(event.Event) bool) {
		for i := range count {
			round, n := i/indexedMinions, i%indexedMinions
			job := jobOfRound(round, n)
			var e event.Event
			switch {
			case round%50 == 9:
				e = saltevent.Sent(ids[n], "app/note", nil)
			case round%10 > 3:
				e = saltevent.New("salt/beacon/"+ids[n]+"/load/", map[string]any{"id": ids[n], "1m": 0.35})
			case n == 0 && !yield(saltevent.Announcement(job.JID, job.Fun, ids...)):
				return
			default:
				e = job.From(ids[n])
			}
			if !yield(e) {
				return
			}
		}
	}
}

func jobOfRound(round, minion int) saltevent.Job {
	job := saltevent.Job{Fun: "service.status", Return: true}
	if round%10 == 0 {
		last := saltevent.State{ID: "motd", Changed: minion%5 == 0}
		if minion%50 == 0 {
			last.Failure = fmt.Sprintf("Source file salt://motd/%c not found", 'a'+minion/50%8)
		}
		job = saltevent.Highstate(saltevent.State{ID: "nginx"}, saltevent.State{ID: "sshd"}, last)
	}
	job.JID = fmt.Sprintf("2026030212%010d", round)
	return job
}

// fillStore writes a site's events of the last six days straight into the event log in dir.
func fillStore(b *testing.B, dir string, count int) {
	server, err := embedded.Start(embedded.Config{Dir: dir, Logger: quiet})
	must(b, err)
	defer server.Close()
	conn, err := server.Connect()
	must(b, err)
	defer conn.Close()
	logs, err := store.Open(b.Context(), conn, store.Options{MaxSize: indexedBytes})
	must(b, err)

	batches := make(chan []store.Message, 4)
	go func() {
		defer close(batches)
		const span = 6 * 24 * time.Hour
		at := time.Now().Add(-span)
		var batch []store.Message
		for e := range siteEvents(count) {
			at = at.Add(span / time.Duration(count+count/1000))
			e.Time = at
			data, _ := event.Encode(&e, store.Format, event.MaxSize) // they are well formed
			batch = append(batch, store.Message{Topic: store.TopicEvent, Data: data})
			if len(batch) == 1000 {
				batches <- batch
				batch = nil
			}
		}
		batches <- batch
	}()
	for batch := range batches {
		must(b, logs.Events.Append(b.Context(), batch))
	}
}

func milliseconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds() * 1000
}

// processorSeconds returns the CPU time so far of this process, or of its children that have ended.
func processorSeconds(b *testing.B, who int) float64 {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(who, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// BenchmarkIndexAnswers has the real binary take in a store that is full already, and then asks it.
func BenchmarkIndexAnswers(b *testing.B) {
	count := indexedEvents(b)
	n := natrontest.New(b, "bus: {max_size: 16GiB}")
	n.Write("rules/r.yaml", indexRules)
	filling := milliseconds(func() { fillStore(b, filepath.Join(n.Dir, "data", "bus"), count) })
	natrontest.Binary(b)
	building := milliseconds(func() {
		n.Start()
		awaitWholeAnswers(b, n)
	})
	index, err := os.Stat(filepath.Join(n.Dir, "data", "index", "index.db"))
	must(b, err)
	b.Logf("%d events stored in %.0f s, and matched and indexed in %.0f s; the index takes %d MB, and the service %.0f MB",
		count, filling/1000, building/1000, index.Size()>>20, residentMB(b, n.PID()))

	measure := func(name string, work func()) {
		const rounds = 9
		before := cpuSeconds(b, n.PID()) + processorSeconds(b, syscall.RUSAGE_CHILDREN)
		row(name, median(rounds, func() float64 { return milliseconds(work) }), "the target", answerTarget, "ms")
		used := cpuSeconds(b, n.PID()) + processorSeconds(b, syscall.RUSAGE_CHILDREN) - before
		b.Logf("%s: %.0f ms of CPU", name, used*1000/rounds)
	}
	for _, command := range [][]string{{"minions"}, {"minions", "--json"}, {"minions", "causes"}, {"history", minion(7)}} {
		measure("natron "+strings.Join(command, " "), func() { n.MustRun(command...) })
	}
	browser := signedIn(b, n.Client())
	if slices.Contains(console.Routes(), "GET /fleet") {
		measure("The Fleet page", func() { fetch(b, browser, n.Client().URL+"/fleet") })
	}
	pages := slices.Concat(historyPages(b, n, minion(0)), historyPages(b, n, minion(4321)), historyPages(b, n, minion(9999)))
	row(fmt.Sprintf("The slowest of %d pages of minions' histories", len(pages)), slices.Max(pages), "the target", answerTarget, "ms")
}

func awaitWholeAnswers(b *testing.B, n *natrontest.Natron) {
	client := n.Client()
	var remarks api.Remarks
	client.OnRemarks = func(r api.Remarks) { remarks = r }
	isWhole := func(id string) error {
		err := client.CopyRuns(b.Context(), io.Discard, reactor.Query{Minion: id}, 1)
		if err == nil && remarks.Incomplete == "" {
			err = client.CopyMinions(b.Context(), io.Discard, roster.Filter{Glob: id})
		}
		if err == nil && remarks.Incomplete != "" {
			err = errors.New(remarks.Incomplete)
		}
		return err
	}
	policy := retry.Policy{Pause: 2 * time.Second, Patience: 30 * time.Minute}
	must(b, policy.Do(b.Context(), func(error) bool { return true }, func() error {
		status, err := client.Status(b.Context())
		if err == nil && int(status.Lag)+status.Queued+status.Active > 0 {
			err = fmt.Errorf("still busy: %+v", status)
		}
		if err != nil {
			return err
		}
		return isWhole(minion(0))
	}))
}

// historyPages returns the milliseconds that each page of a minion's history takes.
func historyPages(b *testing.B, n *natrontest.Natron, id string) (times []float64) {
	client := n.Client()
	query := control.TimelineQuery{Minion: id, Paging: control.Paging{Limit: 100}}
	client.OnRemarks = func(r api.Remarks) { query.Cursor = r.Next }
	for len(times) == 0 || query.Cursor != "" {
		times = append(times, milliseconds(func() {
			for _, err := range client.History(b.Context(), query) {
				must(b, err)
			}
		}))
	}
	return times
}

func signedIn(b *testing.B, client *api.Client) *http.Client {
	jar, err := cookiejar.New(nil)
	must(b, err)
	browser := &http.Client{Jar: jar}
	resp, err := browser.PostForm(client.URL+"/login", url.Values{"token": {client.Token}})
	must(b, err)
	must(b, resp.Body.Close())
	return browser
}

func fetch(b *testing.B, browser *http.Client, address string) {
	resp, err := browser.Get(address)
	must(b, err)
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	must(b, err)
	if resp.StatusCode != http.StatusOK || resp.Request.URL.String() != address {
		b.Fatalf("%s answered %s", resp.Request.URL, resp.Status)
	}
}

// BenchmarkIndexCost compares a bus and a reactor with the fleet beside them, and
// without. The service cannot be run without, so they are put together here.
func BenchmarkIndexCost(b *testing.B) {
	mixed := slices.Collect(siteEvents(10 * indexedMinions))
	var eachRuns []event.Event
	for i := range 4 * indexedMinions {
		eachRuns = append(eachRuns, saltevent.Sent(minion(i%indexedMinions), "app/note", nil))
	}
	for name, events := range map[string][]event.Event{"A site's events": mixed, "Events that each make a run": eachRuns} {
		var rates, costs [2][]float64 // with the fleet, and without
		for range 5 {                 // in turn, so that the machine's moods hit both alike
			for i, beside := range []follower{followWithFleet, nil} {
				before := processorSeconds(b, syscall.RUSAGE_SELF)
				rates[i] = append(rates[i], handlingRate(b, events, beside))
				costs[i] = append(costs[i], (processorSeconds(b, syscall.RUSAGE_SELF)-before)*1e6/float64(len(events)))
			}
		}
		row(name+", with the fleet and its index", percentile(rates[0], 50), "without", percentile(rates[1], 50), "/s")
		row("The same in CPU for each", percentile(costs[0], 50), "without", percentile(costs[1], 50), "µs")
	}
}

// A follower is put beside a reactor. It returns what runs it, and what waits until it has caught up.
type follower func(*testing.B, *reactor.Config, *knownfleet.Inbox) (run func(context.Context), await func())

func followWithFleet(b *testing.B, cfg *reactor.Config, inbox *knownfleet.Inbox) (run func(context.Context), await func()) {
	f, err := knownfleet.Open(b.Context(), knownfleet.Config{Bus: cfg.Bus, Inbox: inbox, Dir: b.TempDir(), Logger: quiet})
	must(b, err)
	hooks.Attach(cfg, f.Hooks())
	return f.Run, func() {
		_, why := f.Index(b.Context())
		if why = cmp.Or(why, f.Look(b.Context(), func(knownfleet.View) {})); why != "" {
			b.Fatalf("the fleet does not keep up: %s", why)
		}
	}
}

// handlingRate times events from the first that is published until all that follows from them is done.
func handlingRate(b *testing.B, events []event.Event, beside follower) float64 {
	server, err := embedded.Start(embedded.Config{Dir: b.TempDir(), Logger: quiet})
	must(b, err)
	defer server.Close()
	conn, err := server.Connect()
	must(b, err)
	defer conn.Close()
	opts := bus.Options{Logger: quiet}
	var inbox knownfleet.Inbox
	if beside != nil {
		opts.Observe = inbox.Add
	}
	stored, err := bus.Open(b.Context(), conn, opts)
	must(b, err)
	defer stored.Close()
	set, err := rules.Parse("r.yaml", []byte(indexRules), rules.Options{})
	must(b, err)

	var parts sync.WaitGroup
	defer parts.Wait()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	cfg := reactor.Config{Bus: stored, Rules: set, Logger: quiet}
	awaitFollower := func() {}
	if beside != nil {
		var run func(context.Context)
		run, awaitFollower = beside(b, &cfg, &inbox)
		parts.Go(func() { run(ctx) })
	}
	r := reactor.New(cfg)
	parts.Go(func() { _ = r.Run(ctx) }) // it fails only on a store of a later release

	took := milliseconds(func() {
		for batch := range slices.Chunk(events, inFlight) {
			must(b, stored.Publish(ctx, batch...))
		}
		for range (retry.Policy{Pause: 10 * time.Millisecond}).Attempts(ctx) {
			status, err := r.Status(ctx)
			if err == nil && int(status.Lag)+status.Queued+status.Active == 0 {
				break
			}
		}
		awaitFollower()
	})
	return float64(len(events)) / took * 1000
}
