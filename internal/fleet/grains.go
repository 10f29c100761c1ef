package fleet

import (
	"sync"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

// maxCachedGrains bounds the bytes of the grains that are kept decoded, as they are in JSON.
const maxCachedGrains = 2 << 20

// Grains reads minions' grains from the master's cache. It is safe for concurrent use.
type Grains struct {
	master *wire.Config
	// elsewhere is for a minion of which this master has none.
	elsewhere func(minion string) map[string]any

	mu     sync.Mutex
	cached map[wire.GrainsFile]map[string]any
	size   int
}

// NewGrains returns the grains that a master has cached, or else that elsewhere gives.
// The demo has no master, and gives nil.
func NewGrains(master *wire.Config, elsewhere func(minion string) map[string]any) *Grains {
	return &Grains{master: master, elsewhere: elsewhere, cached: map[wire.GrainsFile]map[string]any{}}
}

// Of returns a minion's grains, unmasked, or nil if there are none. They must not be changed.
func (g *Grains) Of(minion string) (map[string]any, error) {
	if g.master == nil {
		return g.elsewhere(minion), nil
	}
	file, err := g.master.FindGrains(minion)
	if err != nil {
		return nil, err
	}
	if file == (wire.GrainsFile{}) {
		return g.elsewhere(minion), nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if grains, isCached := g.cached[file]; isCached {
		return grains, nil
	}
	text, err := file.Read()
	if err != nil || text == nil {
		return nil, err
	}
	grains, _ := value.Part(text).(map[string]any)
	g.size += len(text)
	if g.size > maxCachedGrains {
		clear(g.cached)
		g.size = len(text)
	}
	g.cached[file] = grains
	return grains, nil
}

// Grains returns a minion's grains as Grains.Of does. Without a master there are none.
func (f *Fleet) Grains(minion string) (map[string]any, error) {
	if f.cfg.Grains == nil {
		return nil, nil
	}
	return f.cfg.Grains.Of(minion)
}
