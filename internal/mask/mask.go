// Package mask hides credentials from what people see.
//
// Value and Text go by names and shapes, such as a key called password, and are
// for display only. Copies follow such a value to where a rule has put it. A Scrubber
// goes by the known values of configured secrets, and is applied before anything is stored.
package mask

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/natron/natron/internal/value"
)

// Hidden stands in for a masked value.
const Hidden = "********"

// Value returns a copy of event data in which credentials are Hidden, and every
// other string has been through Text. Booleans and nulls hide nothing, so they stay.
func Value(v any) any {
	switch v := v.(type) {
	case string:
		return maskString(v)
	case []any:
		return maskList(v)
	case map[string]any:
		return maskUnordered(v)
	case value.Map:
		return maskOrdered(v)
	case value.Lazy:
		return value.Filter(v, Value)
	}
	return v
}

// maskString keeps JSON that stands inside a string valid.
func maskString(s string) string {
	if !textHints.in(s) && !callHints.in(s) {
		return s
	}
	trimmed := strings.TrimSpace(s)
	if !strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "[") {
		return Text(s)
	}
	decoded, err := value.DecodeOrdered([]byte(s))
	if err != nil {
		return Text(s)
	}
	masked := Value(decoded)
	if reflect.DeepEqual(masked, decoded) {
		return s
	}
	text, _ := value.Encode(masked) // it came from JSON
	return string(text)
}

// maskList also reads the list as the words of a command, and its items as pairs.
func maskList(list []any) []any {
	masked := make([]any, len(list))
	c := command{callsSalt: true}
	for i, item := range list {
		if isSecretPair(item) {
			pair, _ := item.([]any)
			masked[i] = []any{pair[0], hide(pair[1])}
			continue
		}
		masked[i] = c.maskItem(item)
	}
	return masked
}

// isSecretPair reports whether item is like ["Authorization", "…"].
func isSecretPair(item any) bool {
	pair, _ := item.([]any)
	return len(pair) == 2 && namesCredential(pair[0])
}

func maskOrdered(m value.Map) value.Map {
	around := surroundingsOf(m.Get)
	masked := make(value.Map, len(m))
	for i, p := range m {
		masked[i] = value.Pair{Key: maskKey(p.Key), Value: around.maskEntry(p.Key, p.Value)}
	}
	return masked
}

func maskUnordered(m map[string]any) map[string]any {
	around := surroundingsOf(getterOf(m))
	masked := make(map[string]any, len(m))
	changed := map[string]string{}
	for key, v := range m {
		if shown := maskKey(key); shown != key {
			changed[key] = shown
			continue
		}
		masked[key] = around.maskEntry(key, v)
	}
	for _, key := range slices.Sorted(maps.Keys(changed)) { // two may now be alike, and the same one must win
		masked[changed[key]] = around.maskEntry(key, m[key])
	}
	return masked
}

// stateSeparator joins the module, id, name and function in the key of a state's result.
const stateSeparator = "_|-"

// maskKey is for keys that hold a command or a URL, as those of states do.
func maskKey(key string) string {
	if !textHints.in(key) {
		return key
	}
	parts := strings.Split(key, stateSeparator)
	for i, part := range parts {
		parts[i] = Text(part)
	}
	return strings.Join(parts, stateSeparator)
}

// A getter reads a mapping of either kind.
type getter func(key string) (v any, isPresent bool)

func getterOf(mapping any) getter {
	if ordered, isOrdered := mapping.(value.Map); isOrdered {
		return ordered.Get
	}
	unordered, _ := mapping.(map[string]any)
	return func(key string) (any, bool) {
		v, isPresent := unordered[key]
		return v, isPresent
	}
}

// The keys of a mapping such as {"name": "DB_PASSWORD", "value": "…"}.
var (
	nameKeys  = []string{"name", "Name", "key", "Key", "ParameterKey", "variable", "header"}
	valueKeys = []string{"value", "Value", "values", "val", "ParameterValue"}
)

// ContextKeys are the keys that decide how others of their mapping are masked.
// Whoever masks a part of a mapping must keep them in it.
func ContextKeys() []string { return slices.Concat(nameKeys, functionKeys, argumentKeys) }

// surroundings are what some entries of a mapping say of the others.
type surroundings struct {
	isSecretPair bool
	call         saltCall
}

func surroundingsOf(get getter) surroundings {
	holdsSecretName := func(key string) bool {
		name, _ := get(key)
		return namesCredential(name)
	}
	return surroundings{isSecretPair: slices.ContainsFunc(nameKeys, holdsSecretName), call: saltCallIn(get)}
}

func (s surroundings) maskEntry(key string, v any) any {
	switch {
	case isRecord(key, v):
		return Value(v)
	case holdsCredential(key, v):
		return hide(v)
	case s.isSecretPair && slices.Contains(valueKeys, key):
		return hide(v)
	case s.call.function != nil && slices.Contains(argumentKeys, key):
		return maskArguments(s.call.function, v)
	case key == "return" && s.call.returnsSecret():
		return hide(v)
	}
	return Value(v)
}

// holdsCredential is IsSensitive, but trusts a name such as secret_type with one value only.
func holdsCredential(key string, v any) bool {
	switch v := v.(type) {
	case string:
		return IsSensitive(key) && !isWorkingFolder(key, v)
	case []any, map[string]any, value.Map, value.Lazy:
		return speaksOfCredential(key)
	}
	return IsSensitive(key)
}

// isRecord tells a key that names a state or a minion ("token-server01") from
// one that names a credential. Hiding those would hide why a job failed.
func isRecord(key string, v any) bool {
	if strings.Contains(key, stateSeparator) {
		return true
	}
	switch v.(type) {
	case map[string]any, value.Map:
		get := getterOf(v)
		_, hasStatus := get("status")
		_, hasJID := get("jid")
		return hasStatus && hasJID
	}
	return false
}

// hide returns v with all its text and numbers Hidden.
func hide(v any) any {
	return value.Rewrite(v, func(leaf any) any {
		switch leaf.(type) {
		case nil, bool:
			return leaf
		}
		return Hidden
	})
}

// JSON is Value for JSON text. Key order is kept.
func JSON(text json.RawMessage) json.RawMessage {
	if !MayHide(text) {
		return text
	}
	return rewriteJSON(text, Value)
}

// MayHide reports, at little cost, whether JSON could hide anything in text.
func MayHide(text json.RawMessage) bool {
	s := string(text)
	return textHints.in(s) || callHints.in(s) || strings.Contains(s, `\u`) || strings.Contains(s, `\/`)
}

func rewriteJSON(text json.RawMessage, rewrite func(any) any) json.RawMessage {
	v, err := value.DecodeOrdered(text)
	if err == nil {
		text, err = value.Encode(rewrite(v))
	}
	if err != nil {
		return json.RawMessage(`"` + Hidden + `"`)
	}
	return text
}
