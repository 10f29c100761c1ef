package engine

// Refs is what a run refers to in other logs. It is stored.
type Refs struct {
	// Rule tells a repair whose run it was, if the run's record is lost.
	Rule   string   `json:"rule,omitempty"`
	Events []uint64 `json:"needs"`
	Values []uint64 `json:"values,omitempty"`
	Runs   []RunID  `json:"runs,omitempty"` // its failed children, at any depth
}

// Refs returns what the run refers to.
func (r *Run) Refs() Refs {
	refs := Refs{Rule: r.Rule}
	refs.addEvents(r.Events)
	refs.addSteps(r.Steps)
	refs.addSteps(r.Earlier)
	if r.Outer != nil {
		refs.addEvents(r.Outer.Events)
		refs.addSteps(r.Outer.Steps)
	}
	return refs
}

func (refs *Refs) addEvents(events []Ref) {
	for _, ref := range events {
		refs.Events = append(refs.Events, ref.Seq)
	}
}

func (refs *Refs) addSteps(steps []Step) {
	for _, s := range steps {
		for _, link := range s.Links {
			refs.Events = append(refs.Events, link.Seq)
		}
		refs.Events = append(refs.Events, s.Linked...)
		refs.Events = append(refs.Events, s.Handed...)
		refs.Values = append(refs.Values, s.ResultRef.parts()...)
		if s.Attempt != nil {
			refs.Events = append(refs.Events, s.Attempt.Matches...)
			refs.Values = append(refs.Values, s.Attempt.StateRef.parts()...)
		}
		if s.Nest != nil {
			refs.addParts(s.Nest.Parts)
		}
	}
}

func (refs *Refs) addParts(parts []Part) {
	for i := range parts {
		part := &parts[i]
		refs.addSteps(part.Results)
		refs.Events = append(refs.Events, part.Kept.Events...)
		refs.Values = append(refs.Values, part.Kept.Values...)
		refs.Runs = append(refs.Runs, part.Kept.Runs...)
	}
}

func (refs Refs) size() int {
	return (len(refs.Events)+len(refs.Values))*seqSize + len(refs.Runs)*recordSize
}
