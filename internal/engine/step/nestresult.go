package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// concludeNest is the last call of a call, each or parallel step, once its child runs have ended.
func (x *execution) concludeNest(ctx context.Context) (sinks.Outcome, error) {
	nest := x.step.Nest
	if x.def.Each != nil {
		return x.eachOutcome(), eachError(nest)
	}
	collect := x.branchResults
	if x.def.Flow != nil {
		collect = x.flowResult
	}
	outcome, err := collect(ctx)
	if err != nil {
		return sinks.Outcome{}, err
	}
	for _, part := range nest.Parts {
		if part.Status == engine.Skipped {
			outcome.Held = part.Error
		}
	}
	return outcome, partsError(nest)
}

// An itemResult is one of the items in the result of an each.
type itemResult struct {
	Item   json.RawMessage `json:"item"`
	Status engine.Status   `json:"status"`
	Run    *string         `json:"run"`
	Error  *string         `json:"error"`
}

type eachResult struct {
	OK          bool         `json:"ok"`
	Items       []itemResult `json:"items"`
	MastersAway []string     `json:"masters_away,omitempty"`
}

func (x *execution) eachOutcome() sinks.Outcome {
	nest := x.step.Nest
	result := eachResult{OK: nest.Stopped == "", Items: []itemResult{}, MastersAway: nest.MastersAway}
	for _, part := range nest.Items() {
		if part.Value == nil {
			return sinks.Outcome{Result: engine.Unknown}
		}
		item := itemResult{Item: part.Value, Status: part.Status}
		if part.HasRun() {
			item.Run = new(x.run.ID.Child(x.step.ID, part.Name).String())
		}
		if part.HasFailed() {
			item.Status = engine.Failed
		}
		if part.Status != engine.Succeeded {
			item.Error = new(cmp.Or(part.Reason(), nest.WhyNotStarted()))
		}
		result.Items = append(result.Items, item)
	}
	return sinks.Outcome{Result: result}
}

// maxNamed is how many failed parts a step's error names.
const maxNamed = 3

// failuresOf names the parts that failed, each with its step and its cause.
func failuresOf(parts []engine.Part) (text string, count int) {
	var named []string
	for _, part := range parts {
		if !part.HasFailed() {
			continue
		}
		count++
		if count <= maxNamed {
			named = append(named, part.Label()+": "+part.Error)
		}
	}
	if count > maxNamed {
		named = append(named, fmt.Sprintf("and %d more", count-maxNamed))
	}
	return strings.Join(named, "; "), count
}

func partsError(nest *engine.Nest) error {
	if nest.IsCut {
		return errors.New(nest.Stopped)
	}
	if text, count := failuresOf(nest.Parts); count > 0 {
		return errors.New(text)
	}
	return nil
}

func eachError(nest *engine.Nest) error {
	if nest.Stopped == "" {
		return nil
	}
	items := nest.Items()
	text, failed := failuresOf(items)
	if gates, count := failuresOf(nest.Gates()); count > 0 {
		text = gates
	}
	if nest.IsCut {
		text = nest.Stopped
	}
	skipped := 0
	for _, part := range items {
		if part.Status == engine.Skipped {
			skipped++
		}
	}
	return fmt.Errorf("%s (of %d: %d succeeded, %d failed, %d skipped)", text, len(items), len(items)-failed-skipped, failed, skipped)
}

func (x *execution) flowResult(ctx context.Context) (sinks.Outcome, error) {
	results := x.step.Nest.Parts[0].Results
	if len(results) == 0 {
		return sinks.Outcome{}, nil
	}
	result, _, err := x.resultAt(ctx, &results[0])
	return sinks.Outcome{Result: result}, err
}

func (x *execution) branchResults(ctx context.Context) (sinks.Outcome, error) {
	branches := map[string]any{}
	outcome := sinks.Outcome{Result: branches}
	for i, branch := range x.def.Branches {
		steps := map[string]any{}
		branches[branch.Name] = steps
		for _, s := range x.step.Nest.Parts[i].Results {
			result, links, err := x.resultAt(ctx, &s, branch.Name, s.ID)
			if err != nil || s.Unresolved {
				return sinks.Outcome{Result: result}, err
			}
			steps[s.ID] = result
			outcome.Links = append(outcome.Links, links...)
		}
	}
	return outcome, nil
}

// resultAt returns the result of a child's step, and its links for when it stands at path in another.
func (x *execution) resultAt(ctx context.Context, s *engine.Step, path ...string) (any, []sinks.Link, error) {
	x.addCopies(s.Copies)
	if s.Unresolved {
		return engine.Unknown, nil, nil
	}
	loaded, err := LoadResult(ctx, x.env.Values, s)
	if err != nil || loaded.Result == nil {
		return nil, nil, err
	}
	links := slices.Clone(loaded.Links)
	for i := range links {
		links[i].Path = slices.Concat(path, links[i].Path)
	}
	result, err := value.DecodeOrdered(loaded.Result)
	return result, links, err
}
