package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/reactor"
)

// A BulkRequest asks for one action on many runs. It has either IDs or a Filter.
type BulkRequest struct {
	IDs []string `json:"ids,omitzero"`
	// Filter is a map, so that a value that is empty or null can be told from none.
	Filter map[string]string `json:"filter,omitzero"`
	DryRun bool              `json:"dry_run,omitempty"`
	By     string            `json:"by"`
	Reason string            `json:"reason,omitempty"`
	// AsOf is that of a dry run. A run that has been retried since then is refused.
	AsOf time.Time `json:"as_of,omitzero"`
	reactor.RetryOptions
}

func changeRuns(w http.ResponseWriter, r request) error {
	action, err := control.ParseAction(r.PathValue("action"))
	if err != nil {
		return err
	}
	if r.URL.RawQuery != "" { // to pass over dry_run or a filter there would change too much
		return invalid(fmt.Errorf("this route takes all in its body, and nothing after the ? of its URL: %.200q", r.URL.RawQuery))
	}
	var body BulkRequest
	if err := decode(w, r, &body); err != nil {
		return err
	}
	action, err = action.Because(body.Reason).AsOf(body.AsOf).With(body.RetryOptions)
	if err != nil {
		return err
	}
	change, err := body.carryOut(r.Context(), r.caller.Named(body.By), action)
	if err != nil {
		return err
	}
	reply(w, http.StatusOK, change)
	return nil
}

func (b BulkRequest) carryOut(ctx context.Context, caller *control.Caller, action control.Action) (control.BulkChange, error) {
	filter, err := ParseRunFilter(b.Filter)
	switch {
	case err != nil:
		return control.BulkChange{}, invalid(err)
	case b.IDs != nil && b.Filter != nil:
		return control.BulkChange{}, invalid(errors.New("give ids or a filter, not both"))
	case b.IDs != nil && b.DryRun:
		return caller.PreviewRuns(ctx, b.IDs, action)
	case b.IDs != nil:
		return caller.ChangeRuns(ctx, b.IDs, action)
	case b.DryRun:
		return caller.PickRuns(ctx, filter, action)
	default:
		return caller.ChangePicked(ctx, filter, action)
	}
}

var runFilterNames = []string{"rule", "minion", "key", "since", "until"}

// ParseRunFilter refuses whatever would make a filter pick more than was meant.
func ParseRunFilter(given map[string]string) (control.RunFilter, error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(runFilterNames, name) {
			return control.RunFilter{}, fmt.Errorf("unknown filter %q: %s", name, suggest.Instead(name, runFilterNames))
		}
		if strings.TrimSpace(given[name]) == "" {
			return control.RunFilter{}, fmt.Errorf("the filter %s is empty: give it a value, or leave it out", name)
		}
	}
	since, sinceErr := boundIn(given, "since")
	until, untilErr := boundIn(given, "until")
	filter := control.RunFilter{Rule: given["rule"], Minion: given["minion"], Key: given["key"], Since: since, Until: until}
	return filter, cmp.Or(sinceErr, untilErr)
}

func boundIn(given map[string]string, name string) (time.Time, error) {
	text, isGiven := given[name]
	if !isGiven {
		return time.Time{}, nil
	}
	t, err := ParseSince(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("the filter %s: %w", name, err)
	}
	if t.IsZero() {
		return time.Time{}, fmt.Errorf("the filter %s is %q, which stands for no time", name, text)
	}
	return t, nil
}

// ChangeRuns retries, dismisses or cancels many runs.
func (c *Client) ChangeRuns(ctx context.Context, action string, request BulkRequest) (control.BulkChange, error) {
	return one[control.BulkChange](ctx, c, http.MethodPost, "/runs/"+action, request)
}
