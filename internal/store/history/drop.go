package history

import (
	"context"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

// Search returns the sequence number of the first page filed at or after t, or the one past the end.
func (h *History) Search(ctx context.Context, t time.Time) (uint64, error) {
	return h.log.Search(ctx, t, func(m store.Message) (time.Time, error) {
		p, err := parsePage(m)
		return p.heading.Time, err
	})
}

// Drop removes the pages from first up to before, once it has copied the spared runs aside.
func (h *History) Drop(ctx context.Context, first, before uint64, spared map[engine.RunID]bool) error {
	if len(spared) == 0 {
		return h.log.DropBefore(ctx, before)
	}
	for m, err := range h.log.Range(ctx, first, before-1) {
		if err != nil {
			return err
		}
		if err := h.keep(ctx, m, spared); err != nil {
			return err
		}
	}
	return h.log.DropBefore(ctx, before)
}

func (h *History) keep(ctx context.Context, m store.Message, spared map[engine.RunID]bool) error {
	p, err := parsePage(m)
	if err != nil {
		return err
	}
	var copies []store.Message
	for _, record := range p.records {
		if id := record.ID(); spared[id] {
			copies = append(copies, newDraft(KeptTopic(id), p.heading.encode(), record).message())
		}
	}
	return h.kept.Append(ctx, copies)
}
