package expression

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
)

// Limits on the lazy values of one evaluation, in bytes of JSON.
const (
	maxHeld = 32 << 20
	maxRead = 4 << 30
)

var (
	errHoldsTooMuch = errors.New("it needs more than the limit of 32 MiB of returns at once: take only the parts that you need, or use summary()")
	errReadsTooMuch = errors.New("it reads more than the limit of 4 GiB of returns")
)

// A loader loads the lazy values of one evaluation, within the limits. What one
// turn of a loop loads is let go at its end, so a loop can look through a fleet.
//
// After an error it gives nil for everything, and the evaluation's result is void.
type loader struct {
	held  map[value.Lazy]loaded
	order []value.Lazy // the keys of held, oldest first
	// spare has what the latest turn let go, since the next may want it again.
	spare map[value.Lazy]loaded

	heldBytes int
	readBytes int64
	err       error
}

type loaded struct {
	value any
	size  int
}

// A turn is what a loader held when a turn of a loop began.
type turn struct{ count, bytes int }

func (l *loader) functions() map[string]any {
	return map[string]any{
		nameLoad:           l.load,
		nameLoadEntries:    l.loadEntries,
		nameLoadItems:      l.loadItems,
		nameLoadAll:        l.loadAll,
		nameLoadForSummary: l.loadForSummary,
		nameBeginTurn:      l.beginTurn,
		nameEndTurn:        l.endTurn,
	}
}

// load returns v, or its value if it is lazy.
func (l *loader) load(v any) any {
	lazy, isLazy := v.(value.Lazy)
	if !isLazy {
		return v
	}
	if known, isHeld := l.held[lazy]; isHeld {
		return known.value
	}
	if l.err == nil {
		l.err = l.hold(lazy)
	}
	return l.held[lazy].value
}

func (l *loader) hold(lazy value.Lazy) error {
	item, isSpare := l.spare[lazy]
	if !isSpare {
		var err error
		item.value, item.size, err = lazy.Load()
		if err != nil {
			return err
		}
		l.readBytes += int64(item.size)
	}
	l.heldBytes += item.size
	switch {
	case l.heldBytes > maxHeld:
		return errHoldsTooMuch
	case l.readBytes > maxRead:
		return errReadsTooMuch
	}
	if l.held == nil {
		l.held = map[value.Lazy]loaded{}
	}
	l.held[lazy] = item
	l.order = append(l.order, lazy)
	return nil
}

// loadEntries loads the values of a mapping, but not what lies deeper.
func (l *loader) loadEntries(v any) any {
	entries, isMapping := v.(map[string]any)
	if !isMapping {
		return v // the entries of what fromPairs or groupBy makes come from lists, so none is lazy
	}
	entries = maps.Clone(entries)
	for key, entry := range entries {
		entries[key] = l.load(entry)
	}
	return entries
}

// loadItems loads all that is in a list. Of a mapping, the operator in needs only the keys.
func (l *loader) loadItems(v any) any {
	if _, isList := v.([]any); isList {
		return l.loadAll(v)
	}
	return v
}

func (l *loader) loadAll(v any) any {
	if !holdsLazy(v) {
		return v
	}
	return value.Rewrite(plain(v), l.load)
}

func (l *loader) loadForSummary(v any) any {
	if verdict.IsOutcome(v) {
		return v
	}
	return l.loadAll(v)
}

func (l *loader) beginTurn() any { return turn{count: len(l.order), bytes: l.heldBytes} }

// endTurn lets go of what a turn has loaded. Only its result still counts as held.
func (l *loader) endTurn(begun, result any) any {
	start, _ := begun.(turn)
	if len(l.order) > start.count {
		l.spare = map[value.Lazy]loaded{}
		for _, lazy := range l.order[start.count:] {
			l.spare[lazy] = l.held[lazy]
			delete(l.held, lazy)
		}
		l.order = l.order[:start.count]
	}
	if grown := l.heldBytes - start.bytes; grown > 0 {
		l.heldBytes = start.bytes + min(grown, sizeOf(result))
	}
	return result
}

func holdsLazy(v any) bool {
	switch v := v.(type) {
	case value.Lazy:
		return true
	case []any:
		return slices.ContainsFunc(v, holdsLazy)
	case map[string]any:
		for _, entry := range v {
			if holdsLazy(entry) {
				return true
			}
		}
		return false
	}
	return isCollection(v) && holdsLazy(plain(v))
}

// isCollection reports whether v is a list or a mapping of any Go type, as builtins make.
func isCollection(v any) bool {
	kind := reflect.ValueOf(v).Kind()
	return kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map
}

// sizeOf returns about how many bytes v takes as JSON.
func sizeOf(v any) int {
	const ofPunctuation = 4
	size := ofPunctuation
	switch v := v.(type) {
	case string:
		size += len(v)
	case []any:
		for _, item := range v {
			size += sizeOf(item)
		}
	case map[string]any:
		for key, entry := range v {
			size += len(key) + ofPunctuation + sizeOf(entry)
		}
	default:
		if isCollection(v) {
			return sizeOf(plain(v))
		}
	}
	return size
}
