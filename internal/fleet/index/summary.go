package index

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/natron/natron/internal/compress"
)

// summariesAtOnce is how many summaries share a row. Neighbours are much alike, and so compress well.
const summariesAtOnce = 64

// A Summary is what a timeline shows of an event, masked.
//
// The index has it so that a timeline need not read the events. One minion's lie far
// apart, and JetStream loads a file of some megabytes for each.
type Summary struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // the encoder reads its tag

	Seq  uint64
	Time time.Time
	Kind Kind
	// Minion is empty for an Announcement.
	Minion string
	// Name is a job's function, or else the event's tag.
	Name string
	// Run is the id of the run that led to it.
	Run                 string
	JID, Status, Detail string
}

// A Kind says what sort of event a Summary is of.
type Kind uint8

// The kinds.
const (
	Plain Kind = iota
	Announcement
	Return
	// PingReturn answers one of Natron's own pings.
	PingReturn
)

// AddSummary adds that of the next event.
func (b *Batch) AddSummary(s Summary) {
	b.unpacked = append(b.unpacked, s)
	if len(b.unpacked) == summariesAtOnce {
		b.packSummaries()
	}
}

func (b *Batch) packSummaries() {
	if len(b.unpacked) == 0 {
		return
	}
	b.encoded.Reset()
	_ = msgpack.NewEncoder(&b.encoded).Encode(b.unpacked) // text, numbers and times always encode
	last := b.unpacked[len(b.unpacked)-1].Seq
	b.summaries = append(b.summaries, int64(last), compress.Encode(nil, b.encoded.Bytes()))
	b.unpacked = b.unpacked[:0]
}

// Summary returns that of an event to which a posting has led. It may not be
// found, if retention has dropped the event meanwhile.
func (x *Index) Summary(ctx context.Context, seq uint64) (s Summary, isFound bool, err error) {
	var rows [][]byte
	err = x.transact(ctx, func(tx transaction) (err error) {
		rows, err = column[[]byte](tx, `SELECT packed FROM summaries WHERE last >= ? ORDER BY last LIMIT 1`, seq)
		return err
	})
	if err != nil || len(rows) == 0 {
		return Summary{}, false, err
	}
	var chunk []Summary
	packed, err := compress.Decode(nil, rows[0])
	if err == nil {
		err = msgpack.Unmarshal(packed, &chunk)
	}
	if err != nil {
		return Summary{}, false, fmt.Errorf("read the summary of event %d: %w", seq, err)
	}
	i := slices.IndexFunc(chunk, func(s Summary) bool { return s.Seq == seq })
	if i < 0 {
		return Summary{}, false, nil
	}
	return chunk[i], true, nil
}
