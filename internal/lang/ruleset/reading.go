package ruleset

import (
	"maps"
	"slices"

	"github.com/natron/natron/internal/lang/expression"
)

// A reading is where the loader stands in one rule or flow. It is copied for a nested list of steps.
type reading struct {
	facts *facts
	// calling has the flows that are being read, each called by the one before.
	calling []string
	// address and a step's id tell the step from all others that its rule can reach.
	address string
	depth   int
	outer   []*Step // the steps of the runs around, as far as they are seen
	// results has the fields of "result" and of each "steps.<id>" that is seen.
	results map[string][]string
	// minionItem is the name of the item, inside an each over minions.
	minionItem string
	// isStored says that the value being read is written to the journal, and so takes no secret.
	isStored bool
}

// facts are what reading a rule or a flow has found out about it.
type facts struct {
	flows      map[string]*Flow // those that it calls, directly or not
	keyedWaits []*Step          // its own
	depth      int              // how deeply it nests
	usesMinion bool
	kinds      map[string]bool // of its steps, and of those of its flows
}

func newReading(address string) reading {
	return reading{
		facts:   &facts{flows: map[string]*Flow{}, kinds: map[string]bool{}},
		address: address,
		results: map[string][]string{},
	}
}

// inside returns the reading for a nested list of steps, which follows earlier ones.
func (r reading) inside(address string, earlier []*Step) reading {
	r.address += address + "/"
	r.depth++
	r.outer = slices.Concat(r.outer, earlier)
	r.results = maps.Clone(r.results)
	return r
}

// noteUses is told of each expression and template.
func (r reading) noteUses(uses func(name string) bool) {
	if (uses("minion") || uses("grains")) && r.minionItem != "minion" {
		r.facts.usesMinion = true
	}
}

// allKeyedWaits adds those of the flows that are called.
func (f *facts) allKeyedWaits() []*Step {
	all := slices.Clone(f.keyedWaits)
	for _, name := range names(f.flows) {
		all = append(all, f.flows[name].facts.keyedWaits...)
	}
	return all
}

func addRunNames(scope expression.Names) {
	scope["run"] = []string{"id", "rule", "key", "url", "top"}
	scope["steps"] = []string{} // nil would allow any id
}

// with returns a copy of scope that also has name.
func with(scope expression.Names, name string, members ...string) expression.Names {
	wider := maps.Clone(scope)
	wider[name] = members
	return wider
}

// withSteps returns a copy of scope that also sees the results of steps.
func withSteps(scope expression.Names, steps []*Step) expression.Names {
	wider := maps.Clone(scope)
	for _, s := range steps {
		wider["steps"] = append(slices.Clip(wider["steps"]), s.ID)
	}
	return wider
}
