// Package masters has a site's Salt masters answer as one.
//
// Each has an instance of Natron beside it, which alone holds its key. The instances
// tell one another how their masters are, and forward calls. A site with one master is
// a group of one, whose calls go straight to it.
package masters

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/salt/worker"
)

// A Group is the masters that this instance knows of. It is safe for concurrent use.
// An error that wraps wire.ErrUnreachable means that no master gave an answer.
type Group struct {
	config *wire.Config // nil if there is no master on this host
	client *wire.Client
	// renderer serves Run, so that rendering a reactor file never waits for steps' runners.
	renderer *wire.Client
	worker   *worker.Worker
	self     string
	names    []string // all, if there are several
	// mergesJobs is salt.merge_jobs.
	mergesJobs bool

	id      string // of this instance, until it stops
	born    time.Time
	link    Link          // nil unless the group has joined
	settled chan struct{} // closed once the others have had time to be heard

	mu      sync.Mutex
	members map[string]*member // by name

	borrowed borrowedGrains
}

// New returns a group of the master that config describes, which may be nil.
func New(config *wire.Config) *Group {
	g := &Group{config: config, id: rand.Text(), born: time.Now()}
	if config != nil {
		g.client = wire.NewClient(config)
		g.renderer = wire.NewClient(config)
		g.worker = worker.New(config)
	}
	return g
}

// SetNames names this instance's master and, if there are several, all of them. It must
// come before any other use. Until Join, calls still reach only this instance's master.
func (g *Group) SetNames(self string, all []string) {
	g.self = self
	g.names = all
	if g.config != nil && len(all) > 0 {
		g.config.Name = self
	}
}

// UseWorker has runners and renders on this instance's master go through its worker. It
// must come before any call.
func (g *Group) UseWorker(log *slog.Logger) {
	if g.worker != nil {
		g.worker.Enable(log)
	}
}

// WorkerStatus returns nil unless this instance uses a worker.
func (g *Group) WorkerStatus() *worker.Status {
	if g.worker == nil {
		return nil
	}
	return g.worker.Status()
}

// Names lists the names by which a step can ask for a master.
func (g *Group) Names() []string {
	if len(g.names) == 0 && g.self != "" {
		return []string{g.self}
	}
	return g.names
}

// AreSeveral reports whether calls can reach other masters than this instance's.
func (g *Group) AreSeveral() bool { return g.link != nil }

// Local returns the client of this instance's master.
func (g *Group) Local() *wire.Client { return g.client }

// Close ends the connections to this instance's master.
func (g *Group) Close() {
	if g.client != nil {
		g.client.Close()
		g.renderer.Close()
		g.worker.Close()
	}
}

// A Master is one of a group.
type Master struct {
	group *Group
	Name  string
}

// Named returns the master with a name. Unless there are several, any name is the one's.
func (g *Group) Named(name string) Master { return Master{group: g, Name: name} }

// All returns every master, with this instance's first.
func (g *Group) All() []Master {
	all := []Master{g.Named(g.self)}
	for _, name := range g.names {
		if name != g.self && g.AreSeveral() {
			all = append(all, g.Named(name))
		}
	}
	return all
}

// Nearest returns the preferred master if that is up, or else this instance's, or else any
// that is up. If none is, it returns the first of those.
func (g *Group) Nearest(ctx context.Context, preferred string) Master {
	candidates := g.All()
	if slices.Contains(g.names, preferred) {
		candidates = slices.Insert(candidates, 0, g.Named(preferred))
	}
	for _, m := range candidates {
		if m.IsUp(ctx) {
			return m
		}
	}
	return candidates[0]
}

// IsUp reports whether the master takes calls, as far as is known. A lone master always does.
func (m Master) IsUp(ctx context.Context) bool {
	_, err := m.group.routeTo(ctx, m.Name)
	return err == nil
}

// A Handle lets a public type carry a Group without exporting it.
type Handle struct{ group *Group }

// NewHandle returns a Handle on g.
func NewHandle(g *Group) Handle { return Handle{g} }

func (h Handle) masterGroup() *Group { return h.group }

// Of returns the Group behind a *salt.Master.
func Of(public interface{ masterGroup() *Group }) *Group { return public.masterGroup() }
