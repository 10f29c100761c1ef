package reactor

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
)

// The inputs behind one commit are bounded in number, in size (Engine.IsFull) and
// in time, so that no heartbeat waits long behind them.
const (
	maxGather     = 4096
	maxGatherTime = 100 * time.Millisecond
)

// The loop feeds the engine, commits what changed, and only then acts on it. It
// is the only goroutine that touches the engine; the others use do.
type loop struct {
	ctx    context.Context // the term's
	log    *slog.Logger
	engine *engine.Engine
	rules  *ruleset.Set

	events    *eventCache
	committer *committer
	pacer     pacer
	clock     *clock
	tasks     *tasks
	outbox    *outbox
	filer     *filer
	auditor   *auditor
	observer  runObserver

	incoming chan []bus.Event
	unread   []bus.Event // what is left of the last batch from incoming
	requests chan request
	served   []request // those that the next commit completes

	draining bool
	// dirty says that something has changed which nothing waits for, and
	// mustCommit that now something does.
	dirty      bool
	mustCommit bool
}

// A request runs on the loop. done is closed once what it did is durable.
type request struct {
	run  func()
	done chan struct{}
}

// do runs f on the loop, and waits until any change that matters is durable.
// After an error, f may or may not run, so the caller must not read what it writes.
func (l *loop) do(ctx context.Context, f func()) error {
	req := request{run: f, done: make(chan struct{})}
	requests := l.requests
	for {
		select {
		case requests <- req:
			requests = nil // it is sent only once
		case <-req.done:
			return nil
		case <-l.ctx.Done():
			return errTermOver
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// run goes round until stop is closed and the steps in flight have had their time.
func (l *loop) run(stop <-chan struct{}) error {
	wake := time.NewTimer(0)
	defer wake.Stop()
	var drainOver <-chan time.Time
	for !l.draining || l.tasks.anyInFlight() {
		wake.Reset(l.idleTime())
		select {
		case l.unread = <-l.moreEvents():
		case report := <-l.tasks.reports:
			l.report(report)
		case req := <-l.requests:
			l.serve(req)
		case <-wake.C:
		case <-l.ctx.Done():
			return errTermOver
		case <-stop:
			stop = nil
			drainOver = time.After(drainTime)
			l.draining = true
			l.tasks.drain()
		case <-drainOver:
			l.tasks.abandon()
		}
		l.gather()
		l.clock.follow(l.ctx, l.engine)
		if err := l.clock.fireTimers(l.ctx, l.engine); err != nil {
			return err
		}
		if err := l.commit(); err != nil {
			return err
		}
	}
	return nil
}

func (l *loop) idleTime() time.Duration {
	if len(l.unread) > 0 {
		return 0
	}
	if l.isAwaited() {
		return l.pacer.pauseLeft(time.Now())
	}
	return min(l.commitDueIn(), l.clock.idleTime(l.engine))
}

// moreEvents returns incoming, or nil while events from it are still unread.
func (l *loop) moreEvents() <-chan []bus.Event {
	if len(l.unread) > 0 {
		return nil
	}
	return l.incoming
}

// gather takes in what has piled up, so that it shares one commit. Events take
// turns with the rest, so that neither can shut the other out.
func (l *loop) gather() {
	began := time.Now()
	for range maxGather {
		select {
		case report := <-l.tasks.reports:
			l.report(report)
		case req := <-l.requests:
			l.serve(req)
		case l.unread = <-l.moreEvents():
		default:
			if len(l.unread) == 0 {
				return
			}
		}
		l.ingestNext()
		if l.engine.IsFull() || time.Since(began) > maxGatherTime {
			return
		}
	}
}

func (l *loop) ingestNext() {
	if len(l.unread) == 0 {
		return
	}
	e := l.unread[0]
	l.unread = l.unread[1:]
	if e.Reserved {
		l.log.Warn("an event used a reserved tag, and matches nothing", "event", e.ID, "tag", e.Tag, "source", e.Source, "minion", e.Minion)
	}
	l.clock.follow(l.ctx, l.engine)
	l.engine.Ingest(l.events.add(e))
	l.dirty = true
	l.pacer.noteEvent()
}

func (l *loop) report(report engine.Report) {
	l.clock.follow(l.ctx, l.engine)
	l.tasks.forget(report.Task.Token)
	l.engine.Report(report)
}

func (l *loop) serve(req request) {
	l.clock.follow(l.ctx, l.engine)
	req.run()
	l.served = append(l.served, req)
}

func (l *loop) setRules(rules *ruleset.Set) {
	if rules != l.rules {
		l.rules = rules
		l.engine.SetRules(rules)
	}
}

// commit stores what has changed, if that is due, and only then acts on it.
func (l *loop) commit() error {
	isOverdue := l.commitDueIn() <= 0
	if !isOverdue && !l.isAwaited() {
		l.completeRequests()
		return nil
	}
	if !isOverdue && l.isPaused() {
		return nil
	}
	effects, err := l.save()
	if err != nil {
		return err
	}
	l.act(effects)
	l.completeRequests()
	return l.committer.compactIfLarge(l.ctx, l.engine)
}

// isAwaited reports whether something waits for a commit.
func (l *loop) isAwaited() bool { return l.engine.Urgent() || l.mustCommit }

func (l *loop) isPaused() bool {
	return l.pacer.pauseLeft(time.Now()) > 0 && !l.engine.IsFull() && !l.draining
}

func (l *loop) completeRequests() {
	for _, req := range l.served {
		close(req.done)
	}
	l.served = nil
}

const (
	// lazyCommit is how long a commit that nothing waits for is put off.
	lazyCommit = time.Second
	// maxIdle bounds how long a jump of the clock goes unnoticed.
	maxIdle = time.Minute
)

// commitDueIn returns how long a commit can be put off when nothing waits for one.
func (l *loop) commitDueIn() time.Duration {
	switch {
	case l.committer.shared:
		return heartbeat - l.committer.sinceLast()
	case l.dirty:
		return lazyCommit - l.committer.sinceLast()
	}
	return maxIdle
}

func (l *loop) save() (engine.Effects, error) {
	if err := l.dispatch(); err != nil {
		return engine.Effects{}, err
	}
	commit, effects := l.engine.Flush()
	l.dirty = false
	l.mustCommit = false
	l.pacer.noteCommit(time.Now())
	return effects, l.committer.write(l.ctx, commit)
}

// dispatch has the engine start what it can, and reads what it needs for that.
func (l *loop) dispatch() error {
	filed := l.filer.history.Finder()
	for {
		missing := l.engine.Dispatch()
		if missing.IsZero() {
			return nil
		}
		for _, id := range missing.Runs {
			run, err := filed.Find(l.ctx, id)
			if err != nil && !errors.Is(err, ErrNoRun) {
				return err
			}
			l.engine.SupplyRun(id, run)
		}
		for _, seq := range missing.Events {
			event, err := l.events.readAhead(l.ctx, seq, l.engine.Cursor())
			switch {
			case errors.Is(err, bus.ErrGone):
				l.engine.Supply(bus.Event{Seq: seq})
			case err != nil:
				return err
			default:
				l.engine.Supply(event.Event)
			}
		}
	}
}

// act carries out the effects of a commit that is durable.
func (l *loop) act(effects engine.Effects) {
	for _, token := range effects.Abort {
		l.tasks.forget(token)
	}
	l.tasks.env.Follow(effects.Progress...)
	l.tasks.env.FollowQuestions(effects.Asking...)
	if !l.draining {
		for _, task := range effects.Tasks {
			l.tasks.launch(task, l.clock.reading)
		}
	}
	l.outbox.add(effects.Events, l.engine)
	l.filer.add(effects.File)
	l.auditor.add(effects.Audit)
	l.clock.warnOfStamps(effects.Corrected)
	for _, run := range effects.Ended {
		l.observer.runEnded(l.ctx, run)
	}
	l.observer.filing(effects.File)
}
