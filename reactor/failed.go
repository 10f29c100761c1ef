package reactor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/history"
	"github.com/natron/natron/internal/store/values"
)

const (
	// failedWater is the percentage of the store's size from which failed runs are warned of.
	failedWater = 25
	// restFactor keeps the counting of very many failed runs to a small share of the time.
	restFactor       = 20
	maxExpiredAtOnce = 256
)

// failedRuns counts the bytes that failed runs hold, which retention may not free,
// and dismisses those that are past the age limit, if there is one.
type failedRuns struct {
	store   *store.Store
	history *history.History
	log     *slog.Logger
	loop    *loop
	retain  time.Duration // 0 for no limit
	clock   store.Reading // as in retention

	bytes atomic.Int64

	// What has been measured is not read again.
	records    map[engine.RunID]failedRecord
	eventSizes map[uint64]int64
	valueSizes map[uint64]int64
}

type failedRecord struct {
	ended time.Time
	size  int64
}

func newFailedRuns(r *Reactor, l *loop) *failedRuns {
	return &failedRuns{
		store:   r.store,
		history: r.history,
		log:     r.log,
		loop:    l,
		retain:  r.cfg.RetainFailed,
		clock:   r.store.Clock.Read(),
	}
}

func (f *failedRuns) run(ctx context.Context) {
	pause := time.Second
	for retry.Sleep(ctx, pause) {
		began := time.Now()
		if err := f.review(ctx); err != nil && ctx.Err() == nil {
			f.log.Warn("cannot review the failed runs", "error", err)
		}
		pause = min(max(restFactor*time.Since(began), time.Second), time.Minute)
	}
}

func (f *failedRuns) review(ctx context.Context) error {
	var failed map[engine.RunID]engine.Refs
	if err := f.loop.do(ctx, func() { failed = f.loop.engine.FailedRefs() }); err != nil {
		return err
	}
	bytes, err := f.measure(ctx, failed)
	if err != nil {
		return err
	}
	wasWarned := failedWarning(f.store, f.bytes.Swap(bytes)) != ""
	if warning := failedWarning(f.store, bytes); warning != "" && !wasWarned {
		f.log.Warn("failed runs are filling the disk", "advice", warning)
	}
	return f.expire(ctx)
}

// failedWarning says what to do about failed runs that hold so many bytes, if anything.
func failedWarning(s *store.Store, bytes int64) string {
	if bytes <= s.MaxSize/100*failedWater {
		return ""
	}
	const format = "failed runs hold %.1f MiB, which bus.max_size does not bound: retry or dismiss them, or set bus.retain_failed"
	return fmt.Sprintf(format, float64(bytes)/(1<<20))
}

// measure counts an event or a value once, however many runs need it.
func (f *failedRuns) measure(ctx context.Context, failed map[engine.RunID]engine.Refs) (int64, error) {
	eventSizes := f.newSizer(f.store.Events, store.KeptEvent, f.eventSizes)
	valueSizes := f.newSizer(f.store.Values, values.KeptTopic, f.valueSizes)
	for _, refs := range failed {
		if err := eventSizes.add(ctx, refs.Events); err != nil {
			return 0, err
		}
		if err := valueSizes.add(ctx, refs.Values); err != nil {
			return 0, err
		}
	}
	f.eventSizes = eventSizes.sizes
	f.valueSizes = valueSizes.sizes

	if err := f.readRecords(ctx, failed); err != nil {
		return 0, err
	}
	bytes := eventSizes.total + valueSizes.total
	for _, record := range f.records {
		bytes += record.size
	}
	return bytes, nil
}

func (f *failedRuns) readRecords(ctx context.Context, failed map[engine.RunID]engine.Refs) error {
	records := map[engine.RunID]failedRecord{}
	var unread []engine.RunID
	for id := range failed {
		if record, isRead := f.records[id]; isRead {
			records[id] = record
		} else {
			unread = append(unread, id)
		}
	}
	f.records = records
	for run, err := range f.filed(ctx, unread) {
		if err != nil {
			return err
		}
		f.note(run)
	}
	return nil
}

