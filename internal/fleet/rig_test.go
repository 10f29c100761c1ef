package fleet_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/hooks"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/sinks"
)

const testRules = `
rules:
  - name: note
    on: app/note
    steps: [{sleep: 1ms}]
  - name: keyed
    on: app/keyed
    key: ${{ data.key }}
    steps: [{fail: on purpose}]
  - name: deploy
    on: app/deploy
    steps: [{job: {jid: "${{ data.jid }}"}}]
`

// A jobSink stands for a step that sends a job, and waits for a return.
type jobSink struct{}

func (jobSink) Kind() sinks.Kind { return sinks.Kind{Name: "job", Keys: []sinks.Key{{Name: "jid"}}} }

func (jobSink) Do(_ context.Context, call sinks.Call) (sinks.Outcome, error) {
	if len(call.Events) > 0 {
		return sinks.Outcome{}, nil
	}
	name := fmt.Sprint(call.Args["jid"])
	jid, _, _ := strings.Cut(name, "/") // it may be a share of a merged job
	park := &sinks.Park{State: json.RawMessage("{}"), Await: []sinks.Await{{Tag: "salt/job/" + jid + "/ret/*"}}}
	return sinks.Outcome{Jobs: []string{name}, Park: park}, nil
}

// A rig is a store, and the service that may be running on it.
type rig struct {
	*testing.T
	*control.Caller
	bus     *bus.Bus
	reactor *reactor.Reactor
	fleet   *fleet.Fleet
	// config is that of the next start.
	config        fleet.Config
	openBus, stop func()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T, opts bus.Options) *rig {
	t.Parallel()
	dir := t.TempDir()
	opts.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	opts.WatermarkFile = filepath.Join(dir, "watermarks")
	server := must(embedded.Start(embedded.Config{Dir: dir, Logger: opts.Logger}))
	t.Cleanup(server.Close)
	conn := must(server.Connect())
	t.Cleanup(conn.Close)
	r := &rig{T: t, config: fleet.Config{Dir: filepath.Join(dir, "index"), Logger: opts.Logger}, stop: func() {}}
	r.openBus = func() {
		r.config.Inbox = new(fleet.Inbox)
		opts.Observe = r.config.Inbox.Add
		r.bus = must(bus.Open(t.Context(), conn, opts))
		r.config.Bus = r.bus
	}
	r.openBus()
	t.Cleanup(func() {
		r.stop()
		r.bus.Close()
	})
	return r
}

// start runs a reactor and a fleet, after it has stopped any that run.
func (r *rig) start() {
	r.stop()
	r.fleet = must(fleet.Open(r.Context(), r.config))
	cfg := reactor.Config{
		Bus:    r.bus,
		Rules:  must(rules.Parse("rules.yaml", []byte(testRules), rules.Options{Sinks: []sinks.Sink{jobSink{}}})),
		Logger: slog.New(slog.DiscardHandler),
	}
	hooks.Attach(&cfg, r.fleet.Hooks())
	r.reactor = reactor.New(cfg)
	door := control.New(control.Config{Bus: r.bus, Reactor: r.reactor, Fleet: r.fleet, Token: "sesame"})
	r.Caller = must(door.Authenticate(control.Attempt{Token: "sesame"}))

	ctx, cancel := context.WithCancel(r.Context())
	var parts sync.WaitGroup
	parts.Go(func() { r.fleet.Run(ctx) })
	parts.Go(func() {
		if err := r.reactor.Run(ctx); err != nil {
			r.Error(err)
		}
	})
	r.stop = func() {
		cancel()
		parts.Wait()
	}
	r.eventually(r.reactor.Ready)
}

func (r *rig) eventually(check func() error) {
	r.Helper()
	policy := retry.Policy{Pause: time.Millisecond, MaxPause: 100 * time.Millisecond, Patience: 30 * time.Second}
	r.check(policy.Do(r.Context(), func(error) bool { return true }, check))
}

// await waits until describe gives want.
func (r *rig) await(want string, describe func() string) {
	r.Helper()
	r.eventually(func() error {
		if got := describe(); got != want {
			return fmt.Errorf("got  %s\nwant %s", got, want)
		}
		return nil
	})
}

func (r *rig) publish(events ...event.Event) { r.check(r.bus.Publish(r.Context(), events...)) }

// run publishes an event, waits for its one run, and returns that run's id.
func (r *rig) run(e event.Event) string {
	r.publish(e)
	return must(r.reactor.Wait(r.Context(), e.ID))[0].ID
}

// paged gathers all pages of a list, and says whether any was incomplete.
func paged[T any](limit int, page func(control.Paging) (control.Page[T], error), describe func(T) string) string {
	var lines []string
	paging := control.Paging{Limit: limit}
	for {
		got, err := page(paging)
		if err != nil {
			return err.Error()
		}
		for _, item := range got.Items {
			lines = append(lines, describe(item))
		}
		if got.Incomplete != "" && !slices.Contains(lines, "INCOMPLETE") {
			lines = slices.Insert(lines, 0, "INCOMPLETE")
		}
		if got.Next == "" {
			return strings.Join(lines, ", ")
		}
		paging.Cursor = got.Next
	}
}

func (r *rig) runs(q reactor.Query, limit int) string {
	page := func(p control.Paging) (control.Page[reactor.Outline], error) { return r.SearchRuns(r.Context(), q, p) }
	return paged(limit, page, func(run reactor.Outline) string { return run.Rule + " " + run.Status })
}

func (r *rig) events(filter control.EventFilter, limit int) string {
	page := func(p control.Paging) (control.Page[control.FoundEvent], error) {
		found, err := r.SearchEvents(r.Context(), control.EventSearch{EventFilter: filter, Paging: p})
		return found.Page, err
	}
	return paged(limit, page, func(e control.FoundEvent) string { return e.Tag })
}

func (r *rig) timeline(minion string, limit int) string {
	page := func(p control.Paging) (control.Page[control.Entry], error) {
		return r.Timeline(r.Context(), control.TimelineQuery{Minion: minion, Paging: p})
	}
	return paged(limit, page, func(e control.Entry) string { return strings.TrimSpace(e.Name + " " + e.Status) })
}

// awaitInPages waits until list gives want, and checks that it does so in pages of any size.
func (r *rig) awaitInPages(want string, list func(limit int) string) {
	r.Helper()
	for limit := range 4 {
		r.await(want, func() string { return list(limit) })
	}
}
