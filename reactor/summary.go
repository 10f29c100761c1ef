package reactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/step"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
)

// Bounds on what Summary reads for one step.
const (
	maxDetailed     = 2000      // minions
	maxPreviewBytes = 2 << 20   // of the returns whose start is a minion's detail
	maxResultBytes  = 256 << 10 // of the returns in a job's result
)

// Summary returns the run for a person to read. Its steps have Minions. The result
// of a job with large returns says which events hold them, and Events have no Data.
// An each has no result, since its parts say the same.
func (o Outline) Summary(ctx context.Context) (Run, error) {
	run := o.Run
	run.Steps = slices.Clone(run.Steps)
	for i, s := range shownSteps(o.record) {
		if err := o.viewer.summarize(ctx, &run.Steps[i], s); err != nil {
			return Run{}, err
		}
		if err := o.viewer.describeParts(ctx, &run.Steps[i], o.record.ID); err != nil {
			return Run{}, err
		}
	}
	return run, nil
}

func (v *viewer) summarize(ctx context.Context, view *Step, s *engine.Step) error {
	if s.Kind == ruleset.KindEach && s.Nest != nil && !s.Nest.PartsLost {
		return nil
	}
	result, err := v.result(ctx, s)
	if err != nil {
		return err
	}
	verdicts := verdictsIn(result)
	if len(verdicts) > 0 || s.Nest != nil {
		result, err = withoutLargeReturns(result)
		if err != nil {
			return err
		}
	}
	view.Result, err = value.Encode(s.Copies.Mask(result))
	if err != nil {
		return err
	}
	if err := v.addLateReturns(ctx, verdicts, view); err != nil {
		return err
	}
	view.Minions, err = listMinions(verdicts, s.Copies)
	return err
}

// verdictsByMinion holds verdicts as rules see them.
type verdictsByMinion map[string]map[string]any

func verdictsIn(result any) verdictsByMinion {
	fields, _ := result.(map[string]any)
	minions, _ := fields["minions"].(map[string]any)
	verdicts := verdictsByMinion{}
	for minion, entry := range minions {
		if v, isMapping := entry.(map[string]any); isMapping {
			verdicts[minion] = v
		}
	}
	return verdicts
}

// withoutLargeReturns returns a copy of result with all of its lazy values loaded
// or, if they are too large together, with a note in place of each.
func withoutLargeReturns(result any) (any, error) {
	var err error
	room := maxResultBytes
	loaded := value.Rewrite(result, func(leaf any) any {
		if lazy, isLazy := leaf.(value.Lazy); isLazy && err == nil && room >= 0 {
			const ofReading = 256 // so that the count is bounded too
			var size int
			leaf, size, err = lazy.Load()
			room -= size + ofReading
		}
		return leaf
	})
	if err != nil || room >= 0 {
		return loaded, err
	}
	return value.Rewrite(result, func(leaf any) any {
		if _, isLazy := leaf.(value.Lazy); isLazy {
			return fmt.Sprint(leaf)
		}
		return leaf
	}), nil
}

// addLateReturns goes by the returns among its events, for a step that has no verdicts
// or did not wait for them.
func (v *viewer) addLateReturns(ctx context.Context, verdicts verdictsByMinion, view *Step) error {
	hasNone := len(verdicts) == 0
	for _, event := range view.Events {
		minion := cmp.Or(event.Minion, event.Master, "master")
		known := verdicts[minion]
		isWanted := hasNone || known["status"] == string(verdict.Running)
		if !isWanted || !verdict.IsReturnTag(event.Tag) {
			continue
		}
		late, err := step.Verdict(ctx, v.events, event.Seq)
		if errors.Is(err, bus.ErrGone) {
			continue
		}
		if err != nil {
			return err
		}
		if v.answersProbe(ctx, event.Seq, value.Field(view.With, "fun")) {
			continue
		}
		if hasNone || late["jid"] == known["jid"] {
			verdicts[minion] = late
		}
	}
	return nil
}

// answersProbe reports whether a return only tells if the minion is at work on the step's function.
func (v *viewer) answersProbe(ctx context.Context, seq uint64, fun string) bool {
	stored, err := v.events.Stored(ctx, seq)
	if err != nil {
		return false
	}
	judged, err := stored.Judged()
	return err == nil && (judged.Search != nil || judged.Fun == verdict.FindJob && fun != verdict.FindJob)
}

// listMinions lists the worst first.
func listMinions(verdicts verdictsByMinion, copies mask.Copies) ([]Minion, error) {
	var lines []Minion
	d := detailer{room: maxPreviewBytes, copies: copies}
	minions := slices.Sorted(maps.Keys(verdicts))
	for _, status := range verdict.Statuses {
		for _, minion := range minions {
			if verdicts[minion]["status"] == string(status) {
				lines = append(lines, Minion{ID: mask.Text(minion), Status: string(status)})
				if err := d.describe(&lines[len(lines)-1], verdicts[minion]); err != nil {
					return nil, err
				}
			}
		}
	}
	return lines, nil
}

// A detailer gives minions their Detail, until it has reached a bound.
type detailer struct {
	described int
	room      int // bytes of returns that it may still read
	copies    mask.Copies
}

func (d *detailer) describe(line *Minion, fields map[string]any) error {
	d.described++
	if d.described > maxDetailed {
		return nil
	}
	if verdict.Status(line.Status) == verdict.OK {
		return d.describeOK(line, fields)
	}
	judgement, err := verdict.OfValue(fields)
	line.Detail = d.copies.Text(cmp.Or(judgement.Why(), judgement.ChangedNames))
	return err
}

func (d *detailer) describeOK(line *Minion, fields map[string]any) error {
	if seconds, _ := fields["duration"].(float64); seconds > 0 {
		line.Detail = "no changes"
		return nil
	}
	returned := fields["return"]
	if lazy, isLazy := returned.(value.Lazy); isLazy {
		if d.room < 0 {
			return nil
		}
		loaded, size, err := lazy.Load()
		if err != nil {
			return err
		}
		returned = loaded
		d.room -= size
	}
	line.Detail = verdict.Preview(d.copies.Mask(returned))
	return nil
}
