package ruleset

import (
	"slices"
	"strconv"
	"strings"
)

// Limits on nesting.
const (
	// MaxNesting is how many call, each and parallel steps may stand inside one another.
	MaxNesting = 8
	// MaxEachItems is how many items one each may have.
	MaxEachItems = 20_000
)

// A Body is the steps that one run goes through: those of a rule, of a flow, or
// of one part of an each or a parallel. Its fields are for reading only.
type Body struct {
	Steps, OnFailure []*Step
	// Binds, if set, is the name of the value that a run of the body is given.
	Binds string
	// IsFlow says that the steps see nothing of the runs around them.
	IsFlow bool
}

// Step returns the body's own step with this id, or nil.
func (b *Body) Step(id string) *Step {
	for _, list := range [][]*Step{b.Steps, b.OnFailure} {
		if i := slices.IndexFunc(list, func(s *Step) bool { return s.ID == id }); i >= 0 {
			return list[i]
		}
	}
	return nil
}

// HasBefore reports whether the body has the step id, and has it ahead of the step other.
func (b *Body) HasBefore(id, other string) bool {
	for _, s := range slices.Concat(b.Steps, b.OnFailure) {
		if s.ID == other || s.ID == id {
			return s.ID != other
		}
	}
	return false
}

// An Each is what an each step has beside its keys.
type Each struct {
	Item    *Body
	Between *Body // nil if there is none
	// Targets lists the minions. It is nil if the step has items instead.
	Targets *Step
}

// A Branch is one list of steps of a parallel step.
type Branch struct {
	Name string // as written
	Part string // in the id of its run
	Body *Body
}

// Nests reports whether child runs do the step's work.
func (s *Step) Nests() bool { return s.Flow != nil || s.Each != nil || s.Branches != nil }

const gatePrefix = "between_"

// ItemPart names the part of a step that has the item at index. A call has only the first.
func ItemPart(index int) string { return strconv.Itoa(index + 1) }

// IsItemPart reports whether name is one that ItemPart gives.
func IsItemPart(name string) bool {
	_, err := strconv.Atoi(name)
	return err == nil
}

// GatePart names the part of an each that follows a wave, counted from 1.
func GatePart(wave int) string { return gatePrefix + strconv.Itoa(wave) }

// Part returns the body of the step's part with this name, or nil.
func (s *Step) Part(name string) *Body {
	switch {
	case s.Flow != nil:
		return &s.Flow.Body
	case s.Each != nil && strings.HasPrefix(name, gatePrefix):
		return s.Each.Between
	case s.Each != nil:
		return s.Each.Item
	}
	for _, branch := range s.Branches {
		if branch.Part == name {
			return branch.Body
		}
	}
	return nil
}

// Bodies returns those of the step's parts, less that of a flow.
func (s *Step) Bodies() []*Body {
	var bodies []*Body
	for _, branch := range s.Branches {
		bodies = append(bodies, branch.Body)
	}
	if s.Each != nil {
		bodies = append(bodies, s.Each.Item)
	}
	if s.Each != nil && s.Each.Between != nil {
		bodies = append(bodies, s.Each.Between)
	}
	return bodies
}
