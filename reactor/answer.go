package reactor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
)

// answerPeer answers a standby. If it cannot, it stays silent, and the standby's timeout tells it.
func (t *term) answerPeer(request []byte) []byte {
	var q question
	if json.Unmarshal(request, &q) != nil {
		return nil
	}
	if !t.committer.awaitProof(t.ctx) {
		return nil
	}
	a, err := t.answer(t.ctx, q)
	if err != nil {
		return nil
	}
	reply, _ := json.Marshal(a) // the runs have been through the journal
	return reply
}

// lookups are what the engine may need for a change, and cannot read itself.
type lookups struct {
	filed   *engine.Run
	trigger *ruleset.Event
}

// answer puts a question to the engine, and again with what it lacked. The loop
// must not wait on history or the bus, so that is read here.
func (t *term) answer(ctx context.Context, q question) (answer, error) {
	var found lookups
	a, err := t.consult(ctx, q, found)
	if err == nil && a.NotOpen {
		found.filed, err = t.reactor.history.Finder().Find(ctx, q.Filter.ID)
		switch {
		case errors.Is(err, ErrNoRun):
			return a, nil
		case err != nil:
			return answer{}, err
		case q.Op != opRetry && q.Op != opDismiss:
			return answer{Refusal: fmt.Sprintf("run %s has already ended as %s", found.filed.ID, found.filed.Status)}, nil
		}
		a, err = t.consult(ctx, q, found)
	}
	if err != nil || a.missingEvent == nil {
		return a, err
	}
	found.trigger, err = t.events.Get(ctx, a.missingEvent.Seq)
	if errors.Is(err, bus.ErrGone) {
		return answer{Refusal: err.Error()}, nil
	}
	if err != nil {
		return answer{}, err
	}
	return t.consult(ctx, q, found)
}

func (t *term) consult(ctx context.Context, q question, found lookups) (answer, error) {
	var a answer
	err := t.loop.do(ctx, func() { a = consult(t.loop.engine, q, found) })
	if err != nil {
		return answer{}, err
	}
	if a.Stats.Failed > 0 { // the count of bytes lags
		a.FailedBytes = t.failed.bytes.Load()
	}
	a.BacklogBytes = t.retention.backlog.bytes.Load()
	return a, nil
}

func consult(e *engine.Engine, q question, found lookups) answer {
	a := answer{Stats: e.Stats()}
	switch q.Op {
	case opStats:
	case opLoad:
		a.Load = e.Load()
	case opRuns:
		a.Runs = e.Runs(q.Filter, q.Limit)
	case opFailed:
		a.IDs = e.Failed(q.Filter.Before, q.Limit)
	case opSilences:
		a.Silences = e.Silences()
	default:
		a.refuseIf(change(e, q, found))
	}
	return a
}

func change(e *engine.Engine, q question, found lookups) error {
	id := q.Filter.ID
	switch q.Op {
	case opCancel:
		return e.Cancel(id, q.By)
	case opApprove:
		return e.Approve(id, q.By)
	case opDeny:
		return e.Deny(id, q.By)
	case opRetry:
		return e.Retry(id, found.filed, found.trigger, q.Retry)
	case opDismiss:
		return e.Dismiss(id, found.filed, q.By)
	case opAddSilence:
		e.AddSilence(q.Silence)
		return nil
	case opRemoveSilence:
		if !e.RemoveSilence(q.Silence.ID) {
			return fmt.Errorf("no silence with the id %q is in force", q.Silence.ID)
		}
		return nil
	}
	return fmt.Errorf("the instance in charge runs an older release, which cannot %s", q.Op)
}

func (a *answer) refuseIf(err error) {
	if err == nil {
		return
	}
	a.Refusal = err.Error()
	a.NotOpen = errors.Is(err, engine.ErrNotOpen)
	a.missingEvent, _ = errors.AsType[*engine.MissingEventError](err)
}
