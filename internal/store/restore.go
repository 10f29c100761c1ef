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

// Restore fills a store that has never been used from a backup. If it fails,
// the store is left empty.
func (s *Store) Restore(ctx context.Context, r io.Reader) error {
	if err := s.checkUnused(ctx); err != nil {
		return err
	}
	return s.Replace(ctx, r)
}

// Replace is Restore for a store in any state, all of which is given up.
func (s *Store) Replace(ctx context.Context, r io.Reader) error {
	if err := s.empty(ctx); err != nil {
		return err
	}
	err := s.restore(ctx, r)
	if err == nil {
		return nil
	}
	return errors.Join(err, s.empty(context.WithoutCancel(ctx)))
}

// empty makes every log anew, in this release's format.
func (s *Store) empty(ctx context.Context) error {
	for _, log := range s.Logs() {
		if err := log.recreate(ctx, 0); err != nil {
			return err
		}
	}
	return s.resetWatermarks(ctx)
}

func (s *Store) checkUnused(ctx context.Context) error {
	for _, log := range s.Logs() {
		state, err := log.State(ctx)
		if err != nil {
			return err
		}
		if state.Last > 0 {
			return errors.New("there is data here already: restore into an empty data_dir, or delete the NATRON_ streams of the cluster")
		}
	}
	return nil
}

func (s *Store) restore(ctx context.Context, r io.Reader) error {
	unzipped, err := gzip.NewReader(bufio.NewReader(r))
	if err != nil {
		return fmt.Errorf("not a Natron backup: %w", err)
	}
	decoder := json.NewDecoder(unzipped)
	var heading backupLine
	if decoder.Decode(&heading) != nil || heading.Format == 0 {
		return errors.New("not a Natron backup")
	}
	if err := CheckFormat(heading.Format); err != nil {
		return err
	}
	to := &restorer{store: s}
	for {
		var line backupLine
		if err := decoder.Decode(&line); err != nil {
			return damagedBackup(err)
		}
		if line.End && to.log != nil {
			break
		}
		if err := to.take(ctx, line); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, unzipped); err != nil { // checks gzip's sum
		return damagedBackup(err)
	}
	return to.flush(ctx)
}

func damagedBackup(err error) error { return fmt.Errorf("the backup is damaged or cut short: %w", err) }

// A restorer fills one log after another.
type restorer struct {
	store *Store
	log   *Log   // the one being filled
	next  uint64 // the sequence number of its next message
	batch []Message
	size  int
}

func (r *restorer) take(ctx context.Context, line backupLine) error {
	if r.log != nil && line.Topic != "" {
		return r.add(ctx, line)
	}
	for _, log := range r.store.Logs() {
		if log.Name == line.Log {
			return r.begin(ctx, log, line.Seq)
		}
	}
	return damagedBackup(errors.New("a line belongs to no log"))
}

func (r *restorer) begin(ctx context.Context, log *Log, first uint64) error {
	if err := r.flush(ctx); err != nil {
		return err
	}
	r.log = log
	r.next = 1
	if !log.keepsNumbers {
		return nil
	}
	r.next = first
	if err := log.recreate(ctx, first); err != nil {
		return err
	}
	return r.store.resetWatermarks(ctx)
}

func (r *restorer) add(ctx context.Context, line backupLine) error {
	if r.log.keepsNumbers && line.Seq != r.next {
		return damagedBackup(fmt.Errorf("message %d of the %s log is out of place", line.Seq, r.log.Name))
	}
	if len(line.Data) > r.log.MaxMessage() {
		return fmt.Errorf("the backup holds a message of %d bytes: raise the NATS servers' max_payload", len(line.Data))
	}
	r.batch = append(r.batch, Message{Topic: line.Topic, At: r.next, Data: line.Data})
	r.next++
	r.size += len(line.Data)
	if len(r.batch) < maxBatch && r.size < maxPageBytes {
		return nil
	}
	return r.flush(ctx)
}

func (r *restorer) flush(ctx context.Context) error {
	rest := r.batch
	r.batch = nil
	r.size = 0
	if len(rest) == 0 {
		return nil
	}
	for range untilAnswered.Attempts(ctx) {
		if err := r.log.Append(ctx, rest); !errors.Is(err, ErrMoved) {
			return err
		}
		// An acknowledgement was late, so some are stored already.
		state, err := r.log.State(ctx)
		if err != nil {
			return err
		}
		rest = slices.DeleteFunc(rest, func(m Message) bool { return m.At <= state.Last })
	}
	return r.log.wrap(ErrMoved)
}

// recreate replaces the log with an empty one, whose next message gets the number first.
func (l *Log) recreate(ctx context.Context, first uint64) error {
	if err := l.js.DeleteStream(ctx, l.cfg.Name); err != nil {
		return l.wrap(err)
	}
	l.cfg.FirstSeq = first
	return l.open(ctx)
}
