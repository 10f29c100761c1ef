package masters

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/salt/copies"
	"github.com/natron/natron/internal/salt/wire"
)

// A beacon is what an instance keeps telling the others.
type beacon struct {
	ID       string   `json:"id"`
	Instance string   `json:"instance"`
	Master   string   `json:"master"`
	Masters  []string `json:"masters"`
	// Age is how long the instance has run. Unlike Time, it needs no clocks that agree.
	Age  time.Duration `json:"age"`
	Time time.Time     `json:"time"`

	// Trouble is why the master takes no calls, if it does not.
	Trouble      string        `json:"trouble,omitempty"`
	Uptime       time.Duration `json:"uptime"`
	KeepsReturns bool          `json:"keeps_returns"`
	Keys         string        `json:"keys"` // a digest of the minions' ids
}

// A member is what is known of one master.
type member struct {
	instances map[string]*instance // by id
	isUp      bool
	changed   time.Time // when isUp did
	// keys are the last that were heard of, which keysDigest stands for.
	keys       wire.Keys
	keysDigest string
}

type instance struct {
	beacon
	heard time.Time
	// life ends when the instance is no longer heard.
	life context.Context
	die  context.CancelFunc
	// presence is nil while the instance takes no calls, and ends with the spell in which it does.
	presence context.Context
	end      context.CancelFunc
}

func (i *instance) withdraw() {
	if i.presence != nil {
		i.end()
	}
	i.presence = nil
}

// note takes a beacon in, and returns the master's state if that has changed.
func (g *Group) note(b beacon) []State {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := g.members[b.Master]
	if m == nil {
		return nil
	}
	i := m.instances[b.ID]
	if i == nil {
		i = &instance{}
		i.life, i.die = context.WithCancel(context.Background())
		m.instances[b.ID] = i
	}
	if b.Age < i.Age { // it has been overtaken
		return nil
	}
	i.beacon = b
	i.heard = time.Now()
	switch {
	case b.Trouble != "":
		i.withdraw()
	case i.presence == nil:
		i.presence, i.end = context.WithCancel(i.life)
	}
	return g.update(b.Master)
}

// dropStale forgets the instances that have fallen silent, and returns the states that this changes.
func (g *Group) dropStale() (changed []State) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range g.names {
		instances := g.members[name].instances
		for id, i := range instances {
			if time.Since(i.heard) > staleAfter {
				i.die()
				delete(instances, id)
			}
		}
		changed = append(changed, g.update(name)...)
	}
	return changed
}

func (g *Group) update(name string) []State {
	m := g.members[name]
	spokesman := g.spokesmanOf(m)
	isUp := spokesman != nil && spokesman.presence != nil
	if isUp == m.isUp {
		return nil
	}
	m.isUp = isUp
	m.changed = time.Now()
	return []State{g.stateOf(name)}
}

// spokesmanOf returns the instance to go through, or else one that says why there is none, or nil.
func (g *Group) spokesmanOf(m *member) *instance {
	if own := m.instances[g.id]; own != nil && own.presence != nil {
		return own
	}
	var found *instance
	for _, id := range slices.Sorted(maps.Keys(m.instances)) {
		if found == nil || found.presence == nil {
			found = m.instances[id]
		}
	}
	return found
}

// A State says how a master is.
type State struct {
	Name string `json:"name"`
	Up   bool   `json:"up"`
	// Since is when it came up or went away, or when the instance that tells began to watch.
	Since time.Time `json:"since"`
	// Instance is the one beside it, if any is heard.
	Instance string `json:"instance"`
	// Reason is why it is away, or a warning about one that is up.
	Reason string `json:"reason"`
}

// States has one for each master, if there are several.
func (g *Group) States() []State {
	if !g.AreSeveral() {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	var states []State
	for _, name := range g.names {
		states = append(states, g.stateOf(name))
	}
	return states
}

func (g *Group) stateOf(name string) State {
	m := g.members[name]
	state := State{Name: name, Up: m.isUp, Since: m.changed.UTC(), Reason: "no instance beside it is heard"}
	if i := g.spokesmanOf(m); i != nil {
		state.Instance = i.Instance
		state.Reason = cmp.Or(i.Trouble, i.warnOfClock())
	}
	return state
}

func (i *instance) warnOfClock() string {
	skew := i.Time.Sub(i.heard.Round(0)).Abs()
	if skew < copies.StartWindow/3 {
		return ""
	}
	return fmt.Sprintf("its clock is off by %s, and from %s a minion's start counts twice",
		duration.Format(skew.Round(time.Second)), duration.Format(copies.StartWindow))
}

// An Outlook is what a step that awaits minions must know of the masters.
type Outlook struct {
	// Serving is when the master that has been up the longest started.
	Serving time.Time
	// Disturbed is when a master last started or went away. Minions may have had to move.
	Disturbed time.Time
	Away      []string
	// KeepsReturns says that every return which has reached a master can be read back.
	KeepsReturns bool
}

// Outlook has zero times for what is not known.
func (g *Group) Outlook() Outlook {
	if !g.AreSeveral() {
		start := g.config.StartTime()
		return Outlook{Serving: start, Disturbed: start, KeepsReturns: g.config.KeepsReturns()}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	outlook := Outlook{KeepsReturns: true}
	for _, name := range g.names {
		m := g.members[name]
		if !m.isUp {
			outlook.Away = append(outlook.Away, name)
			outlook.Disturbed = duration.Later(outlook.Disturbed, m.changed)
			outlook.KeepsReturns = false
			continue
		}
		i := g.spokesmanOf(m)
		start := i.heard.Add(-i.Uptime)
		if outlook.Serving.IsZero() || start.Before(outlook.Serving) {
			outlook.Serving = start
		}
		outlook.Disturbed = duration.Later(outlook.Disturbed, start)
		outlook.KeepsReturns = outlook.KeepsReturns && i.KeepsReturns
	}
	return outlook
}

// AwaitFirstWord waits, just after a start, until each master has had time to be heard of.
func (g *Group) AwaitFirstWord(ctx context.Context) {
	if g.AreSeveral() {
		select {
		case <-g.settled:
		case <-ctx.Done():
		}
	}
}

// patienceFor returns what ends when a call is to be given up. One that would act again if
// it were repeated outlasts a master that is merely slow to answer a ping.
func (i *instance) patienceFor(op operation) context.Context {
	if op == opLaunchRunner || op == opWheel || op == opRun {
		return i.life
	}
	return i.presence
}

// routeTo returns a copy of the instance that can call a master.
func (g *Group) routeTo(ctx context.Context, name string) (instance, error) {
	if !g.AreSeveral() {
		return instance{}, nil
	}
	g.AwaitFirstWord(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	m := g.members[name]
	switch {
	case m == nil:
		return instance{}, fmt.Errorf("salt.masters has no master %q", name)
	case !m.isUp:
		return instance{}, fmt.Errorf("%w %s: %s", wire.ErrUnreachable, name, g.stateOf(name).Reason)
	}
	return *g.spokesmanOf(m), nil
}
