package reactor

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/fleet/hooks"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
)

// drainTime is how long steps in flight get to finish at shutdown.
const drainTime = 5 * time.Second

var errTermOver = store.Unavailable(errors.New("this instance is no longer in charge of the runs"))

// A term is one unbroken spell as the journal's owner. Any trouble with the
// journal ends it, and the next starts again from what is stored.
//
// It only puts its parts together. The loop (loop.go) is the one goroutine that
// touches the engine, and the other parts reach the engine through it.
type term struct {
	reactor *Reactor
	ctx     context.Context
	cancel  context.CancelFunc
	work    sync.WaitGroup

	events    *eventCache
	clock     *clock
	committer *committer
	loop      *loop
	failed    *failedRuns
	retention *retention
}

// own rebuilds the engine from the journal, and runs it for as long as it can.
// leftAt is where the last owner was seen to leave the journal.
func (r *Reactor) own(ctx context.Context, journal *store.Journal, leftAt uint64) error {
	t := &term{
		reactor:   r,
		events:    &eventCache{bus: r.cfg.Bus},
		clock:     newClock(r),
		committer: newCommitter(journal, r.store.Shared),
	}
	t.ctx, t.cancel = context.WithCancel(context.WithoutCancel(ctx)) // it outlives ctx, to drain
	defer t.close()
	stopWatching := context.AfterFunc(ctx, t.cancelIfStuck)
	defer stopWatching()

	rules := ruleset.Of(r.Rules())
	recovered, err := t.recoverEngine(ctx, rules, leftAt)
	if err != nil {
		return err
	}
	t.assemble(recovered, rules)
	if err := t.begin(); err != nil {
		return err
	}
	if err := t.loop.run(ctx.Done()); err != nil {
		return err
	}
	return t.handOver()
}

// cancelIfStuck keeps NATS from holding up the exit when it does not answer.
func (t *term) cancelIfStuck() {
	if retry.Sleep(t.ctx, 2*drainTime) {
		t.cancel()
	}
}

func (t *term) close() {
	t.reactor.term.Store(nil)
	t.cancel()
	t.work.Wait()
}

func (t *term) recoverEngine(ctx context.Context, rules *ruleset.Set, leftAt uint64) (*engine.Engine, error) {
	r := t.reactor
	recovery := engine.Recover(engine.Config{Rules: rules, Now: t.clock.now, Clean: r.clean})
	if err := t.committer.replay(ctx, recovery.Apply); err != nil {
		return nil, err
	}
	// Two standbys can both see the journal left at n:
	//
	//  1. The quicker one commits n+1, and begins to act.
	//  2. The slower one replays up to n+1. Its own commit of n+2 would succeed,
	//     and so depose an owner whose lease has only just begun.
	//
	// An owner that wakes from a pause looks the same.
	if r.store.Shared && t.committer.journal.Last() != leftAt {
		return nil, store.ErrFenced
	}
	if err := recovery.Err(); err != nil {
		return nil, store.Damaged("the journal lacks entries: %v", err)
	}
	if behind := recovery.SetBack(); behind > 0 {
		t.clock.warnOfJump(-behind)
	}
	if err := t.recall(ctx, recovery); err != nil {
		return nil, err
	}
	resumed := recovery.Resume()
	resumed.NoteCopies(r.store.JobCopies)
	return resumed, nil
}

// recall shows recovery the events that parked steps may look back at.
func (t *term) recall(ctx context.Context, recovery *engine.Recovery) error {
	lookback := recovery.Lookback()
	for stored, err := range t.events.Range(ctx, lookback.First, lookback.Last) {
		event := stored.Envelope
		if err == nil && recovery.NeedsData(event.Tag) {
			event, err = stored.Open()
		}
		if err != nil {
			return err
		}
		recovery.Recall(event)
	}
	return nil
}

func (t *term) assemble(recovered *engine.Engine, rules *ruleset.Set) {
	r := t.reactor
	t.loop = &loop{
		ctx:       t.ctx,
		log:       r.log,
		engine:    recovered,
		rules:     rules,
		events:    t.events,
		committer: t.committer,
		clock:     t.clock,
		tasks:     newTasks(t),
		outbox:    newOutbox(r, t.committer),
		filer:     newFiler(r),
		auditor:   newAuditor(r, recovered),
		observer:  runObserver{log: r.log, clean: r.clean, public: r.cfg.Observer},
		incoming:  make(chan []bus.Event, 1),
		requests:  make(chan request, 256),
	}
	t.failed = newFailedRuns(r, t.loop)
	t.retention = newRetention(r, t.loop)
}

