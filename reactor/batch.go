package reactor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
)

func (d driver) ChangeRuns(ctx context.Context, ids []engine.RunID, cmd engine.Command) ([]error, error) {
	a, err := d.reactor.ask(ctx, question{Op: opBatch, Runs: ids, Command: cmd})
	if err != nil {
		return nil, err
	}
	if len(a.Refusals) != len(ids) {
		return nil, a.refusal()
	}
	refusals := make([]error, len(ids))
	for i, id := range ids {
		if a.Refusals[i] != "" {
			refusals[i] = refusal(a.Refusals[i])
			continue
		}
		d.reactor.log.Info("asked to "+string(cmd.Action)+" a run", "run", id.String(), "by", cmd.By.Name)
	}
	return refusals, nil
}

// maxTriggerBytes bounds the data of the events that a batch holds at once.
const maxTriggerBytes = 16 << 20

// A batch is one command for several runs, on the owner. The runs go strictly in
// order, so it stops at one for which something must be read, and goes on from there.
type batch struct {
	term *term
	cmd  engine.Command
	todo []engine.RunID
	// refusals has an entry for each run that is dealt with, which is empty if that was changed.
	refusals []string
	lookups  map[engine.RunID]*lookup
}

// A lookup is what has been read for one run of a batch.
type lookup struct {
	engine.Lookups
	// isClosed says that the engine did not hold the run, and isRead that history was asked since.
	isClosed, isRead bool
	// triggerSeq is the event that the engine needs, if any. If that is gone, triggerError says so.
	triggerSeq   uint64
	triggerError error
}

func (t *term) answerBatch(ctx context.Context, q question) (answer, error) {
	b := &batch{term: t, cmd: q.Command, todo: q.Runs, lookups: map[engine.RunID]*lookup{}}
	if err := t.loop.do(ctx, b.noteClosed); err != nil {
		return answer{}, err
	}
	for len(b.todo) > 0 {
		if err := b.read(ctx); err != nil {
			return answer{}, err
		}
		if err := t.loop.do(ctx, b.apply); err != nil {
			return answer{}, err
		}
	}
	return answer{Refusals: b.refusals}, nil
}

// noteClosed runs on the loop. History must not be read for a run that is open,
// since what is there may be older than what the engine is about to file.
func (b *batch) noteClosed() {
	for _, id := range b.todo {
		b.lookups[id] = &lookup{isClosed: !b.term.loop.engine.IsOpen(id)}
	}
}

// read looks up what the next runs need.
func (b *batch) read(ctx context.Context) (err error) {
	filed := b.term.reactor.history.Finder()
	triggerBytes := 0
	for _, id := range b.todo {
		found := b.lookups[id]
		if found.isClosed && !found.isRead {
			found.isRead = true
			found.Filed, err = filed.Find(ctx, id)
			if err != nil && !errors.Is(err, ErrNoRun) {
				return err
			}
		}
		if err := b.readTrigger(ctx, found); err != nil {
			return err
		}
		if found.Trigger != nil {
			triggerBytes += len(found.Trigger.Data)
		}
		if triggerBytes > maxTriggerBytes {
			break
		}
	}
	return nil
}

func (b *batch) readTrigger(ctx context.Context, found *lookup) (err error) {
	if b.cmd.Action == audit.Retry && found.Filed != nil && len(found.Filed.Steps) == 0 {
		found.triggerSeq = found.Filed.LastEvent().Seq
	}
	if found.triggerSeq == 0 || found.Trigger != nil {
		return nil
	}
	found.Trigger, err = b.term.events.Get(ctx, found.triggerSeq)
	if errors.Is(err, bus.ErrGone) {
		found.triggerError = err
		return nil
	}
	return err
}

// apply runs on the loop, and changes as many runs as fit one commit.
func (b *batch) apply() {
	e := b.term.loop.engine
	began := time.Now()
	for len(b.todo) > 0 {
		refusal, isDealtWith := b.change(e, b.todo[0])
		if !isDealtWith {
			return
		}
		b.refusals = append(b.refusals, refusal)
		b.lookups[b.todo[0]].Lookups = engine.Lookups{}
		b.todo = b.todo[1:]
		if e.IsFull() || time.Since(began) > maxGatherTime {
			return
		}
	}
}

func (b *batch) change(e *engine.Engine, id engine.RunID) (refusal string, isDealtWith bool) {
	cmd := b.cmd
	cmd.Run = id
	found := b.lookups[id]
	err := e.Do(cmd, found.Lookups)
	missing, lacksEvent := errors.AsType[*engine.MissingEventError](err)
	switch {
	case err == nil:
		return "", true
	case errors.Is(err, engine.ErrNotOpen):
		found.isClosed = true
		return fmt.Sprintf("run %s is not on record as one that has begun", id), found.isRead
	case lacksEvent && found.triggerError != nil:
		return found.triggerError.Error(), true
	case lacksEvent:
		found.triggerSeq = missing.Seq
		return "", false
	}
	return err.Error(), true
}
