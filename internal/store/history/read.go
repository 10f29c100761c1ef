package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

// ErrNoRun reports an id that no stored run has.
var ErrNoRun = errors.New("no such run")

// records yields the runs of pages, the last of each page first.
func records(pages iter.Seq2[store.Message, error]) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for m, err := range pages {
			if err != nil {
				yield(nil, err)
				return
			}
			p, err := parsePage(m)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, record := range slices.Backward(p.records) {
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}

// A Finder finds runs by id. It keeps the last bucket that it read, and so does
// not see what is filed there later. It is for one goroutine.
type Finder struct {
	history *History
	topic   string
	bucket  map[engine.RunID][]Record
	// unread has the bucket's events whose large runs are not in bucket.
	unread map[uint64]bool
}

// Finder returns a Finder that has read nothing yet.
func (h *History) Finder() *Finder { return &Finder{history: h} }

func (f *Finder) loadFor(ctx context.Context, id engine.RunID) error {
	if id.IsChild() {
		return f.loadBucket(ctx, topicOf(id))
	}
	return f.load(ctx, id.Seq)
}

// load reads all the runs of the event at seq, and the small ones of its neighbours.
func (f *Finder) load(ctx context.Context, seq uint64) error {
	if err := f.loadBucket(ctx, bucketTopic(seq)); err != nil {
		return err
	}
	if !f.unread[seq] {
		return nil
	}
	for record, err := range records(f.history.log.Topic(ctx, largeTopic(seq))) {
		if err != nil {
			return err
		}
		f.add(record)
	}
	delete(f.unread, seq)
	return nil
}

func (f *Finder) loadBucket(ctx context.Context, topic string) error {
	if f.topic == topic {
		return nil
	}
	f.topic = ""
	f.bucket = map[engine.RunID][]Record{}
	f.unread = map[uint64]bool{}
	for m, err := range f.history.log.Topic(ctx, topic) {
		if err != nil {
			return err
		}
		p, err := parsePage(m)
		if err != nil {
			return err
		}
		if p.heading.Large != 0 {
			f.unread[p.heading.Large] = true
		}
		for _, record := range slices.Backward(p.records) {
			f.add(record)
		}
	}
	f.topic = topic
	return nil
}

func (f *Finder) add(record Record) {
	id := record.ID()
	f.bucket[id] = append(f.bucket[id], record)
}

// RunsOf returns the ids of the filed runs that the event at seq made.
func (f *Finder) RunsOf(ctx context.Context, seq uint64) ([]engine.RunID, error) {
	if err := f.load(ctx, seq); err != nil {
		return nil, err
	}
	var ids []engine.RunID
	for id := range f.bucket {
		if id.Seq == seq {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, engine.RunID.Compare)
	return ids, nil
}

// CausedBelow returns the ids of the filed runs of the events at seqs, which are in
// order, that a child of the run with this id led to. It decodes no record.
func (f *Finder) CausedBelow(ctx context.Context, id engine.RunID, seqs []uint64) ([]engine.RunID, error) {
	hint := fmt.Appendf(nil, `"cause":{"run":"%s-`, id)
	var ids []engine.RunID
	for i, seq := range seqs {
		if err := f.load(ctx, seq); err != nil {
			return nil, err
		}
		if i+1 < len(seqs) && bucketTopic(seqs[i+1]) == f.topic {
			continue
		}
		for filed, records := range f.bucket {
			if bytes.Contains(records[0], hint) {
				ids = append(ids, filed)
			}
		}
	}
	slices.SortFunc(ids, engine.RunID.Compare)
	return ids, nil
}

// Find returns the latest revision of a run.
func (f *Finder) Find(ctx context.Context, id engine.RunID) (*engine.Run, error) {
	found, err := f.recordsOf(ctx, id)
	if err != nil {
		return nil, err
	}
	var latest *engine.Run
	for _, record := range found {
		run, err := record.Decode()
		if err != nil {
			return nil, err
		}
		if latest == nil || run.Revision > latest.Revision {
			latest = run
		}
	}
	if latest == nil {
		return nil, fmt.Errorf("%w: %s", ErrNoRun, id)
	}
	return latest, nil
}

func (f *Finder) recordsOf(ctx context.Context, id engine.RunID) ([]Record, error) {
	if err := f.loadFor(ctx, id); err != nil {
		return nil, err
	}
	if found := f.bucket[id]; found != nil {
		return found, nil
	}
	var kept []Record
	for record, err := range records(f.history.kept.Topic(ctx, KeptTopic(id))) {
		if err != nil {
			return nil, err
		}
		kept = append(kept, record)
	}
	return kept, nil
}
