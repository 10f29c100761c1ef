package store

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"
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

var errOvertaken = errors.New("old events or runs were dropped while the backup read them: run it again")

// Backup writes every log to w while they are in use. The journal is read
// first, so all that it refers to is in the logs that are read after it, unless
// some of that is dropped meanwhile. Restoring is then like recovering from a
// crash at that moment.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	zw, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	b := &backup{Store: s, enc: json.NewEncoder(zw)}
	if err := b.write(ctx, backupLine{Format: Format}); err != nil {
		return err
	}
	before, err := b.oldest(ctx)
	if err != nil {
		return err
	}
	for _, log := range s.Logs() {
		if err := b.copy(ctx, log); err != nil {
			return err
		}
	}
	if after, err := b.oldest(ctx); err != nil {
		return err
	} else if after != before {
		return errOvertaken
	}
	if err := b.write(ctx, backupLine{End: true}); err != nil {
		return err
	}
	return zw.Close()
}

type backup struct {
	*Store
	enc   *json.Encoder
	asked time.Time
}

// write also renews the hold, so a backup whose reader has stalled holds nothing up.
func (b *backup) write(ctx context.Context, line backupLine) error {
	if time.Since(b.asked) > BackupHold/10 {
		b.asked = time.Now()
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if _, err := b.Ask(ctx, TopicBackup, nil); err != nil && !errors.Is(err, nats.ErrNoResponders) {
			return fmt.Errorf("put off retention: %w", err)
		}
	}
	return b.enc.Encode(line)
}

func (b *backup) oldest(ctx context.Context) (places [2]uint64, err error) {
	for i, log := range []*Log{b.Events, b.History} {
		state, err := log.State(ctx)
		if err != nil {
			return places, err
		}
		places[i] = state.First
	}
	return places, nil
}

func (b *backup) copy(ctx context.Context, log *Log) error {
	state, err := log.State(ctx)
	if err != nil {
		return err
	}
	if err := b.write(ctx, backupLine{Log: log.Name, Seq: state.First}); err != nil {
		return err
	}
	for next := state.First; ; {
		whole := true
		for m, err := range log.Range(ctx, next, state.Last) {
			if err != nil {
				return err
			}
			whole, next = whole && m.Seq == next, m.Seq+1
			if err := b.write(ctx, backupLine{Seq: m.Seq, Topic: m.Topic, Data: m.Data}); err != nil {
				return err
			}
		}
		if log != b.Journal || whole && next > state.Last {
			return nil
		}
		// The journal was compacted meanwhile. Read on, to take in the new snapshot.
		if state, err = log.State(ctx); err != nil {
			return err
		}
		next = max(next, state.First)
	}
}

// IsBackup reports whether r starts as a backup does.
func IsBackup(r io.Reader) bool {
	var heading backupLine
	zr, err := gzip.NewReader(r)
	return err == nil && json.NewDecoder(io.LimitReader(zr, 1<<10)).Decode(&heading) == nil && heading.Format > 0
}
