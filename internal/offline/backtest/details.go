package backtest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
)

// maxShown bounds one value in a Detail.
const maxShown = 2 << 10

// details lists what differs between two runs, of which one may be nil.
func (b *backtest) details(before, after *outcome) (details []Detail) {
	note := func(what, before, after string) {
		if before != after {
			details = append(details, Detail{what, before, after})
		}
	}
	both := before.acts() && after.acts()
	before = cmp.Or(before, &outcome{})
	after = cmp.Or(after, &outcome{})
	if before.status != after.status {
		note("status", before.describe(), after.describe())
	}
	if both {
		note("key", b.Scrubber.Text(before.key), b.Scrubber.Text(after.key))
		note("events", fmt.Sprint(before.events), fmt.Sprint(after.events))
	}
	details = append(details, b.stepDetails(before.steps, after.steps, sameBut(before.id, after.id))...)
	return append(details, b.partDetails(before, after)...)
}

// sameBut returns a test for equal values, to which a run's own id is no difference.
func sameBut(before, after engine.RunID) func(x, y any) bool {
	rename := func(leaf any) any {
		if text, ok := leaf.(string); ok {
			return strings.ReplaceAll(text, before.String(), after.String())
		}
		return leaf
	}
	return func(x, y any) bool {
		return reflect.DeepEqual(x, y) || reflect.DeepEqual(y, value.Rewrite(x, rename))
	}
}

func (b *backtest) stepDetails(before, after []step, alike func(x, y any) bool) (details []Detail) {
	twins := pairSteps(before, after, alike)
	for i, old := range before {
		if !slices.Contains(twins, i) {
			details = append(details, Detail{What: "step " + old.id, Before: b.showStep(old)})
		}
	}
	for j, s := range after {
		if twins[j] < 0 {
			details = append(details, Detail{What: "step " + s.id, After: b.showStep(s)})
			continue
		}
		old := before[twins[j]]
		keys := slices.AppendSeq(slices.Collect(maps.Keys(old.args)), maps.Keys(s.args))
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			if !alike(old.args[key], s.args[key]) { // even if masking then makes them look the same
				details = append(details, Detail{"step " + s.id + ", " + key, b.show(key, old.args[key]), b.show(key, s.args[key])})
			}
		}
	}
	if !slices.IsSorted(slices.DeleteFunc(twins, func(i int) bool { return i < 0 })) {
		details = append(details, Detail{"order of steps", order(before), order(after)})
	}
	return details
}

// pairSteps gives, for each step of after, the index of the same step in before,
// or -1. Default ids shift when a step is put in, so what a step does counts first.
func pairSteps(before, after []step, alike func(x, y any) bool) []int {
	twins := slices.Repeat([]int{-1}, len(after))
	for _, same := range []func(x, y step) bool{
		func(x, y step) bool { return alike(map[string]any(x.args), map[string]any(y.args)) },
		func(x, y step) bool { return x.id == y.id },
	} {
		for j, y := range after {
			for i, x := range before {
				if twins[j] < 0 && !slices.Contains(twins, i) && x.kind == y.kind && same(x, y) {
					twins[j] = i
				}
			}
		}
	}
	return twins
}

func (o *outcome) describe() string { return strings.TrimSuffix(o.status+": "+o.why, ": ") }

func order(steps []step) string {
	var ids []string
	for _, s := range steps {
		ids = append(ids, s.id)
	}
	return strings.Join(ids, ", ")
}

func (b *backtest) showStep(s step) string { return s.kind + " " + b.show("", map[string]any(s.args)) }

// show masks the value under a key, and writes it as JSON.
func (b *backtest) show(key string, v any) string {
	if v == nil {
		return ""
	}
	masked, _ := mask.Value(b.Scrubber.Value(map[string]any{key: v})).(map[string]any)
	text, _ := value.Trim(masked[key], maxShown) // without it, only display suffers
	return string(text)
}
