package bus

import (
	"slices"
	"sync"
)

const (
	maxRecentEvents = 4 << 10
	maxRecentBytes  = 8 << 20
)

// recent holds the events that this process stored last, which spares a reader
// that keeps up from fetching and decoding them again.
type recent struct {
	mu     sync.Mutex
	events []Event // with no gap in Seq
	size   int
}

func (r *recent) add(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	follows := len(r.events) > 0 && r.events[len(r.events)-1].Seq+1 == e.Seq
	if !follows {
		r.events = nil
		r.size = 0
	}
	r.events = append(r.events, e)
	r.size += len(e.Data)
	for len(r.events) > maxRecentEvents || r.size > maxRecentBytes {
		r.size -= len(r.events[0].Data)
		r.events[0] = Event{}
		r.events = r.events[1:]
	}
}

// from returns up to limit events that start at seq, or none.
func (r *recent) from(seq uint64, limit int) []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.holds(seq) {
		return nil
	}
	rest := r.events[seq-r.events[0].Seq:]
	return slices.Clone(rest[:min(limit, len(rest))])
}

func (r *recent) holds(seq uint64) bool {
	return len(r.events) > 0 && r.events[0].Seq <= seq && seq <= r.events[len(r.events)-1].Seq
}
