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
	"time"
)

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
	var to *restoration
	for {
		var line backupLine
		if err := dec.Decode(&line); err != nil {
			return damaged(err)
		}
		i := slices.IndexFunc(s.Logs(), func(l *Log) bool { return l.Name == line.Log })
		switch {
		case to != nil && line.Topic != "":
			err = to.add(ctx, line)
		case to != nil && line.End:
			if _, err := io.Copy(io.Discard, zr); err != nil { // checks gzip's sum
				return damaged(err)
			}
			return to.flush(ctx)
		case i < 0:
			err = damaged(errors.New("a line belongs to no log"))
		default:
			if to != nil {
				err = to.flush(ctx)
			}
			to = &restoration{Store: s, log: s.Logs()[i], next: 1}
			// Runs refer to events by place, so events must get their old places back.
			if err == nil && to.log == s.Events {
				to.next, err = line.Seq, to.log.recreate(ctx, line.Seq)
			}
		}
		if err != nil {
			return err
		}
	}
}

func damaged(err error) error { return fmt.Errorf("the backup is damaged or cut short: %w", err) }

// A restoration fills one log.
type restoration struct {
	*Store
	log   *Log
	next  uint64 // the place of the next message
	batch []Message
	size  int
}

func (r *restoration) add(ctx context.Context, line backupLine) error {
	if r.log == r.Events && line.Seq != r.next {
		return damaged(fmt.Errorf("event %d is out of place", line.Seq))
	}
	if len(line.Data) > r.log.MaxMessage() {
		return fmt.Errorf("the backup holds a message of %d bytes: raise the NATS servers' max_payload", len(line.Data))
	}
	r.batch = append(r.batch, Message{Topic: line.Topic, At: r.next, Data: line.Data})
	if r.next, r.size = r.next+1, r.size+len(line.Data); len(r.batch) < maxBatch && r.size < maxPageBytes {
		return nil
	}
	return r.flush(ctx)
}

func (r *restoration) flush(ctx context.Context) error {
	rest := r.batch
	r.batch, r.size = nil, 0
	for giveUp := time.Now().Add(patience); ; time.Sleep(pause) {
		err := r.log.Append(ctx, rest)
		if !errors.Is(err, ErrMoved) || time.Now().After(giveUp) {
			return err
		}
		state, err := r.log.State(ctx) // an acknowledgement was late
		if err != nil {
			return err
		}
		rest = slices.DeleteFunc(rest, func(m Message) bool { return m.At <= state.Last })
	}
}

func (l *Log) recreate(ctx context.Context, first uint64) error {
	if err := l.js.DeleteStream(ctx, l.cfg.Name); err != nil {
		return l.wrap(err)
	}
	l.cfg.FirstSeq = first
	return l.open(ctx)
}
