// Package history stores finished runs, and finds them again.
//
// A page is one message: a heading and then runs, a line of JSON each. Its topic
// comes from the sequence number of their events, so that a run can be found by
// its id with few subjects and no index. A crash can file a run twice, and a
// retry files it again, so readers take the highest revision.
//
// Child runs have topics of their own, a few for each bucket, in which neighbouring
// items lie together. So a rollout of thousands slows the finding of no other run.
//
// A large run has a page to itself, under a topic for its event alone, so that
// finding another run never reads it. A heading under the usual topic points there.
package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

// BucketSize is how many events have their runs under one topic.
const BucketSize = 1024

// A History is the finished runs of a store. It is safe for concurrent use.
type History struct {
	log   *store.Log
	kept  *store.Log
	clock *store.Clock
}

// New returns the history in s.
func New(s *store.Store) *History { return &History{log: s.History, kept: s.Kept, clock: &s.Clock} }

func bucketTopic(seq uint64) string { return strconv.FormatUint(seq/BucketSize, 10) }

const (
	childPrefix     = "children."
	childTopics     = 64 // of one bucket
	itemsOfOneTopic = 64 // that follow one another
)

// topicOf returns the topic of a run that is not large, or that is a child.
func topicOf(id engine.RunID) string {
	if !id.IsChild() {
		return bucketTopic(id.Seq)
	}
	_, part := id.Place()
	item, _ := strconv.Atoi(part) // 0 for a branch or a gate
	spread := crc32.ChecksumIEEE([]byte(id.Parent().String())) + uint32(item/itemsOfOneTopic)
	return fmt.Sprintf("%s%s.%d", childPrefix, bucketTopic(id.Seq), spread%childTopics)
}

func largeTopic(seq uint64) string { return "large." + strconv.FormatUint(seq, 10) }

// KeptTopic is the topic under which a run is kept aside from retention.
func KeptTopic(id engine.RunID) string { return "run." + id.String() }

type heading struct {
	Format int       `json:"v"`
	Time   time.Time `json:"time"`
	// Large, unless it is 0, is an event that has a run under its largeTopic.
	Large uint64 `json:"large,omitempty"`
}

type page struct {
	heading heading
	records []Record
}

func parsePage(m store.Message) (page, error) {
	lines := bytes.Split(m.Data, []byte{'\n'})
	var p page
	if err := json.Unmarshal(lines[0], &p.heading); err != nil {
		return page{}, fmt.Errorf("history message %d: %w", m.Seq, err)
	}
	for _, line := range lines[1:] {
		p.records = append(p.records, line)
	}
	return p, store.CheckFormat(p.heading.Format)
}

func (h heading) encode() []byte {
	text, _ := json.Marshal(h) // a number and a time always encode
	return text
}

// A Record is a run as it is stored.
type Record []byte

// ID reads the run's id without decoding the rest. It is the first field.
func (r Record) ID() engine.RunID {
	rest := bytes.TrimPrefix(r, []byte(`{"id":"`))
	text, _, _ := bytes.Cut(rest, []byte{'"'})
	var id engine.RunID
	_ = id.UnmarshalText(text) // no run has the zero id
	return id
}

// Decode returns the run.
func (r Record) Decode() (*engine.Run, error) {
	run := new(engine.Run)
	if err := json.Unmarshal(r, run); err != nil {
		return nil, fmt.Errorf("stored run: %w", err)
	}
	return run, nil
}
