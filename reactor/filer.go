package reactor

import (
	"context"
	"log/slog"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store/history"
)

const (
	filingPause    = 20 * time.Millisecond // lets runs share a write
	maxFiledAtOnce = 8192
)

// The filer moves finished runs from the journal to history. A crash in between
// files a run twice, which readers allow for.
type filer struct {
	history *history.History
	log     *slog.Logger
	queue   *queue[*engine.Run]
}

func newFiler(r *Reactor) *filer {
	return &filer{history: r.history, log: r.log, queue: newQueue[*engine.Run]()}
}

func (f *filer) add(runs []*engine.Run) { f.queue.push(runs...) }

func (f *filer) run(ctx context.Context, l *loop) {
	for runs := range f.queue.batches(ctx, maxFiledAtOnce) {
		persist(ctx, f.log, "write history", func() error {
			return f.history.File(ctx, runs)
		})
		if ctx.Err() != nil {
			return
		}
		// If the term ends first, the next one files them again.
		_ = l.do(ctx, func() {
			l.engine.Filed(runs)
			l.dirty = true
		})
		if len(runs) < maxFiledAtOnce {
			retry.Sleep(ctx, filingPause)
		}
	}
}
