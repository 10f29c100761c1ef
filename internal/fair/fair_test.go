package fair

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A crowd makes requests, and holds what it is granted until told to release it.
type crowd struct {
	t       *testing.T
	limiter *Limiter

	mu      sync.Mutex
	held    map[string][]func()
	granted []string // as "rule number"
}

func newCrowd(t *testing.T, perRule int) *crowd {
	return &crowd{t: t, limiter: NewLimiter(perRule), held: map[string][]func(){}}
}

func (c *crowd) ask(rule string, count int) {
	for i := range count {
		go func() {
			release, err := c.limiter.Acquire(c.t.Context(), rule)
			if err != nil {
				return
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.held[rule] = append(c.held[rule], release)
			c.granted = append(c.granted, fmt.Sprint(rule, " ", i))
		}()
		synctest.Wait()
	}
}

func (c *crowd) release(rule string, count int) {
	for range count {
		c.mu.Lock()
		release := c.held[rule][0]
		c.held[rule] = c.held[rule][1:]
		c.mu.Unlock()
		release()
		synctest.Wait()
	}
}

func (c *crowd) wantHeld(want map[string]int) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	got := map[string]int{}
	for rule, slots := range c.held {
		got[rule] = len(slots)
	}
	if !maps.Equal(got, want) {
		c.t.Errorf("the rules hold %v, want %v", got, want)
	}
}

func TestLongCallsLeaveRoomForEveryOtherRule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, 8)
		for _, rule := range []string{"a", "b", "c", "d", "e", "f", "g"} {
			c.ask(rule, 20)
		}
		c.wantHeld(map[string]int{"a": 8, "b": 4, "c": 2, "d": 1, "e": 1, "f": 1, "g": 1})
	})
}

func TestBusyRulesComeToEqualShares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, 12)
		c.ask("early", 100)
		c.ask("late", 100)
		c.wantHeld(map[string]int{"early": 12, "late": 6})
		for range 12 {
			c.release("early", 1)
			c.release("late", 1)
		}
		c.wantHeld(map[string]int{"early": 8, "late": 8})
	})
}

func TestOneRulesRequestsKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, 1)
		c.ask("a", 4)
		c.release("a", 3)
		if want := []string{"a 0", "a 1", "a 2", "a 3"}; !slices.Equal(c.granted, want) {
			t.Errorf("granted %q", c.granted)
		}
	})
}

func TestRequestsThatGiveUpLoseNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perRule = 2
		group := NewGroup(perRule)
		limiter := group.join("host") // which keeps it, to be looked at

		// Whole seconds make many a request give up just as it is granted.
		random := rand.New(rand.NewPCG(1, 2))
		var requests sync.WaitGroup
		for range 500 {
			rule := fmt.Sprint(random.IntN(3))
			patience := time.Duration(random.IntN(20)) * time.Second
			requests.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				if release, err := group.Acquire(ctx, "host", rule); err == nil {
					time.Sleep(time.Second)
					release()
				}
			})
		}
		requests.Wait()
		group.leave("host")

		if limiter.free != 2*perRule {
			t.Errorf("%d slots are free", limiter.free)
		}
		if left := len(limiter.shares) + len(limiter.rotation) + len(group.members); left > 0 {
			t.Errorf("%d records are left", left)
		}
	})
}
