package engine

import (
	"encoding/json"
	"fmt"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// A LedgerEntry is one entry of a courier's state. It is stored; without Data it is a deletion.
type LedgerEntry struct {
	Kind string          `json:"kind"`
	Key  string          `json:"key"`
	Data json.RawMessage `json:"data,omitempty"`
}

// Ledger returns what the courier of kind has saved. It must not be changed.
func (e *Engine) Ledger(kind string) map[string]json.RawMessage { return e.ledgers[kind] }

// Record stores a courier's entries and files its receipts.
func (e *Engine) Record(kind string, entries map[string]json.RawMessage, receipts []sinks.Receipt) {
	for key, data := range entries {
		entry := LedgerEntry{Kind: kind, Key: key, Data: data}
		e.setEntry(entry)
		e.changes.size += recordSize + len(data)
		e.changes.entries = append(e.changes.entries, entry)
	}
	for _, receipt := range receipts {
		id, _ := ParseRunID(receipt.Run) // no run has the zero id
		if run := e.runs[id]; run != nil {
			e.takeReceipt(run, receipt)
		}
	}
}

func (e *Engine) setEntry(entry LedgerEntry) {
	if entry.Data == nil {
		delete(e.ledgers[entry.Kind], entry.Key)
		return
	}
	if e.ledgers[entry.Kind] == nil {
		e.ledgers[entry.Kind] = map[string]json.RawMessage{}
	}
	e.ledgers[entry.Kind][entry.Key] = entry.Data
}

func (e *Engine) takeReceipt(run *openRun, receipt sinks.Receipt) {
	i := run.StepIndex(receipt.Step)
	if i < 0 {
		return
	}
	s := &run.Steps[i]
	if s.Delivery != nil && !s.awaitsDelivery() {
		return // a repeat
	}
	if s.Kind == ruleset.KindApprove && (s.Question == nil || !s.Question.IsOpen()) {
		return // nobody misses its message any more, and the run may be on its way to history
	}
	s.Delivery = &Delivery{State: deliveryState(receipt), Error: e.cfg.Clean(receipt.Error)}
	e.markDirty(run) // before any record that replaces this one
	if s.Delivery.State == DeliveryFailed {
		e.recordUndelivered(run, i)
	}
	e.fileIfDone(run)
}

func deliveryState(receipt sinks.Receipt) DeliveryState {
	switch {
	case receipt.Pending:
		return DeliveryPending
	case receipt.Error != "":
		return DeliveryFailed
	}
	return Delivered
}

// recordUndelivered records a lost message as a failed run of its own, whose retry
// sends only that message. The run that sent it did its work, and keeps its status.
func (e *Engine) recordUndelivered(sender *openRun, stepIndex int) {
	run := &openRun{Run: sender.Clone(), version: sender.version}
	if !sender.ID.IsRedelivery() {
		run.ID.Part = uint32(stepIndex + 1)
		run.Revision = firstRedeliveryRevision(sender.Revision)
		run.Outer = sender.outer
		run.Earlier = nil
		run.History = nil
		run.HistoryLeftOut = 0
		run.Tries = nil
	}
	if earlier := e.runs[run.ID]; earlier != nil { // a retry of the message has failed too
		run.Revision = max(run.Revision, earlier.Revision+1)
		e.withdraw(earlier)
	}
	run.Status = Queued
	run.Steps = run.Steps[:stepIndex+1]
	for i := range stepIndex {
		run.Steps[i].Delivery = nil
	}
	s := run.lastStep()
	s.Status = Failed
	s.Error = s.Delivery.Error
	s.Attempt = nil
	s.Question = nil
	e.runs[run.ID] = run

	what := "was not delivered"
	if !e.couriers[s.Kind] {
		what = "failed after the run had gone on"
	}
	e.end(run, Failed, fmt.Sprintf("step %s of run %s %s: %s", s.ID, run.ID.sender(), what, s.Error))
}

// revisionsPerRedelivery is how many retries of a lost message leave the next one above it.
const revisionsPerRedelivery = 1024

// firstRedeliveryRevision keeps a new loss from hiding behind an old one in history:
//
//  1. Run 7-1 loses the message of its first step, which is filed as 7-1.1.
//  2. Someone retries 7-1.1 twice, so that history has its revision 2.
//  3. Someone retries 7-1, which loses the same message again.
//
// The new 7-1.1 must outrank revision 2, and the engine no longer knows of that.
func firstRedeliveryRevision(senderRevision int) int { return senderRevision * revisionsPerRedelivery }

// withdraw ends a record that a newer one is about to replace.
func (e *Engine) withdraw(run *openRun) {
	if run.Status == Queued {
		q := e.queue(run.Rule)
		q.take(run.ID)
		e.markQueueDirty(q)
	}
	if !run.Status.Final() {
		e.end(run, Cancelled, "")
	}
}
