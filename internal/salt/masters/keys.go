package masters

import (
	"context"
	"strings"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/wire"
)

// Each instance remembers which minions the other masters have keys for, by their ids. So
// a minion that only one master knows is still expected while that one is away.

const listKeysEvery = 2 * time.Second

func (d *delegate) watchKeys(ctx context.Context) {
	g := d.group
	for range (retry.Policy{Pause: listKeysEvery}).Attempts(ctx) {
		keys, err := g.config.ListKeys()
		if err == nil {
			digest := digestOf(keys)
			g.setKeys(g.self, keys, digest)
			d.keys.Store(&digest)
		} else if d.IsListening() {
			d.warnOnce("the other instances cannot be told which minions this master knows: "+err.Error(), d.Instance)
		}
		for _, m := range g.All()[1:] {
			m.refreshKeys(ctx)
		}
	}
}

func digestOf(keys wire.Keys) string {
	return event.DeriveID(strings.Join(keys.Accepted, "/"), strings.Join(keys.Pending, "/"), strings.Join(keys.Rejected, "/"))
}

func (g *Group) setKeys(name string, keys wire.Keys, digest string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.members[name].keys = keys
	g.members[name].keysDigest = digest
}

func (g *Group) keysOf(name string) (keys wire.Keys, digest string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.members[name].keys, g.members[name].keysDigest
}

// refreshKeys leaves what it cannot get for its next call.
func (m Master) refreshKeys(ctx context.Context) {
	route, err := m.group.routeTo(ctx, m.Name)
	_, known := m.group.keysOf(m.Name)
	if err == nil && route.Keys != known {
		_ = m.fetchKeys(ctx)
	}
}

func (m Master) fetchKeys(ctx context.Context) error {
	r, err := m.call(ctx, request{Op: opKeys})
	if err == nil {
		m.group.setKeys(m.Name, r.Keys, digestOf(r.Keys))
	}
	return err
}

// Keys returns the minions that any master has a key for. A key that one has accepted
// counts as accepted. It fails until every master's keys have been heard of.
func (g *Group) Keys() (wire.Keys, error) {
	if !g.AreSeveral() {
		return g.config.ListKeys()
	}
	ctx, cancel := context.WithTimeout(context.Background(), staleAfter)
	defer cancel()
	var all wire.Keys
	for _, m := range g.All() {
		err := m.fetchKeys(ctx)
		keys, digest := g.keysOf(m.Name)
		if digest == "" {
			return wire.Keys{}, err
		}
		all.Accepted = idset.Union(all.Accepted, idset.Without(keys.Accepted, keys.Rejected))
		all.Pending = idset.Union(all.Pending, keys.Pending)
		all.Rejected = idset.Union(all.Rejected, keys.Rejected)
	}
	all.Rejected = idset.Without(all.Rejected, all.Accepted)
	return all, nil
}

// rememberedOf returns the minions that the away masters would match, as far as ids tell.
func (g *Group) rememberedOf(away []string, target wire.Target) []string {
	var minions []string
	for _, name := range away {
		keys, _ := g.keysOf(name)
		minions = append(minions, target.Among(keys.Accepted)...)
	}
	return minions
}
