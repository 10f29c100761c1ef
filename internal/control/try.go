package control

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/internal/value"
)

// A Trial is the plan for a pasted event.
type Trial struct {
	plan.Plan
	// IsStored says that the event is an unchanged copy of a stored one, and the plan that one's.
	IsStored bool
}

// CopyOf returns a masked event as text for Try. It holds all that a rule can read.
func CopyOf(e event.Event) (json.RawMessage, error) {
	data, err := value.DecodeOrdered(e.Data) // so that how it was written makes no difference
	if err != nil {
		return nil, err
	}
	return value.Encode(struct {
		Seq      uint64       `json:"seq"`
		ID       string       `json:"id"`
		Tag      string       `json:"tag"`
		Time     time.Time    `json:"time"`
		Source   event.Source `json:"source"`
		Minion   string       `json:"minion"`
		Cause    *event.Cause `json:"cause,omitempty"`
		Reserved bool         `json:"reserved,omitempty"`
		Data     any          `json:"data"`
	}{
		Seq:      e.Seq,
		ID:       e.ID,
		Tag:      e.Tag,
		Time:     e.Time.UTC(),
		Source:   e.Source,
		Minion:   e.Minion,
		Cause:    e.Cause,
		Reserved: e.Reserved && e.Source == event.SourceNatron, // for others, it follows from the tag
		Data:     data,
	})
}

// Try is Plan, but an unchanged copy of a stored event stands for that event, with
// its masked values. An edited copy gets none of them back. If it did, someone could
// edit what a rule compares one with, and learn from the verdict whether a guess is right.
func (c *Caller) Try(ctx context.Context, pasted event.Event) (Trial, error) {
	if err := c.require(PermRead, ""); err != nil {
		return Trial{}, err
	}
	if pasted.Seq != 0 {
		stored, err := c.unmaskedEvent(ctx, pasted.Seq)
		if err != nil && KindOf(err) != NotFound {
			return Trial{}, err
		}
		if err == nil && areAlike(stored.Masked(), pasted) {
			made := c.plan(ctx, stored, plan.Options{ListsMinions: c.May(PermRender), IsStored: true})
			return Trial{Plan: made, IsStored: true}, nil
		}
	}
	made, err := c.Plan(ctx, pasted)
	return Trial{Plan: made}, err
}

func areAlike(a, b event.Event) bool {
	first, firstErr := CopyOf(a)
	second, secondErr := CopyOf(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
