package fair

import (
	"context"
	"sync"
)

// A Group has a Limiter for each of many things, such as hosts, for as long as
// that is in use. It is safe for concurrent use.
type Group struct {
	perRule int

	mu      sync.Mutex
	members map[string]*member
}

type member struct {
	limiter *Limiter
	users   int // who hold a slot, or wait for one
}

// NewGroup returns a Group whose Limiters are each like NewLimiter(perRule).
func NewGroup(perRule int) *Group {
	return &Group{perRule: perRule, members: map[string]*member{}}
}

// Acquire is Limiter.Acquire, on the Limiter that has the given name.
func (g *Group) Acquire(ctx context.Context, name, rule string) (release func(), err error) {
	releaseSlot, err := g.join(name).Acquire(ctx, rule)
	if err != nil {
		g.leave(name)
		return nil, err
	}
	return func() {
		releaseSlot()
		g.leave(name)
	}, nil
}

func (g *Group) join(name string) *Limiter {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := g.members[name]
	if m == nil {
		m = &member{limiter: NewLimiter(g.perRule)}
		g.members[name] = m
	}
	m.users++
	return m.limiter
}

func (g *Group) leave(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := g.members[name]
	m.users--
	if m.users == 0 {
		delete(g.members, name)
	}
}
