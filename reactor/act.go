package reactor

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/sinks"
)

// begin takes the journal with a first commit, and starts all that serves the loop.
func (t *term) begin() error {
	last, err := t.cfg.Bus.Last(t.ctx)
	if err != nil {
		return err
	}
	if cursor := t.engine.Cursor(); cursor > last {
		err := fmt.Errorf("the journal has read to event %d, but the bus ends at %d; restore a backup", cursor, last)
		if t.store.Shared {
			return err // a server that wakes from a pause may answer with what it knew before
		}
		return fmt.Errorf("%w: %w", store.ErrUnreadable, err)
	}
	effects, err := t.save()
	if err != nil {
		return err
	}
	t.term.Store(t)
	t.adoptRules()
	for kind, sink := range t.env.Sinks {
		if courier, ok := sink.(sinks.Courier); ok {
			if err := courier.Open(maps.Clone(t.engine.Ledger(kind)), ledger{t, kind}); err != nil {
				return fmt.Errorf("%w: queue of %s: %w", store.ErrUnreadable, kind, err)
			}
			t.work.Go(func() { courier.Deliver(t.ctx) })
		}
	}
	if err := t.store.Answer(t.ctx, store.TopicBackup, t.spareForBackup); err != nil {
		return err
	}
	if t.store.Shared {
		if err := t.store.Answer(t.ctx, topicOwner, t.answerPeer); err != nil {
			return err
		}
		t.log.Info("in charge of the runs")
	}
	cursor := t.engine.Cursor()
	t.work.Go(func() { t.follow(cursor) })
	t.work.Go(t.fileHistory)
	t.work.Go(t.retain)
	// An event of the outbox may have been stored just before a crash. Taking it
	// in strikes it off, so what is left after catching up was never stored.
	effects.Events, t.holdEventsUntil = nil, last+1
	t.act(effects)
	t.stand(nil)
	return nil
}

func (t *term) adoptRules() {
	set := ruleset.Of(t.Reactor.rules.Load())
	if set != t.rules {
		t.rules = set
		t.engine.SetRules(set)
	}
	t.env = &engine.Env{
		Events: t.events, Sinks: map[string]sinks.Sink{}, Relay: t.cfg.Relay, Scrubber: t.store.Scrubber,
		URL: func(id engine.RunID) string { return t.cfg.URL + "/runs/" + id.String() },
		Now: func() time.Time { return time.Now().UTC() },
	}
	for _, sink := range set.Sinks() {
		t.env.Sinks[sink.Kind().Name] = sink
	}
}

// act carries out the effects of a commit that is durable.
func (t *term) act(effects engine.Effects) {
	if !t.draining {
		for _, task := range effects.Tasks {
			t.launch(task)
		}
	}
	for _, token := range effects.Abort {
		if cancel := t.inFlight[token]; cancel != nil {
			cancel()
			delete(t.inFlight, token)
		}
	}
	switch {
	case t.holdEventsUntil == 0:
		t.outgoing.push(effects.Events...)
	case t.engine.Cursor()+1 >= t.holdEventsUntil:
		t.holdEventsUntil = 0
		t.outgoing.push(t.engine.Outbox()...)
		t.work.Go(t.publish)
	}
	t.finished.push(effects.File...)
	for _, run := range effects.Ended {
		t.ended(run)
	}
}

func (t *term) launch(task *engine.Task) {
	ctx, cancel := context.WithCancel(t.ctx)
	t.inFlight[task.Token] = cancel
	env := t.env
	t.work.Go(func() {
		if !t.inCharge(ctx) {
			return
		}
		began := time.Now()
		report := task.Do(ctx, env)
		if ctx.Err() != nil {
			return
		}
		t.called(report, time.Since(began))
		select {
		case t.reports <- report:
		case <-ctx.Done():
		}
	})
}

// inCharge waits until the last commit is fresh enough to prove that nobody has
// taken over. A process that wakes from a pause waits here until it is fenced.
func (t *term) inCharge(ctx context.Context) bool {
	for t.store.Shared && time.Since(*t.committed.Load()) > hold && pause(ctx, heartbeat/10) {
		continue
	}
	return ctx.Err() == nil
}

func (t *term) called(report engine.Report, took time.Duration) {
	run, step := report.Task.Run, report.Task.Step()
	if step == nil {
		return
	}
	if t.cfg.Observer != nil {
		t.cfg.Observer.SinkCalled(step.Kind, took, report.Err)
	}
	level, message := slog.LevelDebug, "step called"
	if report.Unreachable && step.Attempt.Misses == 0 {
		level, message = slog.LevelWarn, "step got no answer, and will keep trying"
	}
	if t.log.Enabled(t.ctx, level) {
		attrs := append(runAttrs(run), slog.String("step", step.ID))
		if report.Err != nil {
			attrs = append(attrs, slog.String("error", t.clean(report.Err.Error())))
		}
		t.log.LogAttrs(t.ctx, level, message, attrs...)
	}
}

func (t *term) ended(run *engine.Run) {
	level, attrs := slog.LevelInfo, runAttrs(run)
	if run.Status == engine.Failed {
		level = slog.LevelError
	}
	if run.Reason != "" {
		attrs = append(attrs, slog.String("reason", run.Reason))
	}
	t.log.LogAttrs(t.ctx, level, "run "+string(run.Status), attrs...)
	if t.cfg.Observer != nil {
		t.cfg.Observer.RunEnded(outline(run))
	}
}

func runAttrs(run *engine.Run) []slog.Attr {
	return []slog.Attr{
		slog.String("run", run.ID.String()), slog.String("rule", run.Rule), slog.String("key", run.Key),
		slog.String("event", run.Events[len(run.Events)-1].ID),
	}
}

// follow feeds the loop with the events past cursor.
func (t *term) follow(cursor uint64) {
	t.persist("read events", func() error {
		for {
			events, err := t.cfg.Bus.Next(t.ctx, cursor)
			if err != nil {
				return err
			}
			select {
			case t.incoming <- events:
				cursor = events[len(events)-1].Seq
			case <-t.ctx.Done():
				return nil
			}
		}
	})
}

// publish stores the events that the engine makes.
func (t *term) publish() {
	for events := range t.outgoing.batches(t.ctx, store.PageSize) {
		t.persist("store Natron's own events", func() error {
			if !t.inCharge(t.ctx) { // after a long pause, the bus would not know them for repeats
				return errTermOver
			}
			return t.cfg.Bus.Publish(t.ctx, events...)
		})
	}
}

// persist repeats attempt until it succeeds or the term ends.
func (t *term) persist(what string, attempt func() error) {
	for told := false; t.ctx.Err() == nil; told = true {
		err := attempt()
		if err == nil || t.ctx.Err() != nil {
			return
		}
		if !told {
			t.log.Error("cannot "+what+"; will keep trying", "error", err)
		}
		pause(t.ctx, heartbeat)
	}
}

// ledger is a courier's part of the journal.
type ledger struct {
	term *term
	kind string
}

func (l ledger) Commit(ctx context.Context, entries map[string]json.RawMessage, receipts ...sinks.Receipt) error {
	return l.term.do(ctx, func() { l.term.engine.Record(l.kind, entries, receipts) })
}
