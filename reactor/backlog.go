package reactor

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/values"
)

// backlogWater is the percentage of the store's size from which open runs are warned of.
const backlogWater = 50

// A backlog counts the bytes that open runs keep from retention.
//
// Their events are copied aside up to the store's size. Further ones stay in the
// event log, which then fills and refuses new events. Without that bound, a sink
// that is down would fill the disk.
type backlog struct {
	store *store.Store
	// sizes has those of the copies that have been measured, by topic.
	sizes map[string]int64

	bytes atomic.Int64
}

// neededOnlyByOpenRuns returns the topics under which such events and values are kept aside.
func neededOnlyByOpenRuns(needs engine.Needs, failed map[engine.RunID]engine.Refs) (eventTopics, valueTopics map[string]bool) {
	eventTopics = map[string]bool{}
	valueTopics = map[string]bool{}
	for seq := range needs.Events {
		eventTopics[store.KeptEvent(seq)] = true
	}
	for seq := range needs.Values {
		valueTopics[values.KeptTopic(seq)] = true
	}
	for _, refs := range failed {
		for _, seq := range refs.Events {
			delete(eventTopics, store.KeptEvent(seq))
		}
		for _, seq := range refs.Values {
			delete(valueTopics, values.KeptTopic(seq))
		}
	}
	return eventTopics, valueTopics
}

// measure returns what open runs have in the Kept log, which has these topics.
func (b *backlog) measure(ctx context.Context, kept, eventTopics, valueTopics map[string]bool) (*allowance, error) {
	maps.DeleteFunc(b.sizes, func(topic string, _ int64) bool { return !kept[topic] })
	a := &allowance{limit: b.store.MaxSize, eventTopics: eventTopics, valueTopics: valueTopics}
	for topic := range kept {
		if !eventTopics[topic] && !valueTopics[topic] {
			continue
		}
		size, err := b.sizeOf(ctx, topic)
		if err != nil {
			return nil, err
		}
		a.count(topic, size)
	}
	return a, nil
}

func (b *backlog) sizeOf(ctx context.Context, topic string) (int64, error) {
	if size, isKnown := b.sizes[topic]; isKnown {
		return size, nil
	}
	for m, err := range b.store.Kept.Topic(ctx, topic) {
		if err != nil {
			return 0, err
		}
		b.sizes[topic] = int64(len(m.Data))
		break
	}
	return b.sizes[topic], nil
}

// An allowance is how much open runs have kept aside, and may.
type allowance struct {
	eventTopics, valueTopics map[string]bool
	eventBytes, valueBytes   int64
	// limit is for events. Refusing events would not make a result any smaller.
	limit int64
}

func (a *allowance) permits(topic string, size int64) bool {
	return !a.eventTopics[topic] || a.eventBytes+size <= a.limit
}

func (a *allowance) count(topic string, size int64) {
	switch {
	case a.eventTopics[topic]:
		a.eventBytes += size
	case a.valueTopics[topic]:
		a.valueBytes += size
	}
}

// backlogWarning says what to do about open runs that hold so many bytes, if anything.
func backlogWarning(s *store.Store, bytes int64) string {
	if bytes <= s.MaxSize/100*backlogWater {
		return ""
	}
	const format = "queued and waiting runs hold %.1f MiB, and new events are refused once theirs fill the store: " +
		"mend what they wait for, cancel them, or raise bus.max_size"
	return fmt.Sprintf(format, float64(bytes)/(1<<20))
}
