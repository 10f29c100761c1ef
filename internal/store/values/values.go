// Package values stores the large results and states of steps: once, compressed,
// and apart from the journal and history, which only refer to them.
//
// A value is one or more messages. Each is a heading line, and then a packed part.
package values

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/compress"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

const (
	topic = "value"
	// maxPart keeps each write short, as the journal shares the connection and the disk.
	maxPart = 256 << 10
	// partOverhead allows for the heading, and for data that packing makes larger.
	partOverhead = 1 << 10
)

// Values are the large values of a store. The methods are safe for concurrent use.
type Values struct {
	store *store.Store
	// turn lets one value be written at a time, so that many cannot crowd out a commit.
	turn chan struct{}
	last atomic.Uint64 // the highest sequence number that Put has seen
}

// New returns the values in s.
func New(s *store.Store) *Values { return &Values{store: s, turn: make(chan struct{}, 1)} }

type heading struct {
	Format int       `json:"v"`
	Time   time.Time `json:"time"`
}

// KeptTopic is the topic under which the part at seq is kept aside from retention.
func KeptTopic(seq uint64) string { return fmt.Sprintf("value.%d", seq) }

// Next returns a sequence number that no later Put will go below.
func (v *Values) Next() uint64 { return v.last.Load() + 1 }

// Put stores data durably.
func (v *Values) Put(ctx context.Context, data []byte) (*engine.ValueRef, error) {
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	head, err := json.Marshal(heading{Format: store.Format, Time: v.store.Clock.Now()})
	if err != nil {
		return nil, err
	}
	head = append(head, '\n')
	ref := &engine.ValueRef{Size: len(data)}
	for part := range slices.Chunk(data, min(maxPart, v.store.Values.MaxMessage()-partOverhead)) {
		msgs := []store.Message{{Topic: topic, Data: compress.Encode(slices.Clip(head), part)}}
		if err := v.store.Values.Append(ctx, msgs); err != nil {
			return nil, err
		}
		v.last.Store(msgs[0].Seq)
		ref.Parts = append(ref.Parts, msgs[0].Seq)
	}
	return ref, nil
}

// Get returns what Put stored, or engine.ErrValueGone once retention has dropped it.
func (v *Values) Get(ctx context.Context, ref *engine.ValueRef) ([]byte, error) {
	data := make([]byte, 0, ref.Size)
	for _, seq := range ref.Parts {
		m, err := v.find(ctx, seq)
		if err != nil {
			return nil, err
		}
		_, packed, err := split(m)
		if err != nil {
			return nil, err
		}
		data, err = compress.Decode(data, packed)
		if err != nil {
			return nil, fmt.Errorf("%w: value %d: %w", store.ErrUnreadable, seq, err)
		}
	}
	return data, nil
}

func (v *Values) find(ctx context.Context, seq uint64) (store.Message, error) {
	for m, err := range v.store.Values.Range(ctx, seq, seq) {
		return m, err
	}
	for m, err := range v.store.Kept.Topic(ctx, KeptTopic(seq)) {
		return m, err
	}
	return store.Message{}, engine.ErrValueGone
}

// Search returns the sequence number of the first part stored at or after t, or the one past the end.
func (v *Values) Search(ctx context.Context, t time.Time) (uint64, error) {
	return v.store.Values.Search(ctx, t, func(m store.Message) (time.Time, error) {
		head, _, err := split(m)
		return head.Time, err
	})
}

func split(m store.Message) (heading, []byte, error) {
	line, packed, _ := bytes.Cut(m.Data, []byte{'\n'})
	var head heading
	if err := json.Unmarshal(line, &head); err != nil {
		return head, nil, fmt.Errorf("%w: value %d: %w", store.ErrUnreadable, m.Seq, err)
	}
	return head, packed, store.CheckFormat(head.Format)
}
