package step

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/retry"
)

// maxInline is the size from which a result or a state is stored apart from its run.
const maxInline = 4 << 10

// linkSize is about what one link takes in a record.
const linkSize = 64

// Values stores large results and states.
type Values interface {
	Put(ctx context.Context, data []byte) (*engine.ValueRef, error)
	// Get fails with engine.ErrValueGone once retention has dropped the value.
	Get(ctx context.Context, ref *engine.ValueRef) ([]byte, error)
}

// storeLarge moves a large result or state out of the report.
func (x *execution) storeLarge(ctx context.Context) error {
	if x.env.Values == nil {
		return nil
	}
	if x.report.Park != nil {
		return x.storeState(ctx)
	}
	return x.storeResult(ctx)
}

// storeResult stores a line with the links, and then the result.
func (x *execution) storeResult(ctx context.Context) error {
	r := x.report
	if len(r.Result)+len(r.Links)*linkSize <= maxInline || x.step.Kind == ruleset.KindWait {
		return nil
	}
	links, err := json.Marshal(r.Links)
	if err != nil {
		return err
	}
	r.ResultRef, err = x.put(ctx, slices.Concat(links, []byte{'\n'}, r.Result))
	if err != nil {
		return err
	}
	for _, link := range r.Links {
		r.Linked = append(r.Linked, link.Seq)
	}
	r.Result = nil
	r.Links = nil
	return nil
}

func (x *execution) storeState(ctx context.Context) error {
	park := *x.report.Park
	if len(park.State) <= maxInline {
		return nil
	}
	ref := x.step.Attempt.StateRef
	if ref == nil || !bytes.Equal(park.State, x.state) {
		var err error
		ref, err = x.put(ctx, park.State)
		if err != nil {
			return err
		}
	}
	park.State = nil
	x.report.Park = &park
	x.report.StateRef = ref
	return nil
}

// untilStored outlasts a full disk or an election. Giving up would repeat a call
// that has already acted.
var untilStored = retry.Policy{Pause: 100 * time.Millisecond, MaxPause: time.Second}

func (x *execution) put(ctx context.Context, data []byte) (ref *engine.ValueRef, err error) {
	always := func(error) bool { return true }
	err = untilStored.Do(ctx, always, func() error {
		ref, err = x.env.Values.Put(ctx, data)
		return err
	})
	return ref, err
}

func (x *execution) loadState(ctx context.Context) error {
	a := x.step.Attempt
	if a.StateRef == nil {
		x.state = a.State
		return nil
	}
	state, err := x.env.Values.Get(ctx, a.StateRef)
	if err != nil {
		return storeError(fmt.Errorf("read the step's state: %w", err))
	}
	x.state = state
	return nil
}

// LoadResult returns the step with its Result and Links, wherever they are stored.
func LoadResult(ctx context.Context, values Values, s *engine.Step) (*engine.Step, error) {
	if s.ResultRef == nil {
		return s, nil
	}
	data, err := values.Get(ctx, s.ResultRef)
	if err != nil {
		return nil, storeError(fmt.Errorf("read the result of step %s: %w", s.ID, err))
	}
	links, result, _ := bytes.Cut(data, []byte{'\n'})
	loaded := *s
	if len(result) > 0 {
		loaded.Result = result
	}
	if err := json.Unmarshal(links, &loaded.Links); err != nil {
		return nil, fmt.Errorf("read the result of step %s: %w", s.ID, err)
	}
	return &loaded, nil
}
