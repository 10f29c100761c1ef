package step

import (
	"context"
	"errors"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/value"
)

// Result returns a step's result with its links filled in.
func Result(ctx context.Context, events Events, s *engine.Step) (any, error) {
	if s.Result == nil {
		return nil, nil
	}
	result, err := value.Decode(s.Result)
	if err != nil {
		return nil, err
	}
	for _, link := range s.Links {
		linked, err := events.Get(ctx, link.Seq)
		if errors.Is(err, event.ErrGone) {
			continue
		}
		if err != nil {
			return nil, storeError(err)
		}
		if len(link.Path) == 0 { // the result of a wait is its whole event
			return linked.Names(), nil
		}
		put(result, link.Path, linked.Fields()[link.Field])
	}
	return result, nil
}

// put sets the value at path, if the mapping that should hold it exists.
func put(root any, path []string, v any) {
	last := len(path) - 1
	parent, _ := root.(map[string]any)
	for _, key := range path[:last] {
		parent, _ = parent[key].(map[string]any)
	}
	if parent != nil {
		parent[path[last]] = v
	}
}
