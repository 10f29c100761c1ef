package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/glob"
)

// A Silence holds back the runs whose rule and key fit its globs. It is stored;
// a zero Until deletes it.
type Silence struct {
	ID     string    `json:"id"`
	Rule   string    `json:"rule"`
	Key    string    `json:"key"`
	Until  time.Time `json:"until,omitzero"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`
}

func (s Silence) reason() string {
	text := fmt.Sprintf("silenced by %s until %s (silence %s)", s.By, s.Until.UTC().Format(time.RFC3339), s.ID)
	if s.Reason != "" {
		text += ": " + s.Reason
	}
	return text
}

// AddSilence puts s in force.
func (e *Engine) AddSilence(s Silence) {
	e.setSilence(s)
	e.changes.silences = append(e.changes.silences, s)
}

// RemoveSilence lifts a silence, and reports whether it was in force.
func (e *Engine) RemoveSilence(id string) bool {
	inForce := e.silences[id].Until.After(e.cfg.Now())
	if inForce {
		e.AddSilence(Silence{ID: id})
	}
	return inForce
}

// Silences returns those in force, the first to end first.
func (e *Engine) Silences() []Silence {
	list := slices.SortedFunc(maps.Values(e.silences), func(a, b Silence) int { return a.Until.Compare(b.Until) })
	return slices.DeleteFunc(list, func(s Silence) bool { return !s.Until.After(e.cfg.Now()) })
}

func (e *Engine) setSilence(s Silence) {
	if delete(e.silences, s.ID); !s.Until.IsZero() {
		e.silences[s.ID] = s
	}
}

func (e *Engine) silenced(p pending, at time.Time) (found Silence, ok bool) {
	for _, s := range e.silences {
		if s.Until.After(at) && s.Until.After(found.Until) && glob.Match(s.Rule, p.version.name) && glob.Match(s.Key, p.key) {
			found, ok = s, true
		}
	}
	return found, ok
}
