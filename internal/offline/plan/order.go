package plan

// An Entry is a step, or the id of one that is skipped.
type Entry struct {
	Step    *Step
	Skipped string
}

// InOrder returns the steps and the skipped ones as they stand in the rule.
func (p Part) InOrder() []Entry {
	var entries []Entry
	listed := 0
	listSkipped := func(upTo int) {
		for ; listed < min(upTo, len(p.Skipped)); listed++ {
			entries = append(entries, Entry{Skipped: p.Skipped[listed]})
		}
	}
	for i, s := range p.Steps {
		listSkipped(s.SkippedBefore)
		entries = append(entries, Entry{Step: &p.Steps[i]})
	}
	listSkipped(len(p.Skipped))
	return entries
}

// InOrder is Part.InOrder for the rule's own steps.
func (r Rule) InOrder() []Entry { return Part{Steps: r.Steps, Skipped: r.Skipped}.InOrder() }
