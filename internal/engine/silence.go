package engine

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/ruleset"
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

	From time.Time `json:"from,omitzero"`
	// Defer has the runs wait, in place of being skipped.
	Defer bool `json:"defer,omitempty"`
	// Minion, if set, narrows it to the runs of those minions' events, and leaves
	// those minions out of the jobs and rollouts of all the others.
	Minion string `json:"minion,omitempty"`
}

func (s Silence) reason() string {
	verb := "silenced"
	switch {
	case s.Defer:
		verb = "deferred"
	case s.Minion != "":
		verb = "held"
	}
	text := fmt.Sprintf("%s by %s until %s (silence %s)", verb, s.By, s.Until.UTC().Format(time.RFC3339), s.ID)
	if s.Reason != "" {
		text += ": " + s.Reason
	}
	return text
}

// AddSilence puts s in force, or has it start at its time.
func (e *Engine) AddSilence(s Silence) {
	e.setSilence(s)
	e.changes.silences = append(e.changes.silences, s)
}

// describe says what the silence does, for the audit record.
func (s Silence) describe() string {
	text := fmt.Sprintf("rule %s, key %s", s.Rule, s.Key)
	if s.Minion != "" {
		text += ", minion " + s.Minion
	}
	if s.Defer {
		text += ", deferring"
	}
	if !s.From.IsZero() {
		text += ", from " + s.From.UTC().Format(time.RFC3339)
	}
	return text + ", until " + s.Until.UTC().Format(time.RFC3339)
}

func (e *Engine) liftSilence(cmd Command) error {
	id := cmd.Silence.ID
	was := e.silences[id]
	if !was.Until.After(e.cfg.Now()) {
		return fmt.Errorf("no silence with the id %q is in force", id)
	}
	e.AddSilence(Silence{ID: id})
	e.audit(cmd, id, was.describe())
	if was.Defer {
		e.reviewHolds()
	}
	return nil
}

// Silences returns those that have yet to end, the first to end first.
func (e *Engine) Silences() []Silence {
	now := e.cfg.Now()
	var current []Silence
	for _, s := range e.silences {
		if s.Until.After(now) {
			current = append(current, s)
		}
	}
	slices.SortFunc(current, compareSilences)
	return current
}

func compareSilences(a, b Silence) int {
	return cmp.Or(a.Until.Compare(b.Until), cmp.Compare(a.ID, b.ID))
}

func (e *Engine) setSilence(s Silence) {
	if s.Until.IsZero() {
		delete(e.silences, s.ID)
		return
	}
	e.silences[s.ID] = s
}

// silencesOf returns those that are in force for a rule and a key at a time, the last to end first.
func (e *Engine) silencesOf(rule, key string, at time.Time) []Silence {
	if len(e.silences) == 0 {
		return nil
	}
	return inForce(maps.Values(e.silences), rule, key, at)
}

func inForce(silences iter.Seq[Silence], rule, key string, at time.Time) []Silence {
	var found []Silence
	for s := range silences {
		isInForce := !s.From.After(at) && s.Until.After(at)
		if isInForce && glob.Match(s.Rule, rule) && s.fitsKey(ruleset.Key(key)) {
			found = append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b Silence) int { return compareSilences(b, a) })
	return found
}

// fitsKey tries no glob on a masked value, which could then be read a letter at a time.
func (s Silence) fitsKey(key ruleset.Key) bool {
	return glob.Match(s.Key, key.Shown()) || s.Key == key.Plain()
}

// silenceOf returns the longest silence that skips a run of minion's event at a time.
func (e *Engine) silenceOf(p pending, minion string, at time.Time) (Silence, bool) {
	return skipping(e.silencesOf(p.version.name, p.key, at), minion)
}

func skipping(inForce []Silence, minion string) (Silence, bool) {
	for _, s := range inForce {
		fitsMinion := s.Minion == "" || minion != "" && glob.Match(s.Minion, minion)
		if fitsMinion && !s.Defer {
			return s, true
		}
	}
	return Silence{}, false
}

// freeze returns the hold of the longest silence that defers.
func (e *Engine) freeze(rule, key string) hold { return deferring(e.silencesOf(rule, key, e.now())) }

func deferring(inForce []Silence) hold {
	for _, s := range inForce {
		if s.Defer {
			return hold{until: s.Until, reason: s.reason()}
		}
	}
	return hold{}
}

// Foresee says what silences and its window would do to a run of ev, at ev's time.
// It returns "" if the run could start.
func Foresee(silences iter.Seq[Silence], rule *ruleset.Rule, key string, ev *ruleset.Event) string {
	found := inForce(silences, rule.Name, key, ev.Time)
	if s, isSkipped := skipping(found, ev.Minion); isSkipped {
		return "the run would be skipped: " + s.reason()
	}
	h := deferring(found)
	if !ev.IgnoresWindow() {
		h = longer(h, holdOfWindow(rule, ev.Time))
	}
	if h.isZero() {
		return ""
	}
	return "the run would wait: " + h.reason
}
