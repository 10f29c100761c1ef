package ruletest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/value"
)

func (x *trial) compareRuns(runs []*engine.Run) {
	if !slices.EqualFunc(x.runs, runs, func(want wantRun, got *engine.Run) bool { return want.rule == got.Rule }) {
		x.fail(x.runsAt, "runs",
			list(x.runs, "\n", func(w wantRun) string {
				return describeRun(w.rule, w.Fields["key"].Text(), w.status(), "")
			}),
			list(runs, "\n", func(r *engine.Run) string { return describeRun(r.Rule, r.ShownKey(), string(r.Status), r.Reason) }))
		return
	}
	for i, run := range runs {
		want := x.runs[i]
		what := fmt.Sprintf("run %d (%s)", i+1, run.Rule)
		x.compareText(want.Fields["key"], what+", key", ruleset.Key(run.Key).Plain(), equal)
		if x.compareOutcome(want, what, run.Status, run.Reason) {
			x.compareSteps(want, x.sim.Run(run.ID), what) // a listing leaves out the parts
			x.compareValue(want.Fields["result"], what+", result", flowResult(run), equal)
		}
	}
}

// compareOutcome reports whether the status is right. If not, all else would only follow from that.
func (x *trial) compareOutcome(want wantRun, what string, status engine.Status, reason string) bool {
	if want.status() != string(status) {
		at := want.at
		if n := want.Fields["status"]; n.Present() {
			at = n.Pos()
		}
		x.fail(at, what+", status", want.status(), withReason(string(status), reason))
		return false
	}
	x.compareText(want.Fields["reason"], what+", reason", reason, strings.Contains)
	return true
}

func flowResult(run *engine.Run) any {
	i := run.StepIndex(ruleset.ResultStep)
	if i < 0 {
		return nil
	}
	result, _ := value.Decode(run.Steps[i].Result) // it is nil if the step has none
	return result
}

// compareParts compares the items or the gates of one of run's steps.
func (x *trial) compareParts(n yamlfile.Node, wanted []wantRun, run *engine.Run, step engine.Step, what string, parts []engine.Part) {
	if !n.Present() {
		return
	}
	if len(wanted) != len(parts) {
		describe := func(p engine.Part) string { return p.Label() + " " + withReason(string(p.Status), p.Reason()) }
		x.fail(n.Pos(), what, strconv.Itoa(len(wanted))+" of them", list(parts, "\n", describe))
		return
	}
	for i, part := range parts {
		want := wanted[i]
		what := what + ", " + part.Label()
		item, _ := value.Decode(part.Value) // it is nil if the part has none
		x.compareValue(want.Fields["item"], what+", item", item, equal)
		reason := part.Reason()
		if part.Status == engine.Skipped {
			reason = cmp.Or(reason, step.Nest.WhyNotStarted())
		}
		if !x.compareOutcome(want, what, part.Status, reason) {
			continue
		}
		x.compareValue(want.Fields["wave"], what+", wave", part.Wave, equal)
		child := &engine.Run{}
		if part.HasRun() {
			child = x.sim.Run(run.ID.Child(step.ID, part.Name))
		}
		x.compareSteps(want, child, what)
	}
}

func (x *trial) compareSteps(want wantRun, run *engine.Run, what string) {
	if !want.Fields["steps"].Present() {
		return
	}
	steps := slices.DeleteFunc(slices.Clone(run.Steps), func(s engine.Step) bool {
		return s.Status == engine.Skipped || s.Kind == ruleset.KindRender || s.Kind == ruleset.KindResult
	})
	is := func(w wantStep, s engine.Step) bool {
		return cmp.Or(w.Fields["id"].Text(), s.ID) == s.ID && cmp.Or(w.Fields["kind"].Text(), s.Kind) == s.Kind
	}
	if !slices.EqualFunc(want.steps, steps, is) {
		x.fail(want.Fields["steps"].Pos(), what+", steps",
			list(want.steps, ", ", func(w wantStep) string { return describeStep(w.Fields["id"].Text(), w.Fields["kind"].Text()) }),
			list(steps, ", ", func(s engine.Step) string { return describeStep(s.ID, s.Kind) }))
		return
	}
	for i, step := range steps {
		f := want.steps[i].Fields
		what := what + ", step " + step.ID + ", "
		if n := f["status"]; n.Present() && n.Text() != string(step.Status) {
			x.fail(n.Pos(), what+"status", n.Text(), withReason(string(step.Status), step.Error))
		}
		if n := f["attempts"]; n.Present() && n.Count() != step.Attempts {
			x.fail(n.Pos(), what+"attempts", n.Text(), strconv.Itoa(step.Attempts))
		}
		x.compareText(f["error"], what+"error", step.Error, strings.Contains)
		args := x.plainArgs(stepKey{run.ID, step.ID})
		x.compareValue(f["with"], what+"with", args, equal)
		x.compareValue(f["contains"], what+"contains", args, strings.Contains)
		nest := cmp.Or(step.Nest, &engine.Nest{})
		x.compareParts(f["parts"], want.steps[i].parts, run, step, what+"parts", nest.Items())
		x.compareParts(f["between"], want.steps[i].between, run, step, what+"between", nest.Gates())
	}
}

func (x *trial) plainArgs(key stepKey) any {
	text, _ := value.Encode(x.scrubber.Value(map[string]any(x.args[key]))) // what does not encode is then missing
	args, _ := value.Decode(text)
	return args
}

func equal(got, want string) bool { return got == want }

func (x *trial) compareText(want yamlfile.Node, what, got string, fits func(got, want string) bool) {
	if want.Present() && !fits(got, want.Text()) {
		x.fail(want.Pos(), what, strconv.Quote(want.Text()), strconv.Quote(got))
	}
}

// compareValue wants the keys that a mapping names, and all the items of a list.
// An empty mapping wants no keys, and null one that is null or absent.
func (x *trial) compareValue(want yamlfile.Node, what string, got any, fits func(got, want string) bool) {
	if !want.Present() {
		return
	}
	switch got := got.(type) {
	case map[string]any:
		if wanted, _ := want.Value().(map[string]any); len(wanted) > 0 {
			for key, n := range want.Pairs() {
				if v, has := got[key.Text()]; has || n.IsNull() {
					x.compareValue(n, what+"."+key.Text(), v, fits)
				} else {
					x.fail(key.Pos(), what+"."+key.Text(), show(n.Value()), "no such key in "+show(got))
				}
			}
			return
		}
	case []any:
		if items := want.OneOrMany(); want.IsList() && len(items) == len(got) {
			for i, n := range items {
				x.compareValue(n, fmt.Sprintf("%s[%d]", what, i), got[i], fits)
			}
			return
		}
	case string:
		if text, isText := want.Value().(string); isText && fits(got, text) {
			return
		}
	}
	if show(want.Value()) != show(got) {
		x.fail(want.Pos(), what, show(want.Value()), show(got))
	}
}

func show(v any) string {
	text, _ := value.Encode(v) // it is plain data
	return string(text)
}

func list[T any](items []T, between string, describe func(T) string) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, describe(item))
	}
	return cmp.Or(strings.Join(texts, between), "none")
}

func describeRun(rule, key, status, reason string) string {
	if key != "" {
		rule += " [" + key + "]"
	}
	return rule + " " + withReason(status, reason)
}

func describeStep(id, kind string) string {
	if id != "" && kind != "" {
		return id + " (" + kind + ")"
	}
	return cmp.Or(id, kind, "any step")
}

func withReason(status, reason string) string {
	if reason == "" {
		return status
	}
	return status + ": " + reason
}
