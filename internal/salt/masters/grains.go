package masters

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/natron/natron/internal/value"
)

const (
	// grainsPatience is short, since the matching of events waits.
	grainsPatience = time.Second
	// grainsLife is how long another master's answer is used, also if that was none.
	grainsLife = time.Minute
	// maxBorrowed bounds the bytes of those answers.
	maxBorrowed = 2 << 20
)

// borrowedGrains are those that other masters have given.
type borrowedGrains struct {
	mu       sync.Mutex
	byMinion map[string]json.RawMessage
	size     int
	since    time.Time
}

// GrainsElsewhere returns the grains that another master has cached for a minion, or nil.
// A failover minion has given them only to the masters that it has been on.
func (g *Group) GrainsElsewhere(minion string) map[string]any {
	if !g.AreSeveral() {
		return nil
	}
	b := &g.borrowed
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.since) > grainsLife || b.size > maxBorrowed {
		b.byMinion = map[string]json.RawMessage{}
		b.size = 0
		b.since = time.Now()
	}
	text, isKnown := b.byMinion[minion]
	if !isKnown {
		text = g.askForGrains(minion)
		b.byMinion[minion] = text
		b.size += len(minion) + len(text)
	}
	decoded, _ := value.Decode(text) // nil if there are none
	grains, _ := decoded.(map[string]any)
	return grains
}

func (g *Group) askForGrains(minion string) json.RawMessage {
	ctx, cancel := context.WithTimeout(context.Background(), grainsPatience)
	defer cancel()
	for _, m := range g.All()[1:] {
		if r, err := m.call(ctx, request{Op: opGrains, Minion: minion}); err == nil && r.Data != nil {
			return r.Data
		}
	}
	return nil
}

func (g *Group) grainsHere(minion string) (json.RawMessage, error) {
	file, err := g.config.FindGrains(minion)
	if err != nil {
		return nil, err
	}
	return file.Read()
}
