package bus

import "sync"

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
	if n := len(r.events); n > 0 && r.events[n-1].Seq+1 != e.Seq {
		r.events, r.size = nil, 0
	}
	r.events, r.size = append(r.events, e), r.size+len(e.Data)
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
	if len(r.events) == 0 || seq < r.events[0].Seq || seq > r.events[len(r.events)-1].Seq {
		return nil
	}
	rest := r.events[seq-r.events[0].Seq:]
	return append([]Event(nil), rest[:min(limit, len(rest))]...)
}
