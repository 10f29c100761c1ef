package expression

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/expr-lang/expr"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
)

// A Marker is a value that says what to do in place of a missing one.
type Marker struct{ name string }

// The markers, as in `?? omit` and `?? null`.
var (
	Omit = Marker{"omit"}
	Null = Marker{"null"}
)

var constants = map[string]any{"omit": Omit, "null": Null}

var ownFunctions = []string{"summary", "glob"}

var functions = []expr.Option{
	expr.Function(nameGet, func(args ...any) (any, error) { return get(args[0], args[1]), nil }),
	expr.Function(nameCondition, func(args ...any) (any, error) { return condition(args[0]) }, new(func(any) bool)),
	expr.Function(nameInZone, inZone, new(func(any, any) time.Time)),
	expr.Function(nameZonedStamp, func(args ...any) (any, error) { return zonedStamp(args[0]), nil }),
	expr.Function(nameTextKeys, func(args ...any) (any, error) { return textKeys(args[0]), nil }),
	expr.Function("fromJSON", fromJSON, new(func(string) any)),
	expr.Function("glob", matchGlob, new(func(any, string) bool)),
	expr.Function("summary", summary, new(func(any) string), new(func(any, any) string)),
	sortedBy("keys", func(k string, _ any) any { return k }),
	sortedBy("values", func(_ string, v any) any { return v }),
	sortedBy("toPairs", func(k string, v any) any { return []any{k, v} }),
}

// get returns nil for whatever is not there.
func get(from, key any) any {
	switch from := from.(type) {
	case nil:
		return nil
	case map[string]any:
		if k, ok := key.(string); ok || key == nil {
			return from[k]
		}
		return from[fmt.Sprint(key)] // a number as a key is stored as its text
	case []any:
		if i, ok := key.(int); ok && -len(from) <= i && i < len(from) {
			return from[(i+len(from))%len(from)]
		}
		return nil
	}
	if isCollection(from) {
		return get(plain(from), key)
	}
	return nil
}

func condition(v any) (bool, error) {
	b, ok := v.(bool)
	if !ok && v != nil {
		return false, fmt.Errorf("a condition must be true or false, not %s: compare it, as in x != nil", Describe(v))
	}
	return b, nil
}

// Describe names the type of event data.
func Describe(v any) string {
	switch v.(type) {
	case nil:
		return "nil"
	case bool:
		return "a boolean"
	case int, uint64, float64:
		return "a number"
	case []any:
		return "a list"
	case map[string]any, value.Map:
		return "a mapping"
	}
	return "text"
}

func matchGlob(args ...any) (any, error) {
	s, isText := args[0].(string)
	pattern, ok := args[1].(string)
	if !ok || !isText && args[0] != nil {
		return nil, fmt.Errorf("glob takes text and a pattern, not %s and %s", Describe(args[0]), Describe(args[1]))
	}
	return isText && glob.Match(pattern, s), nil
}

func summary(args ...any) (any, error) {
	var statuses []string
	if len(args) == 2 {
		list, ok := plain(args[1]).([]any)
		if !ok {
			list = args[1:]
		}
		for _, status := range list {
			statuses = append(statuses, fmt.Sprint(status))
		}
	}
	return verdict.Summary(plain(args[0]), statuses)
}

// fromJSON replaces the builtin, which makes every number a float, and so 12.0 of an id.
func fromJSON(args ...any) (any, error) {
	text, isText := args[0].(string)
	if !isText {
		return nil, fmt.Errorf("fromJSON takes text, not %s", Describe(args[0]))
	}
	return value.Decode([]byte(text))
}

// textKeys makes what fromPairs and groupBy give fit for JSON.
func textKeys(v any) any {
	return value.Rewrite(v, func(leaf any) any {
		if reflect.ValueOf(leaf).Kind() == reflect.Map {
			return plain(leaf)
		}
		return leaf
	})
}

// sortedBy replaces a builtin that lists a map in random order.
func sortedBy(name string, pick func(string, any) any) expr.Option {
	return expr.Function(name, func(args ...any) (any, error) {
		m, ok := args[0].(map[string]any)
		if !ok {
			m, ok = plain(args[0]).(map[string]any)
		}
		if !ok && args[0] != nil {
			return nil, fmt.Errorf("%s takes a mapping, not %s", name, Describe(args[0]))
		}
		list := make([]any, 0, len(m))
		for _, k := range slices.Sorted(maps.Keys(m)) {
			list = append(list, pick(k, m[k]))
		}
		return list, nil
	}, new(func(any) []any))
}

// plain turns the Go values that builtins return into event data.
func plain(v any) any {
	return value.Rewrite(v, func(leaf any) any {
		switch leaf := leaf.(type) {
		case nil, bool, int, uint64, float64, string, Marker, value.Lazy:
			return leaf
		case time.Time:
			return leaf.Format(time.RFC3339)
		case time.Duration:
			return leaf.String()
		}
		switch r := reflect.ValueOf(leaf); {
		case r.CanInt():
			return int(r.Int())
		case r.Kind() == reflect.Slice || r.Kind() == reflect.Array:
			list := make([]any, r.Len())
			for i := range list {
				list[i] = plain(r.Index(i).Interface())
			}
			return list
		case r.Kind() == reflect.Map:
			m := make(map[string]any, r.Len())
			for k, item := range r.Seq2() {
				m[fmt.Sprint(k.Interface())] = plain(item.Interface())
			}
			return m
		}
		return fmt.Sprint(leaf)
	})
}