func (f *failedRuns) note(run *engine.Run) {
	text, _ := json.Marshal(run) // it has just been decoded
	f.records[run.ID] = failedRecord{ended: run.Ended, size: int64(len(text))}
}

// filed yields the records of those runs that have reached history.
func (f *failedRuns) filed(ctx context.Context, ids []engine.RunID) iter.Seq2[*engine.Run, error] {
	slices.SortFunc(ids, engine.RunID.Compare) // a Finder is quick on neighbours
	return func(yield func(*engine.Run, error) bool) {
		finder := f.history.Finder()
		for _, id := range ids {
			run, err := finder.Find(ctx, id)
			if !errors.Is(err, history.ErrNoRun) && !yield(run, err) {
				return
			}
		}
	}
}

func (f *failedRuns) expire(ctx context.Context) error {
	if f.retain == 0 {
		return nil
	}
	since := duration.Earlier(f.clock.Now(), f.store.Clock.Now()).Add(-f.retain)
	isYoung := func(id engine.RunID) bool { return !f.records[id].ended.Before(since) }
	old := slices.DeleteFunc(slices.SortedFunc(maps.Keys(f.records), engine.RunID.Compare), isYoung)
	for ids := range slices.Chunk(old, maxExpiredAtOnce) {
		var expired []*engine.Run
		for run, err := range f.filed(ctx, ids) {
			if err != nil {
				return err
			}
			f.note(run) // it may have been retried, and have failed again
			if !isYoung(run.ID) {
				expired = append(expired, run)
			}
		}
		if err := f.loop.do(ctx, func() { f.dismiss(expired) }); err != nil {
			return err
		}
	}
	return nil
}

// dismiss runs on the loop. It leaves a run that is open, whose record is not the latest word.
func (f *failedRuns) dismiss(expired []*engine.Run) {
	by := audit.Service("bus.retain_failed, after " + duration.Format(f.retain))
	for _, run := range expired {
		if f.loop.engine.IsOpen(run.ID) {
			continue
		}
		cmd := engine.Command{Action: audit.Dismiss, Run: run.ID, By: by}
		if err := f.loop.engine.Do(cmd, engine.Lookups{Filed: run}); err == nil { // or somebody else was quicker
			f.log.Warn("dismissed a failed run, which is older than bus.retain_failed", "run", run.ID.String(), "rule", run.Rule)
		}
	}
}

// A sizer adds up the stored sizes of messages of one log, wherever they now are.
type sizer struct {
	log, kept *store.Log
	keptTopic func(seq uint64) string
	known     map[uint64]int64 // from the last count

	sizes map[uint64]int64
	total int64
}

func (f *failedRuns) newSizer(log *store.Log, keptTopic func(seq uint64) string, known map[uint64]int64) *sizer {
	return &sizer{log: log, kept: f.store.Kept, keptTopic: keptTopic, known: known, sizes: map[uint64]int64{}}
}

func (s *sizer) add(ctx context.Context, seqs []uint64) error {
	for _, seq := range seqs {
		if _, isCounted := s.sizes[seq]; isCounted {
			continue
		}
		size, err := s.sizeOf(ctx, seq)
		if err != nil {
			return err
		}
		s.sizes[seq] = size
		s.total += size
	}
	return nil
}

func (s *sizer) sizeOf(ctx context.Context, seq uint64) (int64, error) {
	if size, isKnown := s.known[seq]; isKnown {
		return size, nil
	}
	for m, err := range s.log.Range(ctx, seq, seq) {
		return int64(len(m.Data)), err
	}
	for m, err := range s.kept.Topic(ctx, s.keptTopic(seq)) {
		return int64(len(m.Data)), err
	}
	return 0, nil
}
