// Package auditlog stores the audit record, and reads it back.
//
// A page is one message: a heading, and then entries, a line of JSON each, which are
// compressed if they are many. The journal's owner writes the entries for changes
// (changes.go). Any instance writes those that are no change (notes.go).
package auditlog

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/compress"
	"github.com/natron/natron/internal/store"
)

const (
	topicChanges = "changes"
	topicNotes   = "notes"
)

const (
	// maxPageEntries is part of every Cursor, and so must not change.
	maxPageEntries = 1000
	maxPageSize    = 256 << 10 // before compression
	minCompressed  = 1 << 10
)

// A Log is the audit record of a store. It is safe for concurrent use.
type Log struct{ store *store.Store }

// New returns the audit record in s.
func New(s *store.Store) *Log { return &Log{store: s} }

type heading struct {
	Format int `json:"v"`
	// Time is when the page was stored. No entry in it is later.
	Time       time.Time `json:"time"`
	Compressed bool      `json:"compressed,omitempty"`
}

// encodePage returns a page with the first few records, at least one, and how many those are.
func (l *Log) encodePage(records []audit.Record) (page []byte, count int, err error) {
	head := heading{Format: store.Format, Time: l.store.Clock.Now()}
	limit := min(maxPageSize, l.store.Audit.MaxMessage()/2)
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for count < min(len(records), maxPageEntries) && lines.Len() < limit {
		if err := encoder.Encode(records[count]); err != nil {
			return nil, 0, err
		}
		count++
	}
	body := lines.Bytes()
	if len(body) >= minCompressed {
		head.Compressed = true
		body = compress.Encode(nil, body)
	}
	text, err := json.Marshal(head)
	return slices.Concat(text, []byte{'\n'}, body), count, err
}

func splitPage(m store.Message) (head heading, body []byte, err error) {
	text, body, _ := bytes.Cut(m.Data, []byte{'\n'})
	if err := json.Unmarshal(text, &head); err != nil {
		return head, nil, unreadable(m, err)
	}
	return head, body, store.CheckFormat(head.Format)
}

// RecordsIn returns the entries of a page, oldest first.
func RecordsIn(m store.Message) ([]audit.Record, error) {
	head, body, err := splitPage(m)
	if err != nil {
		return nil, err
	}
	if head.Compressed {
		body, err = compress.Decode(nil, body)
		if err != nil {
			return nil, unreadable(m, err)
		}
	}
	var records []audit.Record
	for line := range bytes.Lines(body) {
		var record audit.Record
		if err := json.Unmarshal(line, &record); err != nil {
			return nil, unreadable(m, err)
		}
		records = append(records, record)
	}
	return records, nil
}

func unreadable(m store.Message, cause error) error {
	return store.Damaged("message %d of the audit log cannot be read (%v)", m.Seq, cause)
}

// firstStoredSince returns the sequence number of the first page stored at or after t, or the one past the end.
func (l *Log) firstStoredSince(ctx context.Context, t time.Time) (uint64, error) {
	return l.store.Audit.Search(ctx, t, func(m store.Message) (time.Time, error) {
		head, _, err := splitPage(m)
		return head.Time, err
	})
}

// DropOlder removes the pages that were stored before t.
func (l *Log) DropOlder(ctx context.Context, t time.Time) error {
	state, err := l.store.Audit.State(ctx)
	if err != nil {
		return err
	}
	firstYoung, err := l.firstStoredSince(ctx, t)
	if err != nil || firstYoung <= state.First {
		return err
	}
	return l.store.Audit.DropBefore(ctx, firstYoung)
}
