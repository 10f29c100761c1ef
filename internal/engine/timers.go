package engine

import (
	"container/heap"
	"time"
)

// A timer is part of what it wakes: a run, a window or a schedule.
type timer struct {
	due      time.Time
	fire     func()
	order    uint64 // breaks ties, so that a rehearsal always goes the same way
	position int    // in the heap, from 1; 0 if not set
}

func (t *timer) isSet() bool { return t.position > 0 }

type timers struct {
	heap  timerHeap
	count uint64
}

func (ts *timers) set(t *timer, due time.Time, fire func()) {
	ts.stop(t)
	ts.count++
	t.due = due
	t.fire = fire
	t.order = ts.count
	heap.Push(&ts.heap, t)
}

func (ts *timers) stop(t *timer) {
	if t.isSet() {
		heap.Remove(&ts.heap, t.position-1)
	}
}

// shift moves every timer, which keeps their order.
func (ts *timers) shift(d time.Duration) {
	for _, t := range ts.heap {
		t.due = t.due.Add(d)
	}
}

func (ts *timers) next() (time.Time, bool) {
	if len(ts.heap) == 0 {
		return time.Time{}, false
	}
	return ts.heap[0].due, true
}

func (ts *timers) pop() *timer { return heap.Pop(&ts.heap).(*timer) }

type timerHeap []*timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	if h[i].due.Equal(h[j].due) {
		return h[i].order < h[j].order
	}
	return h[i].due.Before(h[j].due)
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position = i + 1
	h[j].position = j + 1
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
	*h = append(*h, t)
	t.position = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	t.position = 0
	return t
}
