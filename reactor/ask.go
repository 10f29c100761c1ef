package reactor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
)

// topicOwner is where standbys ask the owner.
const topicOwner = "owner"

// ErrUnavailable reports that no instance is in charge of the runs just now.
var ErrUnavailable = errors.New("no instance is in charge of the runs just now: try again")

type operation string

const (
	opRuns       operation = "runs"
	opFailed     operation = "failed"
	opStats      operation = "stats"
	opLoad       operation = "load"
	opSilences   operation = "silences"
	opFlushAudit operation = "flush-audit"
	opCommand    operation = "command"
	opCandidates operation = "candidates"
	opBatch      operation = "batch"
)

func (op operation) onlyReads() bool { return op != opCommand && op != opBatch }

// A question is for the engine, on whichever instance that is.
type question struct {
	Op      operation      `json:"op"`
	Filter  engine.Filter  `json:"filter,omitzero"`
	Limit   int            `json:"limit,omitempty"`
	Command engine.Command `json:"command,omitzero"`
	Runs    []engine.RunID `json:"runs,omitempty"`
}

type answer struct {
	Runs     []*engine.Run    `json:"runs,omitempty"`
	IDs      []engine.RunID   `json:"ids,omitempty"`
	Silences []engine.Silence `json:"silences,omitempty"`
	Stats    engine.Stats     `json:"stats"`
	Load     engine.Load      `json:"load,omitzero"`
	// FailedBytes and BacklogBytes go with Stats.
	FailedBytes  int64  `json:"failed_bytes,omitempty"`
	BacklogBytes int64  `json:"backlog_bytes,omitempty"`
	Refusal      string `json:"refusal,omitempty"`
	NotOpen      bool   `json:"not_open,omitempty"`
	// NotAllowed and Answered say more of the refusal of an approval or a denial.
	NotAllowed bool               `json:"not_allowed,omitempty"`
	Answered   *approval.Question `json:"answered,omitempty"`

	Candidates []engine.Candidate `json:"candidates,omitempty"`
	// Refusals has one for each run of a batch, which is empty if that was changed.
	Refusals []string `json:"refusals,omitempty"`

	// These never leave the owner.
	missingEvent  *engine.MissingEventError
	isNotAskedYet bool
}

// refusal returns the error that the engine gave, as far as callers tell them apart.
func (a answer) refusal() error {
	switch {
	case a.NotAllowed:
		return answerRefusal{refusal(a.Refusal), approval.ErrNotAllowed}
	case a.Answered != nil:
		return answerRefusal{refusal(a.Refusal), &approval.AnsweredError{Question: a.Answered}}
	}
	return refusal(a.Refusal)
}

type answerRefusal struct {
	refusal
	cause error
}

func (r answerRefusal) Unwrap() []error { return []error{r.refusal, r.cause} }

// untilOwned waits out a short spell without an owner.
var untilOwned = retry.Policy{Pause: heartbeat / 10, Patience: 3 * lease}

// ask puts a question to the owner. A change is sent again only if nobody heard
// it: otherwise it may have been made though no answer came.
func (r *Reactor) ask(ctx context.Context, q question) (answer, error) {
	if err := r.store.Damage(); err != nil {
		return answer{}, err
	}
	canRepeat := func(err error) bool { return q.Op.onlyReads() || errors.Is(err, store.ErrNoResponders) }
	var a answer
	err := untilOwned.Do(ctx, canRepeat, func() (err error) {
		a, err = r.askOnce(ctx, q)
		return err
	})
	if err != nil && ctx.Err() == nil {
		return a, fmt.Errorf("%w (%w)", ErrUnavailable, err)
	}
	return a, err
}

func (r *Reactor) askOnce(ctx context.Context, q question) (answer, error) {
	if t := r.term.Load(); t != nil {
		return t.answer(ctx, q)
	}
	if !r.store.Shared {
		return answer{}, store.ErrNoResponders
	}
	request, err := json.Marshal(q)
	if err != nil {
		return answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, lease)
	defer cancel()
	reply, err := r.store.Ask(ctx, topicOwner, request)
	if err != nil {
		return answer{}, err
	}
	var a answer
	err = json.Unmarshal(reply, &a)
	return a, err
}

// findOpen returns a run that the engine holds, or nil.
func (r *Reactor) findOpen(ctx context.Context, filter engine.Filter) (*engine.Run, error) {
	a, err := r.ask(ctx, question{Op: opRuns, Filter: filter, Limit: 1})
	if err != nil || len(a.Runs) == 0 {
		return nil, err
	}
	return a.Runs[0], nil
}
