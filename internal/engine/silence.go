package engine

import (
	"fmt"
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
	if !e.silences[id].Until.After(e.cfg.Now()) {
		return false
	}
	e.AddSilence(Silence{ID: id})
	return true
}

// Silences returns those in force, the first to end first.
func (e *Engine) Silences() []Silence {
	now := e.cfg.Now()
	var inForce []Silence
	for _, s := range e.silences {
		if s.Until.After(now) {
			inForce = append(inForce, s)
		}
	}
	slices.SortFunc(inForce, func(a, b Silence) int { return a.Until.Compare(b.Until) })
	return inForce
}

func (e *Engine) setSilence(s Silence) {
	if s.Until.IsZero() {
		delete(e.silences, s.ID)
		return
	}
	e.silences[s.ID] = s
}

// silenceOf returns the longest silence that holds p back at a time.
func (e *Engine) silenceOf(p pending, at time.Time) (Silence, bool) {
	var longest Silence
	for _, s := range e.silences {
		if s.Until.After(longest.Until) && s.fits(p) {
			longest = s
		}
	}
	return longest, longest.Until.After(at)
}

func (s Silence) fits(p pending) bool {
	return glob.Match(s.Rule, p.version.name) && glob.Match(s.Key, p.key)
}
