package webhook

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	memoryBudget = 32 << 20
	// maxStall is how long one chunk of a body may take, while others wait for memory.
	maxStall           = 2 * time.Second
	stallCheckInterval = 250 * time.Millisecond
)

var (
	errNoMemory = refuse(http.StatusServiceUnavailable, "too many large deliveries at once; send it again")
	errStalled  = refuse(http.StatusRequestTimeout, "the upload stalled while other deliveries waited; send it again")
)

// A budget bounds the memory that large bodies take. A delivery claims it as its
// bytes arrive, so one that stalls holds only what it has sent, and only until
// another needs that.
type budget struct {
	mu     sync.Mutex
	used   int
	claims map[*claim]struct{}
	// overdrawn is the one claim that may go past the budget. Without it:
	//
	//  1. Five uploads of 8 MiB arrive side by side.
	//  2. Their first parts fill the budget.
	//  3. Each waits for another to finish, and none does.
	overdrawn *claim
	// freed is closed and replaced whenever memory is given back.
	freed chan struct{}
}

func newBudget() *budget {
	return &budget{claims: map[*claim]struct{}{}, freed: make(chan struct{})}
}

// A claim is one delivery's share of a budget, whose lock guards it.
type claim struct {
	budget *budget
	// interrupt makes a read of the delivery's body return.
	interrupt func()

	bytes int
	// readingSince is zero unless the delivery is waiting for a chunk.
	readingSince  time.Time
	isInterrupted bool
}

// read claims size more bytes, and then calls fill to read them.
func (c *claim) read(ctx context.Context, size int, fill func() error) error {
	if err := c.grow(ctx, size); err != nil {
		return err
	}
	err := fill()

	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.readingSince = time.Time{}
	if c.isInterrupted {
		return errStalled
	}
	return err
}

func (c *claim) grow(ctx context.Context, size int) error {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	for {
		hasGrown, freed := c.tryToGrow(size)
		if hasGrown {
			return nil
		}
		c.budget.interruptStalled()
		select {
		case <-freed:
		case <-time.After(stallCheckInterval):
		case <-ctx.Done():
			return errNoMemory
		}
	}
}

func (c *claim) tryToGrow(size int) (hasGrown bool, freed <-chan struct{}) {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	fits := b.used+size <= memoryBudget
	if !fits && b.overdrawn == nil {
		b.overdrawn = c
	}
	if !fits && b.overdrawn != c {
		return false, b.freed
	}
	b.claims[c] = struct{}{}
	b.used += size
	c.bytes += size
	c.readingSince = time.Now()
	return true, nil
}

func (b *budget) interruptStalled() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for c := range b.claims {
		hasStalled := !c.readingSince.IsZero() && time.Since(c.readingSince) >= maxStall
		if hasStalled && !c.isInterrupted {
			c.isInterrupted = true
			c.interrupt()
		}
	}
}

func (c *claim) release() {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.bytes == 0 {
		return
	}
	b.used -= c.bytes
	delete(b.claims, c)
	if b.overdrawn == c {
		b.overdrawn = nil
	}
	close(b.freed)
	b.freed = make(chan struct{})
}
