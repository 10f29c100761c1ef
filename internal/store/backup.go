package store

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/natron/natron/internal/retry"
)

// A backup is gzipped JSON Lines: a heading, then for each log a line that
// names it and a line per message, then an end line, whose absence shows a cut file.
type backupLine struct {
	Format int    `json:"natron_backup,omitempty"`
	Log    string `json:"log,omitempty"`
	Seq    uint64 `json:"seq,omitempty"`
	Topic  string `json:"topic,omitempty"`
	Data   []byte `json:"data,omitempty"`
	End    bool   `json:"end,omitempty"`
}

// A backup asks on TopicBackup, as it reads, that nothing be dropped for BackupHold.
const (
	TopicBackup = "backup"
	BackupHold  = 10 * time.Second
)

var errOvertaken = errors.New("old events, runs or audit entries were dropped while the backup read them: run it again")

// Backup writes every log to w while they are in use. The journal is read
// first, so all that it refers to is in the logs that are read after it, unless
// some of that is dropped meanwhile. Restoring is then like recovering from a
// crash at that moment.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	if err := s.Damage(); err != nil {
		return err // a restore would hide it
	}
	b := &backup{store: s, file: NewBackupWriter(w)}
	if err := b.holdRetention(ctx); err != nil {
		return err
	}
	before, err := b.dropped(ctx)
	if err != nil {
		return err
	}
	for _, log := range s.backupOrder() {
		if err := b.copyLog(ctx, log); err != nil {
			return err
		}
	}
	if err := s.checkLogs(ctx); err != nil { // reading may have made JetStream cut a file off
		return err
	}
	after, err := b.dropped(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(after, before) {
		return errOvertaken
	}
	return b.file.Close()
}

// backupOrder puts the fleet's checkpoints first, so that none is ahead of the events.
func (s *Store) backupOrder() []*Log {
	others := slices.DeleteFunc(s.Logs(), func(log *Log) bool { return log == s.Fleet })
	return append([]*Log{s.Fleet}, others...)
}

// A BackupWriter writes a backup file.
type BackupWriter struct {
	zipped  *gzip.Writer
	encoder *json.Encoder
	isBegun bool
}

// NewBackupWriter returns a BackupWriter that writes to w.
func NewBackupWriter(w io.Writer) *BackupWriter {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	return &BackupWriter{zipped: zipped, encoder: json.NewEncoder(zipped)}
}

// Begin starts a log, whose first message has the sequence number first.
func (w *BackupWriter) Begin(log *Log, first uint64) error {
	if !w.isBegun {
		w.isBegun = true
		if err := w.encoder.Encode(backupLine{Format: Format}); err != nil {
			return err
		}
	}
	return w.encoder.Encode(backupLine{Log: log.Name, Seq: first})
}

// Add writes the next message of the log.
func (w *BackupWriter) Add(m Message) error {
	return w.encoder.Encode(backupLine{Seq: m.Seq, Topic: m.Topic, Data: m.Data})
}

// Close ends the file, which cannot be restored without that.
func (w *BackupWriter) Close() error {
	if err := w.encoder.Encode(backupLine{End: true}); err != nil {
		return err
	}
	return w.zipped.Close()
}

type backup struct {
	store  *Store
	file   *BackupWriter
	heldAt time.Time // when retention was last asked to wait
}

// add also renews the hold, so a backup whose reader has stalled holds nothing up.
func (b *backup) add(ctx context.Context, m Message) error {
	if time.Since(b.heldAt) > BackupHold/10 {
		if err := b.holdRetention(ctx); err != nil {
			return err
		}
	}
	return b.file.Add(m)
}

// holdRetention asks more than once, since an owner that is just stopping takes a
// request and never answers it.
func (b *backup) holdRetention(ctx context.Context) error {
	const tries = 5
	b.heldAt = time.Now()
	isUnanswered := func(err error) bool { return errors.Is(err, context.DeadlineExceeded) }
	err := retry.Policy{Pause: time.Millisecond, Patience: patience}.Do(ctx, isUnanswered, func() error {
		ctx, cancel := context.WithTimeout(ctx, patience/tries)
		defer cancel()
		_, err := b.store.Ask(ctx, TopicBackup, nil)
		return err
	})
	if err != nil && !errors.Is(err, ErrNoResponders) {
		return fmt.Errorf("put off retention: %w", err)
	}
	return nil
}

// dropped says how far retention has got in each log that it drops from.
func (b *backup) dropped(ctx context.Context) ([]uint64, error) {
	var counts []uint64
	for _, log := range []*Log{b.store.Events, b.store.History, b.store.Values, b.store.Kept, b.store.Audit} {
		state, err := log.State(ctx)
		if err != nil {
			return nil, err
		}
		counts = append(counts, state.absent())
	}
	return counts, nil
}

// copyLog writes one log. The journal needs care, and so do the fleet's checkpoints:
//
//  1. The backup reads the journal's first entries.
//  2. The owner writes a snapshot, and drops all entries before it.
//  3. The backup finds the rest of its range gone, and so lacks those changes.
//
// It then reads on to the new end, which takes in the snapshot.
func (b *backup) copyLog(ctx context.Context, log *Log) error {
	state, err := log.CheckEnd(ctx)
	if err != nil {
		return err
	}
	if err := b.file.Begin(log, state.First); err != nil {
		return err
	}
	next := state.First
	for {
		missedSome := false
		for m, err := range log.survey(ctx, next, state.Last, PageSize) {
			if err != nil {
				return err
			}
			if m.Missing {
				return log.missing(m.Seq)
			}
			missedSome = missedSome || m.Seq != next
			next = m.Seq + 1
			if err := b.add(ctx, m); err != nil {
				return err
			}
		}
		complete := !missedSome && next > state.Last
		isCompacted := log == b.store.Journal || log == b.store.Fleet
		if complete || !isCompacted {
			return nil
		}
		state, err = log.State(ctx)
		if err != nil {
			return err
		}
		next = max(next, state.First)
	}
}

// IsBackup reports whether r starts as a backup does.
func IsBackup(r io.Reader) bool {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return false
	}
	var heading backupLine
	err = json.NewDecoder(io.LimitReader(unzipped, 1<<10)).Decode(&heading)
	return err == nil && heading.Format > 0
}
