package saltfeed

import (
	"sync"
	"time"
)

// A gap is the data of a gap event.
type gap struct {
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Reason string    `json:"reason"`
	// Dropped counts events that were read but not kept. What the master fired
	// while nobody listened cannot be counted.
	Dropped int `json:"dropped"`
}

// An item is the body of a frame, or else a gap.
type item struct {
	body []byte
	gap  *gap
}

// itemSize is about what an event costs beside its body, so that tiny ones count too.
const itemSize = 256

// A buffer holds items between the goroutine that reads and the one that stores.
type buffer struct {
	ready chan struct{} // signals that there is something to take
	limit int

	mu       sync.Mutex
	items    []item
	waiting  int  // bytes in items
	held     int  // those, and the bytes taken but not yet released
	overflow *gap // the frames dropped since the last take
}

func newBuffer(limit int) *buffer { return &buffer{ready: make(chan struct{}, 1), limit: limit} }

// add never waits. It reports whether there was room; an empty buffer takes any frame.
func (b *buffer) add(body []byte) bool {
	b.mu.Lock()
	defer b.signal()
	defer b.mu.Unlock()
	size := len(body) + itemSize
	if b.held == 0 || b.held+size <= b.limit {
		b.items = append(b.items, item{body: body})
		b.waiting, b.held = b.waiting+size, b.held+size
		return true
	}
	if b.overflow == nil {
		b.overflow = &gap{From: time.Now(), Reason: "events came faster than they could be stored"}
	}
	b.overflow.To = time.Now()
	b.overflow.Dropped++
	return false
}

func (b *buffer) addGap(g gap) {
	b.mu.Lock()
	defer b.signal()
	defer b.mu.Unlock()
	b.items = append(b.items, item{gap: &g})
}

func (b *buffer) signal() {
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

// take returns all items. They count against the limit until their size is released.
func (b *buffer) take() (items []item, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if items, size = b.items, b.waiting; b.overflow != nil {
		items = append(items, item{gap: b.overflow})
	}
	b.items, b.waiting, b.overflow = nil, 0, nil
	return items, size
}

func (b *buffer) release(size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held -= size
}
