package sinks

import (
	"context"
	"encoding/json"
)

// A Courier is a Sink whose steps only queue their work, so that a slow
// receiver never holds up a run. Each step that Do finishes without an error is
// owed one Receipt.
type Courier interface {
	Sink

	// Open hands over the courier's durable state, which replaces any it holds. It
	// is called whenever this process takes charge of the runs, before any Do, and
	// must not commit to the ledger.
	Open(saved map[string]json.RawMessage, ledger Ledger) error

	// Deliver works off the queue until ctx ends. It is called once after each Open.
	Deliver(ctx context.Context)

	// End says that a run which used the courier has ended. It is called at least
	// once, and must not wait for deliveries. A failed run may later be retried,
	// and then ends again.
	End(ctx context.Context, end End) error
}

// An End says how a run ended.
type End struct {
	Run    Run
	Status string // succeeded, failed or cancelled
	Reason string // why it failed or was cancelled
}

// A Ledger keeps a Courier's state in the journal. All of it is held in memory
// too, so a courier must delete what it no longer needs.
type Ledger interface {
	// Commit stores entries, where nil deletes one, and files receipts, all or
	// nothing. It blocks until they are durable; concurrent calls share a write.
	// An error means that this process is no longer in charge, so an empty
	// commit, which costs little, asks whether it still is.
	Commit(ctx context.Context, entries map[string]json.RawMessage, receipts ...Receipt) error
}

// A Receipt says what became of one step's work.
type Receipt struct {
	Run, Step string
	// Error is why it was given up; empty if it was delivered.
	Error string
	// Pending marks a progress report, which does not settle the step: Error is
	// then why delivery is delayed.
	Pending bool
}
