package backtest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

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
	before, after = cmp.Or(before, &outcome{}), cmp.Or(after, &outcome{})
	if before.status != after.status {
		note("status", before.describe(), after.describe())
	}
	if both {
		note("key", b.Scrubber.Text(before.key), b.Scrubber.Text(after.key))
		note("events", fmt.Sprint(before.events), fmt.Sprint(after.events))
	}
	// A run's own id is no difference.
	alike := func(x, y any) bool {
		return reflect.DeepEqual(x, y) || reflect.DeepEqual(y, value.Rewrite(x, func(leaf any) any {
			if text, ok := leaf.(string); ok {
				return strings.ReplaceAll(text, before.id.String(), after.id.String())
			}
			return leaf
		}))
	}
	twins := pairSteps(before.steps, after.steps, alike)
	for i, old := range before.steps {
		if !slices.Contains(twins, i) {
			note("step "+old.id, old.kind+" "+b.show("", map[string]any(old.args)), "")
		}
	}
	for j, s := range after.steps {
		if twins[j] < 0 {
			note("step "+s.id, "", s.kind+" "+b.show("", map[string]any(s.args)))
			continue
		}
		old := before.steps[twins[j]]
		keys := slices.AppendSeq(slices.Collect(maps.Keys(old.args)), maps.Keys(s.args))
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			if !alike(old.args[key], s.args[key]) { // even if masking then makes them look the same
				details = append(details, Detail{"step " + s.id + ", " + key, b.show(key, old.args[key]), b.show(key, s.args[key])})
			}
		}
	}
	if !slices.IsSorted(slices.DeleteFunc(twins, func(i int) bool { return i < 0 })) {
		details = append(details, Detail{"order of steps", before.order(), after.order()})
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

func (o *outcome) order() string {
	var ids []string
	for _, s := range o.steps {
		ids = append(ids, s.id)
	}
	return strings.Join(ids, ", ")
}

// show masks the value under a key, and writes it as JSON.
func (b *backtest) show(key string, v any) string {
	if v == nil {
		return ""
	}
	masked, _ := mask.Value(b.Scrubber.Value(map[string]any{key: v})).(map[string]any)
	text, _ := value.Trim(masked[key], maxShown) // without it, only display suffers
	return string(text)
}
