package reactor

import (
	"context"
	"log/slog"
	"slices"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/auditlog"
)

const maxAuditedAtOnce = 8000

// The auditor moves the entries for changes from the journal to the audit log.
type auditor struct {
	store  *store.Store
	log    *slog.Logger
	writer *auditlog.ChangeWriter
	queue  *queue[audit.Record]
}

// newAuditor takes over what the last term has left. It must come before the first commit.
func newAuditor(r *Reactor, recovered *engine.Engine) *auditor {
	left, mark := recovered.Unaudited()
	a := &auditor{store: r.store, log: r.log, writer: auditlog.New(r.store).ChangeWriter(mark), queue: newQueue[audit.Record]()}
	a.add(slices.Clone(left))
	return a
}

// add takes the entries of a commit that is durable.
func (a *auditor) add(records []audit.Record) { a.queue.push(records...) }

func (a *auditor) run(ctx context.Context, l *loop) {
	for records := range a.queue.batches(ctx, maxAuditedAtOnce) {
		var err error
		persist(ctx, a.log, "write the audit record", func() error {
			err = a.writer.Write(ctx, records)
			if a.store.HaltIfDamaged(err) {
				return nil
			}
			return err
		})
		if err != nil || ctx.Err() != nil || !a.strikeOff(ctx, l, records) {
			return
		}
	}
}

// strikeOff tells the engine of records that are stored, and reports whether the term goes on.
//
// The next term reads the log only from the mark, so that must not pass an entry
// which it may be given again. The writer may have found such: those that the last
// owner stored and did not strike off and, after a restore, those of events that
// have yet to be taken in. Once the engine has caught up and has none left, there are no more.
func (a *auditor) strikeOff(ctx context.Context, l *loop, records []audit.Record) bool {
	a.writer.Forget(records)
	mark := a.writer.Mark()
	knowsOfMore := a.writer.KnowsOfMore()
	var isDrained bool
	err := l.do(ctx, func() {
		l.engine.StrikeAudited(engine.Audited{Count: len(records)})
		isDrained = !l.outbox.catchingUp && l.engine.Stats().Unaudited == 0
		if isDrained || !knowsOfMore {
			l.engine.StrikeAudited(engine.Audited{Mark: mark})
		}
		l.dirty = true
	})
	if err == nil && isDrained {
		a.writer.ForgetAll()
	}
	return err == nil
}
