package ruleset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/sinks"
)

// anyType is the Type of a key that takes every value.
const anyType sinks.Type = 0

// allows reports whether key takes a value of one of types.
func allows(key sinks.Key, types sinks.Type) bool {
	return key.Type == anyType || key.Type&types != 0
}

// takesScalarAsText reports whether even 1 and true are text to key.
func takesScalarAsText(key sinks.Key) bool {
	takesText := key.Type&sinks.String != 0
	takesOtherScalars := key.Type&(sinks.Int|sinks.Bool) != 0
	return takesText && !takesOtherScalars
}

// conform checks a filled-in value against its key's type, converting where no meaning is lost.
func conform(key sinks.Key, v any) (any, error) {
	if text, isText := v.(sinks.Text); isText {
		return conformText(key, text)
	}
	if allows(key, typeOf(v)) {
		return v, nil
	}
	if canBecomeText(key, v) {
		return conformText(key, sinks.Text{{Text: expression.AsText(v), Filled: true}})
	}
	return nil, fmt.Errorf("want %s, not %s", describeType(key.Type), expression.Describe(v))
}

// typeOf returns the type of a value that is not text. What has none of its
// own, such as nil or a fraction, fits only a key of anyType.
func typeOf(v any) sinks.Type {
	switch v.(type) {
	case bool:
		return sinks.Bool
	case int:
		return sinks.Int
	case []any:
		return sinks.List
	case map[string]any:
		return sinks.Map
	}
	return anyType
}

// canBecomeText reports whether v may be written out for key. A list or a mapping
// becomes JSON only for a key that takes nothing but text.
func canBecomeText(key sinks.Key, v any) bool {
	switch v.(type) {
	case nil:
		return false
	case []any, map[string]any:
		return key.Type == sinks.String
	}
	return true
}

func conformText(key sinks.Key, text sinks.Text) (any, error) {
	s := text.String()
	switch {
	case key.OneOf != nil && !slices.Contains(key.OneOf, s):
		return nil, fmt.Errorf("unknown value %q: %s", s, suggest.Instead(s, key.OneOf))
	case allows(key, sinks.String|sinks.StepID):
		return text, nil
	case allows(key, sinks.Duration):
		_, err := duration.Parse(s)
		return text, err
	case allows(key, sinks.Int):
		if n, err := strconv.Atoi(s); err == nil {
			return n, nil
		}
	}
	return nil, fmt.Errorf("want %s, not %q", describeType(key.Type), s)
}

var typeNames = []struct {
	of   sinks.Type
	name string
}{
	{sinks.String, "text"},
	{sinks.Bool, "true or false"},
	{sinks.Int, "a whole number"},
	{sinks.Duration, "a duration"},
	{sinks.List, "a list"},
	{sinks.Map, "a mapping"},
	{sinks.StepID, "a step's id"},
}

func describeType(types sinks.Type) string {
	var words []string
	for _, t := range typeNames {
		if types&t.of != 0 {
			words = append(words, t.name)
		}
	}
	return strings.Join(words, " or ")
}
