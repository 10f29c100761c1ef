package reactor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/sinks"
)

// openCouriers gives each courier its saved queue, and sets it to work.
func (t *term) openCouriers() error {
	for _, sink := range t.loop.rules.Sinks() {
		courier, isCourier := sink.(sinks.Courier)
		if !isCourier {
			continue
		}
		kind := sink.Kind().Name
		saved := maps.Clone(t.loop.engine.Ledger(kind))
		if err := courier.Open(saved, ledger{loop: t.loop, kind: kind}); err != nil {
			return fmt.Errorf("%w: queue of %s: %w", store.ErrUnreadable, kind, err)
		}
		t.work.Go(func() { courier.Deliver(t.ctx) })
	}
	return nil
}

// A ledger is a courier's part of the journal.
type ledger struct {
	loop *loop
	kind string
}

func (l ledger) Commit(ctx context.Context, entries map[string]json.RawMessage, receipts ...sinks.Receipt) error {
	return l.loop.do(ctx, func() { l.loop.engine.Record(l.kind, entries, receipts) })
}
