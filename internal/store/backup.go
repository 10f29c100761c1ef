package store

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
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

var errOvertaken = errors.New("old messages were dropped while the backup read them: run it again")

// Backup writes every log to w while they are in use. The journal is read
// first, so all that it refers to is in the logs that are read after it. Restoring
// is then like recovering from a crash at that moment.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	zw, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	enc := json.NewEncoder(zw)
	if err := enc.Encode(backupLine{Format: Format}); err != nil {
		return err
	}
	for _, log := range s.Logs() {
		if err := s.backupLog(ctx, log, enc); err != nil {
			return err
		}
	}
	if err := enc.Encode(backupLine{End: true}); err != nil {
		return err
	}
	return zw.Close()
}

func (s *Store) backupLog(ctx context.Context, log *Log, enc *json.Encoder) error {
	state, err := log.State(ctx)
	if err != nil {
		return err
	}
	if err := enc.Encode(backupLine{Log: log.Name, Seq: state.First}); err != nil {
		return err
	}
	for next := state.First; ; {
		whole := true
		for m, err := range log.Range(ctx, next, state.Last) {
			if err != nil {
				return err
			}
			if m.Seq != next && log == s.Events && next != state.First {
				return errOvertaken
			}
			whole, next = whole && m.Seq == next, m.Seq+1
			if err := enc.Encode(backupLine{Seq: m.Seq, Topic: m.Topic, Data: m.Data}); err != nil {
				return err
			}
		}
		if log != s.Journal || whole && next > state.Last {
			return nil
		}
		// The journal was compacted meanwhile. Read on, to take in the new snapshot.
		if state, err = log.State(ctx); err != nil {
			return err
		}
		next = max(next, state.First)
	}
}

// Restore fills a store that has never been used from a backup. If it fails,
// the store is left empty.
func (s *Store) Restore(ctx context.Context, r io.Reader) error {
	for _, log := range s.Logs() {
		if state, err := log.State(ctx); err != nil {
			return err
		} else if state.Last > 0 {
			return errors.New("there is data here already: restore into an empty data_dir, or delete the NATRON_ streams of the cluster")
		}
	}
	err := s.restore(ctx, r)
	if err != nil {
		for _, log := range s.Logs() {
			err = errors.Join(err, log.recreate(context.WithoutCancel(ctx), 0))
		}
	}
	return err
}

func (s *Store) restore(ctx context.Context, r io.Reader) error {
	zr, err := gzip.NewReader(bufio.NewReader(r))
	if err != nil {
		return fmt.Errorf("not a Natron backup: %w", err)
	}
	dec := json.NewDecoder(zr)
	var heading backupLine
	if err := dec.Decode(&heading); err != nil || heading.Format == 0 {
		return errors.New("not a Natron backup")
	}
	if err := CheckFormat(heading.Format); err != nil {
		return err
	}
	var (
		log   *Log
		batch []Message
		size  int
		fresh bool // no message of this log has been read yet
	)
	for {
		var line backupLine
		if err := dec.Decode(&line); err != nil {
			return fmt.Errorf("the backup is damaged or cut short: %w", err)
		}
		if len(batch) > 0 && (line.Topic == "" || len(batch) == maxBatch || size > maxPageBytes) {
			if err := log.Append(ctx, batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
		if line.End {
			_, err := io.Copy(io.Discard, zr) // checks gzip's sum
			return err
		}
		if i := slices.IndexFunc(s.Logs(), func(l *Log) bool { return l.Name == line.Log }); i >= 0 {
			log, fresh = s.Logs()[i], true
		} else if log == nil || line.Topic == "" {
			return errors.New("the backup is damaged: a message belongs to no log")
		}
		// Runs refer to events by place, so events must get their old places back.
		if fresh && log == s.Events {
			if err := log.recreate(ctx, line.Seq); err != nil {
				return err
			}
		}
		if line.Topic != "" {
			m := Message{Topic: line.Topic, Data: line.Data}
			if s.Shared { // a cluster may lose an acknowledgement
				m.ID = fmt.Sprint("restored-", line.Seq)
			}
			batch, size, fresh = append(batch, m), size+len(m.Data), false
		}
	}
}

func (l *Log) recreate(ctx context.Context, first uint64) error {
	if err := l.js.DeleteStream(ctx, l.cfg.Name); err != nil {
		return l.wrap(err)
	}
	l.cfg.FirstSeq = first
	return l.open(ctx)
}
