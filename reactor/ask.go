package reactor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/engine"
)

// topicOwner is where standbys ask the owner.
const topicOwner = "owner"

// ErrUnavailable reports that no instance is in charge of the runs just now.
var ErrUnavailable = errors.New("no instance is in charge of the runs just now: try again")

type operation string

const (
	opRuns          operation = "runs"
	opFailed        operation = "failed"
	opStats         operation = "stats"
	opSilences      operation = "silences"
	opAddSilence    operation = "add-silence"
	opRemoveSilence operation = "remove-silence"
	opCancel        operation = "cancel"
	opApprove       operation = "approve"
	opDeny          operation = "deny"
	opRetry         operation = "retry"
	opDismiss       operation = "dismiss"
)

func (op operation) onlyReads() bool {
	return op == opRuns || op == opFailed || op == opStats || op == opSilences
}

// A question is for the engine, on whichever instance that is.
type question struct {
	Op      operation      `json:"op"`
	Filter  engine.Filter  `json:"filter,omitzero"`
	Limit   int            `json:"limit,omitempty"`
	By      string         `json:"by,omitempty"`
	Silence engine.Silence `json:"silence,omitzero"`
}

type answer struct {
	Runs     []*engine.Run    `json:"runs,omitempty"`
	IDs      []engine.RunID   `json:"ids,omitempty"`
	Silences []engine.Silence `json:"silences,omitempty"`
	Stats    engine.Stats     `json:"stats"`
	Refusal  string           `json:"refusal,omitempty"`
	NotOpen  bool             `json:"not_open,omitempty"`
}

// ask puts a question to the owner, waiting out a short spell without one. A
// change is sent only once: it may have been made though no answer came.
func (r *Reactor) ask(ctx context.Context, q question) (answer, error) {
	for giveUp := time.Now().Add(3 * lease); ; {
		a, err := r.askOnce(ctx, q)
		again := errors.Is(err, nats.ErrNoResponders) || q.Op.onlyReads()
		if err == nil || ctx.Err() != nil {
			return a, err
		}
		if !again || time.Now().After(giveUp) || !pause(ctx, heartbeat/10) {
			return a, fmt.Errorf("%w (%w)", ErrUnavailable, err)
		}
	}
}

func (r *Reactor) askOnce(ctx context.Context, q question) (a answer, err error) {
	if t := r.term.Load(); t != nil {
		return t.answer(ctx, q)
	}
	if !r.store.Shared {
		return a, nats.ErrNoResponders
	}
	request, err := json.Marshal(q)
	if err != nil {
		return a, err
	}
	ctx, cancel := context.WithTimeout(ctx, lease)
	defer cancel()
	reply, err := r.store.Ask(ctx, topicOwner, request)
	if err == nil {
		err = json.Unmarshal(reply, &a)
	}
	return a, err
}

func (t *term) answerPeer(request []byte) []byte {
	var q question
	if json.Unmarshal(request, &q) != nil || !t.inCharge(t.ctx) {
		return nil
	}
	a, err := t.answer(t.ctx, q)
	if err != nil {
		return nil
	}
	reply, _ := json.Marshal(a) // the runs have been through the journal
	return reply
}

func (t *term) answer(ctx context.Context, q question) (answer, error) {
	a, err := t.consult(ctx, q, nil)
	if err != nil || !a.NotOpen {
		return a, err
	}
	// The loop must not wait on history, so the run is fetched here.
	filed, err := (&archive{store: t.store}).find(ctx, q.Filter.ID)
	switch {
	case errors.Is(err, ErrNoRun):
		return a, nil
	case err != nil:
		return a, err
	case q.Op == opRetry || q.Op == opDismiss:
		return t.consult(ctx, q, filed)
	}
	return answer{Refusal: fmt.Sprintf("run %s has already ended as %s", filed.ID, filed.Status)}, nil
}

func (t *term) consult(ctx context.Context, q question, filed *engine.Run) (answer, error) {
	result := make(chan answer, 1)
	if err := t.do(ctx, func() { result <- consult(t.engine, q, filed) }); err != nil {
		return answer{}, err
	}
	return <-result, nil
}

func consult(e *engine.Engine, q question, filed *engine.Run) answer {
	a, id := answer{Stats: e.Stats()}, q.Filter.ID
	var err error
	switch q.Op {
	case opStats:
	case opRuns:
		a.Runs = e.Runs(q.Filter, q.Limit)
	case opFailed:
		a.IDs = e.Failed(q.Filter.Before, q.Limit)
	case opSilences:
		a.Silences = e.Silences()
	case opAddSilence:
		e.AddSilence(q.Silence)
	case opRemoveSilence:
		if !e.RemoveSilence(q.Silence.ID) {
			err = fmt.Errorf("no silence with the id %q is in force", q.Silence.ID)
		}
	case opCancel:
		err = e.Cancel(id, q.By)
	case opApprove:
		err = e.Approve(id, q.By)
	case opDeny:
		err = e.Deny(id, q.By)
	case opRetry:
		err = e.Retry(id, filed)
	case opDismiss:
		err = e.Dismiss(id, filed, q.By)
	default:
		err = fmt.Errorf("the instance in charge runs an older release, which cannot %s", q.Op)
	}
	if a.NotOpen = errors.Is(err, engine.ErrNotOpen); err != nil {
		a.Refusal = err.Error()
	}
	return a
}
