package reactor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/value"
)

// A message of history is a heading and then finished runs, a line of JSON each.
// Its topic comes from the place of their events, so that a run can be found by
// its id with few subjects and no index.
const (
	bucketSize   = 1024 // events
	maxPageSize  = 128 << 10
	filingPause  = 20 * time.Millisecond // lets runs share a write
	maxFiledOnce = 8192
)

type heading struct {
	Format int       `json:"v"`
	Time   time.Time `json:"time"`
}

func bucket(seq uint64) string { return strconv.FormatUint(seq/bucketSize, 10) }

// fileHistory moves finished runs from the journal to history. A crash in
// between files a run twice, which readers allow for.
func (t *term) fileHistory() {
	for runs := range t.finished.batches(t.ctx, maxFiledOnce) {
		t.persist("write history", func() error {
			pages, err := t.paginate(runs)
			if err != nil {
				return err
			}
			return t.store.History.Append(t.ctx, pages)
		})
		if t.ctx.Err() == nil {
			_ = t.do(t.ctx, func() { t.engine.Filed(runs); t.unsaved = true }) // or else the next term files them again
		}
		if len(runs) < maxFiledOnce {
			pause(t.ctx, filingPause)
		}
	}
}

func (t *term) paginate(runs []*engine.Run) ([]store.Message, error) {
	head, err := json.Marshal(heading{store.Format, time.Now().UTC()})
	if err != nil {
		return nil, err
	}
	var pages []store.Message
	current := map[string]int{} // the page being filled for each topic
	for _, run := range runs {
		line, err := encodeRun(run, t.store.History.MaxMessage()-len(head)-1)
		if err != nil {
			return nil, err
		}
		topic := bucket(run.ID.Seq)
		i, open := current[topic]
		if !open || len(pages[i].Data)+len(line) > maxPageSize {
			i, pages = len(pages), append(pages, store.Message{Topic: topic, Data: slices.Clone(head)})
			current[topic] = i
		}
		pages[i].Data = append(append(pages[i].Data, '\n'), line...)
	}
	return pages, nil
}

// encodeRun fits a run in one message, if need be by visibly trimming its steps.
func encodeRun(run *engine.Run, limit int) ([]byte, error) {
	line, err := json.Marshal(run)
	for room := limit / (len(run.Steps) + 1); err == nil && len(line) > limit; room /= 2 {
		run = run.Clone()
		if room < 64 {
			run.Events, run.Steps = run.Events[:min(len(run.Events), 100)], run.Steps[:min(len(run.Steps), 100)]
			run.Reason += " [the record was too large, and has been cut]"
		}
		for i := range run.Steps {
			s := &run.Steps[i]
			s.Links, s.Jobs = s.Links[:min(len(s.Links), room/128)], s.Jobs[:min(len(s.Jobs), room/128)]
			s.Error = s.Error[:min(len(s.Error), room)]
			for _, text := range []*json.RawMessage{&s.Result, &s.With, &s.Args} {
				if v, undecodable := value.DecodeOrdered(*text); undecodable == nil {
					*text, _ = value.Trim(v, room) // what decoded encodes
				}
			}
		}
		line, err = json.Marshal(run)
	}
	return line, err
}

func splitPage(m store.Message) (heading, [][]byte, error) {
	lines := bytes.Split(m.Data, []byte{'\n'})
	var head heading
	if err := json.Unmarshal(lines[0], &head); err != nil {
		return head, nil, fmt.Errorf("history message %d: %w", m.Seq, err)
	}
	return head, lines[1:], store.CheckFormat(head.Format)
}

// lines yields the runs of pages, still encoded, the last of each page first.
// It stops at a page that was filed before since.
func lines(pages iter.Seq2[store.Message, error], since time.Time) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for m, err := range pages {
			head, runs, bad := splitPage(m)
			if err == nil && bad == nil && head.Time.Before(since) {
				return
			}
			if err != nil || bad != nil {
				yield(nil, cmp.Or(err, bad))
				return
			}
			for _, line := range slices.Backward(runs) {
				if !yield(line, nil) {
					return
				}
			}
		}
	}
}

func decodeRun(line []byte) (*engine.Run, error) {
	run := new(engine.Run)
	if err := json.Unmarshal(line, run); err != nil {
		return nil, fmt.Errorf("stored run: %w", err)
	}
	return run, nil
}

// idOf reads a run's id without decoding the rest. It is the first field.
func idOf(line []byte) engine.RunID {
	var id engine.RunID
	text, _, _ := bytes.Cut(bytes.TrimPrefix(line, []byte(`{"id":"`)), []byte{'"'})
	_ = id.UnmarshalText(text) // no run has the zero id
	return id
}

// ErrNoRun reports an id that no stored run has.
var ErrNoRun = errors.New("no such run")

// An archive finds filed runs by id. It keeps the last bucket that it read.
type archive struct {
	store *store.Store
	topic string
	runs  map[engine.RunID][][]byte
}

func (a *archive) load(ctx context.Context, seq uint64) error {
	if a.topic == bucket(seq) {
		return nil
	}
	a.topic, a.runs = "", map[engine.RunID][][]byte{}
	for line, err := range lines(a.store.History.Topic(ctx, bucket(seq)), time.Time{}) {
		if err != nil {
			return err
		}
		a.runs[idOf(line)] = append(a.runs[idOf(line)], line)
	}
	a.topic = bucket(seq)
	return nil
}

// find returns the latest revision of a run.
func (a *archive) find(ctx context.Context, id engine.RunID) (*engine.Run, error) {
	if err := a.load(ctx, id.Seq); err != nil {
		return nil, err
	}
	records := a.runs[id]
	if records == nil {
		for line, err := range lines(a.store.Kept.Topic(ctx, keptRun+id.String()), time.Time{}) {
			if err != nil {
				return nil, err
			}
			records = append(records, line)
		}
	}
	var latest *engine.Run
	for _, line := range records {
		run, err := decodeRun(line)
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
