package audit

import (
	"maps"
	"sync"
)

// A Tally counts the entries that one process has stored. Its zero value is ready
// to use, and it is safe for concurrent use.
type Tally struct {
	mu     sync.Mutex
	counts map[Kind]int
}

// A Kind is what a Tally counts entries by.
type Kind struct {
	Action  Action
	Allowed bool
}

// Add counts records.
func (t *Tally) Add(records []Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[Kind]int{}
	}
	for _, r := range records {
		t.counts[Kind{Action: r.Action, Allowed: r.Allowed}]++
	}
}

// Counts returns a copy of the counts.
func (t *Tally) Counts() map[Kind]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.counts)
}
