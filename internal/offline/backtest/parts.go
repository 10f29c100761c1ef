package backtest

import (
	"fmt"
	"slices"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
)

// maxPartsShown is how many of a run's parts have their differences listed.
const maxPartsShown = 3

// A family is what the children of one run, at all depths, have done. The engine
// lets go of each as it ends, so their steps are noted as they are called.
type family struct {
	// names are those of the children, in the order in which they began. A name
	// holds no step's id, which an edit may shift.
	names  []string
	nameOf map[engine.RunID]string
	uses   map[string]int
	steps  map[string][]step
	// waitsAt is set if a child's wait failed only because the events ran out.
	waitsAt string
}

// familyOf returns that of the run at the top of id.
func (s *side) familyOf(id engine.RunID) *family {
	f := s.families[id.Top()]
	if f == nil {
		f = &family{nameOf: map[engine.RunID]string{}, uses: map[string]int{}, steps: map[string][]step{}}
		s.families[id.Top()] = f
	}
	return f
}

func (f *family) name(child *engine.Run) string {
	if name, isKnown := f.nameOf[child.ID]; isKnown {
		return name
	}
	name := child.Label
	if parent := f.nameOf[child.ID.Parent()]; parent != "" {
		name = parent + ", " + name
	}
	f.uses[name]++
	if nth := f.uses[name]; nth > 1 {
		name += fmt.Sprintf(" (%d)", nth)
	}
	f.nameOf[child.ID] = name
	f.names = append(f.names, name)
	return name
}

func (s *side) childCalled(report engine.Report) {
	child := report.Task.Run
	called := report.Task.Step()
	f := s.familyOf(child.ID)
	name := f.name(child)
	if !slices.ContainsFunc(f.steps[name], func(known step) bool { return known.id == called.ID }) {
		f.steps[name] = append(f.steps[name], step{id: called.ID, kind: called.Kind, args: report.Args})
	}
	if called.Kind == ruleset.KindWait && report.Err != nil && s.Now().After(s.until) {
		f.waitsAt = name + ", step " + called.ID
	}
}

// partDetails lists what differs between the children of two runs.
func (b *backtest) partDetails(before, after *outcome) []Detail {
	names := slices.Clone(after.family.names)
	for _, name := range before.family.names {
		if after.family.steps[name] == nil {
			names = append(names, name)
		}
	}
	var details []Detail
	differing := 0
	for _, name := range names {
		own := b.stepDetails(before.family.steps[name], after.family.steps[name], sameBut(before.id, after.id))
		if len(own) > 0 {
			differing++
		}
		for _, d := range own {
			if differing <= maxPartsShown {
				d.What = name + ", " + d.What
				details = append(details, d)
			}
		}
	}
	if differing > maxPartsShown {
		details = append(details, Detail{What: "other parts that differ", After: fmt.Sprint(differing - maxPartsShown)})
	}
	return details
}
