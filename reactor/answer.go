package reactor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/retry"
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

// answer puts a question to the engine, and again with what it lacked. The loop
// must not wait on history or the bus, so that is read here.
func (t *term) answer(ctx context.Context, q question) (answer, error) {
	if q.Op == opBatch {
		return t.answerBatch(ctx, q)
	}
	var found engine.Lookups
	a, err := t.consult(ctx, q, found)
	if err == nil && a.NotOpen {
		found.Filed, err = t.reactor.history.Finder().Find(ctx, q.Command.Run)
		switch {
		case errors.Is(err, ErrNoRun):
			return a, nil
		case err != nil:
			return answer{}, err
		}
		a, err = t.consult(ctx, q, found)
	}
	if err != nil || a.missingEvent == nil {
		return a, err
	}
	found.Trigger, err = t.events.Get(ctx, a.missingEvent.Seq)
	if errors.Is(err, bus.ErrGone) {
		return answer{Refusal: err.Error()}, nil
	}
	if err != nil {
		return answer{}, err
	}
	return t.consult(ctx, q, found)
}

// untilAsked waits for the first call of an approve step, which a quick script can overtake.
var untilAsked = retry.Policy{Pause: 5 * time.Millisecond, MaxPause: 100 * time.Millisecond, Patience: time.Second}

func (t *term) consult(ctx context.Context, q question, found engine.Lookups) (answer, error) {
	var a answer
	for range untilAsked.Attempts(ctx) {
		if err := t.loop.do(ctx, func() { a = t.loop.consult(q, found) }); err != nil {
			return answer{}, err
		}
		if !a.isNotAskedYet {
			break
		}
	}
	if a.Stats.Failed > 0 { // the count of bytes lags
		a.FailedBytes = t.failed.bytes.Load()
	}
	a.BacklogBytes = t.retention.backlog.bytes.Load()
	return a, nil
}

func (l *loop) consult(q question, found engine.Lookups) answer {
	e := l.engine
	a := answer{Stats: e.Stats()}
	switch q.Op {
	case opStats:
	case opLoad:
		a.Load = e.Load()
	case opRuns:
		a.Runs = e.Runs(q.Filter, q.Limit)
	case opFailed:
		a.IDs = e.Failed(q.Filter.Before, q.Limit)
	case opCandidates:
		a.Candidates = e.Candidates(q.Runs)
	case opSilences:
		a.Silences = e.Silences()
	case opFlushAudit:
		l.mustCommit = l.mustCommit || l.dirty && a.Stats.Unaudited > 0
	case opCommand:
		a.refuseIf(e.Do(q.Command, found))
	default:
		a.refuseIf(fmt.Errorf("the instance in charge runs an older release, which cannot %s", q.Op))
	}
	return a
}

func (a *answer) refuseIf(err error) {
	if err == nil {
		return
	}
	a.Refusal = err.Error()
	a.NotOpen = errors.Is(err, engine.ErrNotOpen)
	a.NotAllowed = errors.Is(err, approval.ErrNotAllowed)
	if answered, isAnswered := errors.AsType[*approval.AnsweredError](err); isAnswered {
		a.Answered = answered.Question
	}
	a.isNotAskedYet = errors.Is(err, engine.ErrNotAskedYet)
	a.missingEvent, _ = errors.AsType[*engine.MissingEventError](err)
}
