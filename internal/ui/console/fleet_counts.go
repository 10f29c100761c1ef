package console

import (
	"github.com/natron/natron/internal/fleet/roster"
)

// A countGroup has the counts that answer one question, such as how highstates went.
type countGroup struct {
	Title  string
	Counts []countLink
}

// A countLink leads to the minions that it counts, and so drops every filter but the search.
type countLink struct {
	Text, Class, Link string
	Count             int
	IsCurrent         bool
}

func countGroups(v visit, counts roster.Counts) []countGroup {
	search := v.text("q")
	filterBy := func(name, value string, count int) countLink {
		return countLink{
			Text:      value,
			Class:     value,
			Count:     count,
			Link:      link("/fleet", "q", search, name, value),
			IsCurrent: v.text(name) == value,
		}
	}

	all := countLink{Text: "all", Count: counts.Total, Link: link("/fleet", "q", search), IsCurrent: !isNarrowed(v)}
	states := countGroup{Title: "Minions", Counts: []countLink{all}}
	for _, state := range roster.States() {
		states.Counts = append(states.Counts, filterBy("state", string(state), counts.State[state]))
	}
	outcomes := countGroup{Title: "Last highstate"}
	for _, outcome := range roster.Outcomes() {
		outcomes.Counts = append(outcomes.Counts, filterBy("highstate", string(outcome), counts.Highstate[outcome]))
	}
	drifted := filterBy("drifted", "true", counts.Drifted)
	drifted.Text = "drifted"
	drifted.Class = "drifted"
	groups := []countGroup{states, outcomes, {Title: "Test run", Counts: []countLink{drifted}}}

	keys := countGroup{Title: "Keys"}
	for _, key := range roster.Keys() {
		if key != roster.KeyAccepted && counts.Key[key] > 0 {
			keys.Counts = append(keys.Counts, filterBy("key", string(key), counts.Key[key]))
		}
	}
	if len(keys.Counts) > 0 {
		groups = append(groups, keys)
	}
	return groups
}

// narrowingFilters are those of the Fleet page, but for its search.
var narrowingFilters = []string{"state", "highstate", "drifted", "key", "cause"}

func isNarrowed(v visit) bool { return len(v.given(narrowingFilters...)) > 0 }
