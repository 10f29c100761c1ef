package salt

import (
	"sync"
	"time"

	"github.com/natron/natron/internal/duration"
)

// activity remembers when any step last got a return from each minion.
type activity struct {
	mu         sync.Mutex
	lastReturn map[string]time.Time
}

func (a *activity) noteReturn(minion string, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastReturn[minion] = duration.Later(a.lastReturn[minion], at)
}

func (a *activity) hasReturnedSince(minion string, t time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lastReturn[minion].After(t)
}
