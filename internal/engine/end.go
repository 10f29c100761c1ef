package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/sinks"
)

// end makes a run final and frees its lane. It stays in the journal until its
// messages are delivered and history has it.
func (e *Engine) end(run *open, status Status, reason string) {
	if run.Status == Running || run.Status == Waiting {
		e.stop(run)
	}
	for s := run.current(); s != nil; s = run.current() {
		s.Status, s.Ended, s.Attempt, s.Wake = Cancelled, e.cfg.Now(), nil, time.Time{}
	}
	run.Status, run.Reason, run.Ended = status, e.cfg.Clean(reason), e.cfg.Now()
	e.touch(run)
	e.effects.Ended = append(e.effects.Ended, run.Clone())
	if status == Failed {
		e.failed[run.ID] = run.Needs()
		e.announceFailure(run)
	}
	if run.Closing = run.ID.Part == 0 && slices.ContainsFunc(run.Steps, func(s Step) bool { return e.couriers[s.Kind] }); run.Closing {
		e.issue(run)
	}
	e.fileIfSettled(run)
}

func (e *Engine) stop(run *open) {
	e.unwatch(run)
	e.timers.stop(&run.timer)
	e.setBusy(run, false)
	if run.token != 0 {
		e.effects.Abort, run.token = append(e.effects.Abort, run.token), 0
	}
	t := e.track(run.Rule)
	t.active--
	t.release(run.version, run.Key)
	e.stir(t)
}

func (e *Engine) announceFailure(run *open) {
	tag := "natron/run/" + run.Rule + "/failed"
	if run.Tag == tag { // a rule that reports failures would report its own, and so on
		return
	}
	step, failure := run.FailedStep, run.Failure
	if run.ID.Part > 0 {
		step, failure = run.Steps[len(run.Steps)-1].ID, run.Reason
	} else if failure == "" {
		failure = run.Reason
	}
	e.announce(run, tag, run.asCause(), map[string]any{"step": step, "error": failure})
}

func (e *Engine) fileIfSettled(run *open) {
	undelivered := func(s Step) bool { return s.Delivery != nil && s.Delivery.State == deliveryPending }
	if run.Status.Final() && !run.filing && !run.Closing && !slices.ContainsFunc(run.Steps, undelivered) {
		run.filing = true
		e.effects.File = append(e.effects.File, run.Clone())
	}
}

// Filed says that history now holds runs that Effects.File listed.
func (e *Engine) Filed(runs []*Run) {
	for _, filed := range runs {
		if run := e.runs[filed.ID]; run != nil && run.Revision == filed.Revision {
			delete(e.runs, run.ID)
			e.changes.filed = append(e.changes.filed, run.ID)
		}
	}
}

// Ledger returns what the courier of kind has saved. It must not be changed.
func (e *Engine) Ledger(kind string) map[string]json.RawMessage { return e.ledgers[kind] }

// Record stores a courier's entries and files its receipts.
func (e *Engine) Record(kind string, entries map[string]json.RawMessage, receipts []sinks.Receipt) {
	for key, data := range entries {
		entry := LedgerEntry{kind, key, data}
		e.setEntry(entry)
		e.changes.entries = append(e.changes.entries, entry)
	}
	for _, receipt := range receipts {
		id, _ := ParseRunID(receipt.Run) // no run has the zero id
		if run := e.runs[id]; run != nil {
			e.receive(run, receipt)
		}
	}
}

func (e *Engine) setEntry(entry LedgerEntry) {
	if e.ledgers[entry.Kind] == nil {
		e.ledgers[entry.Kind] = map[string]json.RawMessage{}
	}
	if entry.Data == nil {
		delete(e.ledgers[entry.Kind], entry.Key)
	} else {
		e.ledgers[entry.Kind][entry.Key] = entry.Data
	}
}

func (e *Engine) receive(run *open, receipt sinks.Receipt) {
	i := run.stepIndex(receipt.Step)
	if i < 0 || run.Steps[i].Delivery != nil && run.Steps[i].Delivery.State != deliveryPending {
		return
	}
	delivery := &Delivery{State: "delivered", Error: e.cfg.Clean(receipt.Error)}
	run.Steps[i].Delivery = delivery
	e.touch(run) // before any record that replaces this one
	if receipt.Pending {
		delivery.State = deliveryPending
	} else if receipt.Error != "" {
		delivery.State = "failed"
		e.undelivered(run, i)
	}
	e.fileIfSettled(run)
}

// undelivered records a lost message as a failed run of its own, whose retry
// sends only that message. The run that sent it did its work, and keeps its status.
func (e *Engine) undelivered(parent *open, i int) {
	run := &open{Run: parent.Clone(), version: parent.version}
	if run.ID.Part == 0 {
		// A retried parent can lose the same step's message again. That record must
		// outrank the last one in history, however often that was retried itself.
		run.ID.Part, run.Revision = uint32(i+1), parent.Revision<<10
	}
	if was := e.runs[run.ID]; was != nil { // a retry of the message has failed too
		if was.Status == Queued {
			t := e.track(was.Rule)
			t.take(was.ID)
			e.stir(t)
		}
		if run.Revision = max(run.Revision, was.Revision+1); !was.Status.Final() {
			e.end(was, Cancelled, "")
		}
	}
	run.Status, run.Steps = Queued, run.Steps[:i+1]
	for j := range i {
		run.Steps[j].Delivery = nil
	}
	s := &run.Steps[i]
	s.Status, s.Error, s.Attempt = Failed, s.Delivery.Error, nil
	e.runs[run.ID] = run
	e.end(run, Failed, fmt.Sprintf("step %s of run %s was not delivered: %s", s.ID, RunID{run.ID.Seq, run.ID.N, 0}, s.Error))
}
