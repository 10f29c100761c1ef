package reactor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
)

// A parent's record names its children, so history is read only where they lie.

// nestsOf returns the steps of a run that have had children, oldest first.
func nestsOf(run *engine.Run) []engine.Step {
	var nests []engine.Step
	for _, s := range run.Steps {
		if s.Nest != nil {
			nests = append(nests, s)
		}
	}
	for _, s := range run.Earlier { // a retry has yet to take these up
		isTakenUp := func(nest engine.Step) bool { return nest.ID == s.ID }
		if s.Nest != nil && !slices.ContainsFunc(nests, isTakenUp) {
			nests = append(nests, s)
		}
	}
	return nests
}

// listChildren reads the parent first. A child that it names is then either among
// the open runs, or filed: history's record of an earlier try is never taken for it.
func (l *listing) listChildren(ctx context.Context) error {
	parent, err := l.viewer.find(ctx, engine.Filter{ID: l.filter.Parent})
	if err != nil {
		return err
	}
	if err := l.listOpen(ctx); err != nil {
		return err
	}
	for _, s := range slices.Backward(nestsOf(parent)) {
		for _, part := range slices.Backward(inOrderOfStart(s.Nest)) {
			if !l.mayBeFiled(part) {
				continue
			}
			if err := l.offerFiled(ctx, parent.ID.Child(s.ID, part.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// inOrderOfStart puts each gate after its wave.
func inOrderOfStart(nest *engine.Nest) []engine.Part {
	byWave := func(a, b engine.Part) int { return cmp.Compare(a.Wave, b.Wave) }
	return slices.SortedStableFunc(slices.Values(nest.Parts), byWave)
}

func (l *listing) mayBeFiled(part engine.Part) bool {
	wanted := l.filter.Status
	return part.HasRun() && (wanted == "" || wanted.Final() && wanted == part.Status)
}

// maxDescribed is how many parts of a step Summary gives their steps.
const maxDescribed = 20

// describeParts gives their steps to the newest parts that are under way and, if
// there are only a few, to all.
func (v *viewer) describeParts(ctx context.Context, view *Step, parent engine.RunID) error {
	if view.Progress == nil {
		return nil
	}
	progress := *view.Progress
	progress.Parts = slices.Clone(progress.Parts)
	view.Progress = &progress

	open, err := v.openChildren(ctx, parent)
	if err != nil {
		return err
	}
	for i := range progress.Parts {
		part := &progress.Parts[i]
		child := open[part.Run]
		if child == nil && len(progress.Parts) <= maxDescribed {
			child, err = v.filedChild(ctx, part)
		}
		if err != nil {
			return err
		}
		if child != nil {
			part.Steps = outline(child).Steps
			part.Reason = cmp.Or(part.Reason, child.Reason)
		}
	}
	return nil
}

// followCall gives its part to the call that a run is at, and so on down.
func (v *viewer) followCall(ctx context.Context, id engine.RunID, steps []Step) error {
	for _, s := range steps {
		if s.Kind != ruleset.KindCall || s.Progress == nil || engine.Status(s.Status).Final() {
			continue
		}
		child, err := v.reactor.findOpen(ctx, engine.Filter{ID: id.Child(s.ID, ruleset.ItemPart(0)), WithoutParts: true})
		if err != nil || child == nil || child.Status.Final() {
			return err
		}
		flow := outline(child)
		s.Progress.Parts = []Part{{Label: flow.Label, Status: string(engine.Running), Run: flow.ID, Wave: 1, Steps: flow.Steps}}
		return v.followCall(ctx, child.ID, flow.Steps)
	}
	return nil
}

func (v *viewer) openChildren(ctx context.Context, parent engine.RunID) (map[string]*engine.Run, error) {
	a, err := v.reactor.ask(ctx, question{Op: opRuns, Filter: engine.Filter{Parent: parent}, Limit: maxDescribed})
	byID := map[string]*engine.Run{}
	for _, child := range a.Runs {
		byID[child.ID.String()] = child
	}
	return byID, err
}

// filedChild returns nil unless history has the run as the part has it.
func (v *viewer) filedChild(ctx context.Context, part *Part) (*engine.Run, error) {
	if part.Run == "" {
		return nil, nil
	}
	id, err := parseID(part.Run)
	if err != nil {
		return nil, err
	}
	child, err := v.filed.Find(ctx, id)
	if errors.Is(err, ErrNoRun) || err == nil && string(child.Status) != part.Status {
		return nil, nil
	}
	return child, err
}
