package http

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/natron/natron/internal/fair"
	"github.com/natron/natron/sinks"
)

// These are for one rule, while no other has anything under way.
const (
	connsPerHost = 64
	connsPerRule = 4 * connsPerHost
	// largeAnswersPerRule is how many large answers are parsed, scrubbed and stored
	// at once. That takes several copies of each, and more at once is no faster.
	largeAnswersPerRule = 2
)

// turns shares connections, and the work on large answers, between rules.
type turns struct {
	hosts        *fair.Group
	overall      *fair.Limiter
	largeAnswers *fair.Limiter
	// current has the *turn of each call that is under way, by the call's Key.
	current sync.Map
}

func newTurns() *turns {
	return &turns{
		hosts:        fair.NewGroup(connsPerHost),
		overall:      fair.NewLimiter(connsPerRule),
		largeAnswers: fair.NewLimiter(largeAnswersPerRule),
	}
}

// A turn is all that one call holds until its result is stored.
type turn struct {
	mu       sync.Mutex
	releases []func()
	isOver   bool
}

// hold keeps a slot until the turn ends. One that is over gives it back at once.
func (t *turn) hold(release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isOver {
		release()
		return
	}
	t.releases = append(t.releases, release)
}

func (t *turn) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isOver = true
	for _, release := range slices.Backward(t.releases) {
		release()
	}
}

// acquire waits for the host first, so that the requests which are queued for a
// dead host hold nothing that those for another need.
func (ts *turns) acquire(ctx context.Context, call sinks.Call) (release func(), err error) {
	t := &turn{}
	releaseHost, err := ts.hosts.Acquire(ctx, hostOf(call), call.Run.Rule)
	if err != nil {
		return nil, err
	}
	t.hold(releaseHost)
	releaseOverall, err := ts.overall.Acquire(ctx, call.Run.Rule)
	if err != nil {
		t.end()
		return nil, err
	}
	t.hold(releaseOverall)

	ts.current.Store(call.Key, t)
	t.hold(func() { ts.current.CompareAndDelete(call.Key, t) })
	return t.end, nil
}

func hostOf(call sinks.Call) string {
	u, err := url.Parse(call.Args.String("url"))
	if err != nil {
		return "" // Do reports it
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

// awaitLargeAnswer waits until a call may work on the large answer that it has
// read whole, so no slow server can hold such a slot. If ctx ends first the call
// goes on without one, since its answer must not be lost.
func (ts *turns) awaitLargeAnswer(ctx context.Context, call sinks.Call) {
	t, hasTurn := ts.current.Load(call.Key)
	if !hasTurn {
		return
	}
	if release, err := ts.largeAnswers.Acquire(ctx, call.Run.Rule); err == nil {
		t.(*turn).hold(release)
	}
}
