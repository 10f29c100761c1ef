package saltfeed

import (
	"context"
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
	// Master is set if there are several.
	Master string `json:"master,omitempty"`
}

const (
	// maxTake bounds the bytes of the frames that are turned into events at once.
	maxTake = 4 << 20
	// minBacklog is how many bytes must be waiting for further frames to be compressed.
	minBacklog = 8 << 20
)

// A buffer holds items between the goroutine that reads and the one that stores.
type buffer struct {
	ready chan struct{} // signals that there is something to take
	limit int

	mu           sync.Mutex
	items        []item
	waitingBytes int  // of items
	takenBytes   int  // of the items that are taken but not yet released
	overflow     *gap // the frames dropped since the last take
	isClosed     bool
}

func newBuffer(limit int) *buffer {
	return &buffer{ready: make(chan struct{}, 1), limit: limit}
}

// add never waits. It reports whether there was room; an empty buffer takes any frame.
func (b *buffer) add(body []byte) bool {
	it := item{body: body}
	if b.hasBacklog() {
		it = compressedItem(body)
	}
	it.arrived = time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.signal()
	size := it.cost()
	used := b.waitingBytes + b.takenBytes
	if used > 0 && used+size > b.limit {
		b.noteOverflow()
		return false
	}
	b.items = append(b.items, it)
	b.waitingBytes += size
	return true
}

func (b *buffer) hasBacklog() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.waitingBytes >= minBacklog
}

func (b *buffer) noteOverflow() {
	now := time.Now()
	if b.overflow == nil {
		b.overflow = &gap{From: now, Reason: "events came faster than they could be stored"}
	}
	b.overflow.To = now
	b.overflow.Dropped++
}

func (b *buffer) addGap(g gap) { b.addNote(item{gap: &g}) }

func (b *buffer) addMark(mark func(context.Context)) { b.addNote(item{mark: mark}) }

// addNote adds an item that takes no room. After close it does nothing.
func (b *buffer) addNote(it item) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isClosed {
		return
	}
	b.signal()
	b.queueOverflow()
	b.items = append(b.items, it)
}

func (b *buffer) queueOverflow() {
	if b.overflow != nil {
		b.items = append(b.items, item{gap: b.overflow})
		b.overflow = nil
	}
}

// signal is called with the lock held, so the take that follows sees the whole change.
func (b *buffer) signal() {
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

// close says that nothing more will be added. A signal that is pending is still received.
func (b *buffer) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.isClosed = true
	close(b.ready)
}

// take returns the oldest items, or none. They count against the limit until their
// size is released:
//
//  1. The bus is stuck, so the items taken stay in memory.
//  2. The reader goes on adding.
//  3. If take had freed their room, the feed would hold twice its limit.
func (b *buffer) take() (items []item, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queueOverflow()
	frames := 0
	for _, it := range b.items {
		if frames >= maxTake {
			break
		}
		items = append(items, it)
		frames += it.frameSize()
		size += it.cost()
	}
	clear(b.items[:len(items)])
	b.items = b.items[len(items):]
	if len(b.items) == 0 {
		b.items = nil
	}
	b.takenBytes += size
	b.waitingBytes -= size
	return items, size
}

func (b *buffer) release(size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.takenBytes -= size
}
