package ruleset

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/verdict"
)

// variables are the config's vars.
type variables struct {
	plain  map[string]any
	masked func() any
}

func newVariables(plain map[string]any) variables {
	return variables{plain: plain, masked: sync.OnceValue(func() any { return mask.Value(plain) })}
}

// Withholding returns the rule for someone who chooses its event, and may not read masked
// values. An expression that reads a masked var, input or item, or has a credential written
// in it, is then unresolved. Otherwise its verdict would tell them whether a guess is right.
func (r *Rule) Withholding() *Rule {
	guarded := *r
	guarded.withholds = true
	return &guarded
}

func (v view) Withholds() bool { return v.Rule.withholds }

func (v view) Masked() expression.Scope {
	if v.masked {
		return nil
	}
	v.masked = true
	return v
}

func (v view) Tracer() func(plain, masked any) {
	if v.masked || !v.Traces {
		return nil
	}
	return func(plain, masked any) { v.Copies = v.Copies.With(mask.Between(plain, masked)) }
}

// withheldNames are those whose values the sender of an event may not have chosen.
var withheldNames = []string{"vars", "inputs", "item"}

// isWithheld reports whether a Withholding rule must not read these members of name.
func (v view) isWithheld(name string, members []string) bool {
	_, isGiven := v.Given[name]
	if !v.Rule.withholds || !isGiven && !slices.Contains(withheldNames, name) {
		return false
	}
	v.masked = false
	plain, _ := v.lookup(name, members) // an error comes again
	v.masked = true
	masked, _ := v.lookup(name, members)
	plainFields, isMapping := plain.(map[string]any)
	if !isMapping || members == nil {
		return !reflect.DeepEqual(plain, masked)
	}
	maskedFields, _ := masked.(map[string]any)
	return slices.ContainsFunc(members, func(key string) bool { return !reflect.DeepEqual(plainFields[key], maskedFields[key]) })
}

func (e *Event) maskedFields() map[string]any {
	e.maskOnce.Do(func() {
		e.masked = e.Fields()
		if copies := event.CopiesOf(e.Event); len(copies) > 0 || mask.MayHide(e.Data) {
			e.masked, _ = copies.Mask(e.masked).(map[string]any)
		}
	})
	return e.masked
}

// Hides returns all values that masking hides in the event.
func (e *Event) Hides() mask.Copies { return mask.Between(e.Fields(), e.maskedFields()) }

// Copies returns the masked values that may stand in Names under harmless names:
// those that a rule has put in the event, and a return that is a credential.
func (e *Event) Copies() mask.Copies {
	copies := event.CopiesOf(e.Event)
	if !verdict.IsReturnTag(e.Tag) || len(e.Data) == 0 || !mask.ReturnsSecret(e.pick(mask.ContextKeys())) {
		return copies
	}
	return copies.With(mask.Between(e.pick([]string{"return"})["return"], nil))
}

// maskedItems returns what for_each gives, as people may see it.
func (r *Rule) maskedItems(e *Event, items []any) []any {
	key := itemsKey{rule: r, isMasked: true}
	if masked, isKnown := e.cachedItems(key); isKnown {
		return masked
	}
	twin, _ := r.forEach.Eval(r.viewForEach(e).Masked()) // after an error, all the items count
	masked, _ := mask.Between(items, twin).Mask(items).([]any)
	e.cacheItems(key, masked)
	return masked
}

// A Key is a run's key as the engine keeps it. Runs with different keys must be kept
// apart even if people may see neither, so one that holds a masked value has both forms.
type Key string

// keySeparator follows the shown form.
const keySeparator = "\x00"

func newKey(plain, shown string) Key {
	if plain == shown && !strings.Contains(plain, keySeparator) {
		return Key(plain)
	}
	return Key(strings.ReplaceAll(shown, keySeparator, "") + keySeparator + plain)
}

// Shown returns the key for people.
func (k Key) Shown() string {
	shown, _, _ := strings.Cut(string(k), keySeparator)
	return shown
}

// Plain returns the key for expressions and sinks.
func (k Key) Plain() string {
	if _, plain, hasBoth := strings.Cut(string(k), keySeparator); hasBoth {
		return plain
	}
	return string(k)
}

// Copies returns the masked values that stand in the key.
func (k Key) Copies() mask.Copies {
	if k.Plain() == k.Shown() {
		return nil
	}
	return mask.Between(k.Plain(), k.Shown())
}
