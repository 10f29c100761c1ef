package roster

import (
	"cmp"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/glob"
)

// A Filter picks minions. Its zero value picks all.
type Filter struct {
	Glob      string // on the id
	State     State
	Highstate Outcome
	Key       Key
	Drifted   bool
}

func (f Filter) picksID(id string) bool { return f.Glob == "" || glob.Match(f.Glob, id) }

// picksStanding leaves out a minion that has been turned away, unless only its id or
// its key is asked about. A host that was taken down while it failed is failing no more.
func (f Filter) picksStanding(m Minion) bool {
	asksHowItIs := f.State != "" || f.Highstate != "" || f.Drifted
	switch {
	case f.Key != "" && f.Key != m.Key:
		return false
	case f.Key == "" && asksHowItIs && !m.Key.mayConnect():
		return false
	case f.State != "" && f.State != m.State:
		return false
	case f.Highstate != "" && f.Highstate != m.Outcome():
		return false
	}
	return !f.Drifted || m.Drift != nil
}

// Counts has how many minions each filter would pick by itself.
type Counts struct {
	Total     int             `json:"total"`
	State     map[State]int   `json:"state"`
	Highstate map[Outcome]int `json:"highstate"`
	Key       map[Key]int     `json:"key"`
	Drifted   int             `json:"drifted"`
}

func newCounts() Counts {
	return Counts{State: zeroFor(States()), Highstate: zeroFor(Outcomes()), Key: zeroFor(Keys())}
}

func zeroFor[K comparable](keys []K) map[K]int {
	counts := map[K]int{}
	for _, key := range keys {
		counts[key] = 0
	}
	return counts
}

func (c *Counts) add(m Minion) {
	c.Total++
	if m.Key != KeyUnknown {
		c.Key[m.Key]++
	}
	if !m.Key.mayConnect() {
		return
	}
	c.State[m.State]++
	c.Highstate[m.Outcome()]++
	if m.Drift != nil {
		c.Drifted++
	}
}

// Minions returns those that f picks in order of id, and counts all that its Glob picks.
// One that has been heard after upSince is up.
func (r *Roster) Minions(f Filter, upSince time.Time) ([]Minion, Counts) {
	minions := []Minion{}
	counts := newCounts()
	for m := range r.all() {
		if !f.picksID(m.ID) {
			continue
		}
		shown := m.show(upSince)
		counts.add(shown)
		if f.picksStanding(shown) {
			minions = append(minions, shown)
		}
	}
	slices.SortFunc(minions, func(a, b Minion) int { return cmp.Compare(a.ID, b.ID) })
	return minions, counts
}

// Minion returns one minion, as Minions would.
func (r *Roster) Minion(id string, upSince time.Time) (minion Minion, isKnown bool) {
	m := r.records[id]
	if m == nil {
		return Minion{}, false
	}
	return m.show(upSince), true
}

// A Cause is a failure that minions share.
type Cause struct {
	// Failure is as the first of the Minions has it, and its Since is the earliest of all.
	Failure
	Minions []string `json:"minions"` // in order
}

// Causes groups the failures of minions, the commonest first.
func Causes(minions []Minion) []Cause {
	causes := []Cause{}
	positions := map[string]int{}
	for _, m := range minions {
		if !m.Key.mayConnect() {
			continue
		}
		for _, failure := range m.Failures {
			i, isBegun := positions[failure.Group]
			if !isBegun {
				i = len(causes)
				positions[failure.Group] = i
				causes = append(causes, Cause{Failure: failure})
			}
			causes[i].Minions = append(causes[i].Minions, m.ID)
			causes[i].Since = duration.Earlier(causes[i].Since, failure.Since)
		}
	}
	slices.SortStableFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(len(b.Minions), len(a.Minions)), a.Since.Compare(b.Since))
	})
	return causes
}

// Count counts all minions, as Minions would.
func (r *Roster) Count(upSince time.Time) Counts {
	counts := newCounts()
	for m := range r.all() {
		counts.add(m.show(upSince))
	}
	return counts
}