// begin takes the journal with a first commit, and starts all that serves the loop.
func (t *term) begin() error {
	r := t.reactor
	cursor := t.loop.engine.Cursor()
	last, err := t.checkBus(cursor)
	if err != nil {
		return err
	}
	if _, err := r.store.Audit.CheckReached(t.ctx, t.loop.auditor.writer.Mark()); err != nil {
		return err
	}
	effects, err := t.loop.save()
	if err != nil {
		return err
	}
	r.term.Store(t)
	t.adoptRules()
	if err := t.openCouriers(); err != nil {
		return err
	}
	if err := r.store.Answer(t.ctx, store.TopicBackup, t.retention.holdForBackup); err != nil {
		return err
	}
	if err := r.store.OfferRoom(t.ctx, t.retention.makeRoom); err != nil {
		return err
	}
	if r.store.Shared {
		if err := r.store.Answer(t.ctx, topicOwner, t.answerPeer); err != nil {
			return err
		}
		r.log.Info("in charge of the runs")
	}
	t.loop.outbox.holdUntil(last)
	t.work.Go(func() { t.follow(cursor) })
	t.work.Go(func() { t.loop.outbox.run(t.ctx) })
	t.work.Go(func() { t.loop.filer.run(t.ctx, t.loop) })
	t.work.Go(func() { t.loop.auditor.run(t.ctx, t.loop) })
	t.work.Go(func() { t.retention.run(t.ctx) })
	t.work.Go(func() { t.failed.run(t.ctx) })
	r.hooks.Own(hooks.Term{Context: t.ctx, AwaitProof: func() bool { return t.committer.awaitProof(t.ctx) }})
	t.loop.act(effects)
	r.setNotReady(nil)
	return nil
}

// checkBus returns the sequence number of the last event, once it has seen that
// the journal and the bus fit together. Retention drops no event past the cursor.
func (t *term) checkBus(cursor uint64) (uint64, error) {
	state, err := t.reactor.store.Events.CheckReached(t.ctx, cursor)
	if err != nil {
		return 0, err
	}
	if state.First > cursor+1 {
		return 0, t.explainSkip(cursor, state.First)
	}
	return t.reactor.cfg.Bus.Last(t.ctx)
}

// explainSkip is for events that have gone before the engine could read them. That
// is damage, unless another owner has read and dropped them meanwhile.
func (t *term) explainSkip(cursor, first uint64) error {
	journal, err := t.reactor.store.Journal.State(t.ctx)
	if err != nil {
		return err
	}
	if journal.Last != t.committer.journal.Last() {
		return store.ErrFenced
	}
	return skipped(cursor, first)
}

// adoptRules takes up the reactor's latest rules. It runs on the loop.
func (t *term) adoptRules() {
	rules := ruleset.Of(t.reactor.Rules())
	t.loop.setRules(rules)
	t.loop.tasks.setSinks(rules.Sinks())
}

// follow feeds the loop with the events past cursor.
func (t *term) follow(cursor uint64) {
	for t.ctx.Err() == nil {
		var events []bus.Event
		persist(t.ctx, t.reactor.log, "read events", func() (err error) {
			events, err = t.reactor.cfg.Bus.Next(t.ctx, cursor)
			if t.reactor.store.HaltIfDamaged(err) {
				return nil
			}
			return err
		})
		if len(events) == 0 || t.hasSkipped(cursor, events[0].Seq) {
			return
		}
		select {
		case t.loop.incoming <- events:
			cursor = events[len(events)-1].Seq
		case <-t.ctx.Done():
		}
	}
}

// hasSkipped reports whether the events between cursor and next have gone from the
// head of the log unread, and halts if that was not another owner's doing.
func (t *term) hasSkipped(cursor, next uint64) bool {
	if next == cursor+1 {
		return false
	}
	var state store.State
	persist(t.ctx, t.reactor.log, "read events", func() (err error) {
		state, err = t.reactor.store.Events.State(t.ctx)
		return err
	})
	if state.First <= cursor+1 { // a repair has given them up
		return t.ctx.Err() != nil
	}
	if t.committer.awaitProof(t.ctx) {
		t.reactor.store.HaltIfDamaged(skipped(cursor, state.First))
	}
	return true
}

func skipped(cursor, first uint64) error {
	return store.Damaged("the journal has read to event %d, but the events begin at %d", cursor, first)
}

// handOver ends a term cleanly, so that a standby need not wait for the lease to run out.
func (t *term) handOver() error {
	if _, err := t.loop.save(); err != nil {
		return err
	}
	if !t.reactor.store.Shared {
		return nil
	}
	t.cancel()
	t.work.Wait() // nothing of ours may act once another owner does
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), lease)
	defer cancel()
	return t.committer.journal.Release(ctx)
}

// persist repeats attempt until it succeeds or ctx ends, and logs its first failure.
func persist(ctx context.Context, log *slog.Logger, what string, attempt func() error) {
	for n := range (retry.Policy{Pause: heartbeat}).Attempts(ctx) {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return
		}
		if n == 1 {
			log.Error("cannot "+what+"; will keep trying", "error", err)
		}
	}
}
