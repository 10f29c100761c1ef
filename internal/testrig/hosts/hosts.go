// Package hosts is the fleet of a rollout, as the hosts see it. It fails the test at
// any call that the guarantees rule out.
package hosts

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
)

// ErrBroken is how a host's last step fails.
var ErrBroken = errors.New("broken")

// A Fleet is hosts that are numbered from 1. Each must be begun once, and then
// finished once. It takes two calls with one idempotency key for one.
type Fleet struct {
	t       testing.TB
	maxWave int

	mu       sync.Mutex
	failures map[int]int // how often a host is yet to fail
	answered map[string]error
	begun    map[int]bool
	busy     map[int]bool
	left     map[int]bool
}

// New returns a fleet in which about one host in eight fails once or twice, and no
// more than maxWave may be under way.
func New(t testing.TB, seed uint64, count, maxWave int) *Fleet {
	f := &Fleet{
		t:        t,
		maxWave:  maxWave,
		failures: map[int]int{},
		answered: map[string]error{},
		begun:    map[int]bool{},
		busy:     map[int]bool{},
		left:     map[int]bool{},
	}
	random := rand.New(rand.NewPCG(seed, 8))
	for host := 1; host <= count; host++ {
		f.failures[host] = max(random.IntN(16)-13, 0)
		f.left[host] = true
	}
	return f
}

// Begin is a host's first step.
func (f *Fleet) Begin(host int, key string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, isRepeat := f.answered[key]; isRepeat {
		return
	}
	f.answered[key] = nil
	if f.begun[host] {
		f.t.Errorf("host %d was begun twice", host)
	}
	f.begun[host] = true
	f.busy[host] = true
	if len(f.busy) > f.maxWave {
		f.t.Errorf("%v are under way, and a wave has %d", f.busy, f.maxWave)
	}
}

// Finish is a host's last step.
func (f *Fleet) Finish(host int, key string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err, isRepeat := f.answered[key]; isRepeat {
		return err
	}
	if !f.begun[host] || !f.left[host] {
		f.t.Errorf("host %d was finished twice, or before it was begun", host)
	}
	delete(f.busy, host)
	if f.failures[host] > 0 {
		f.failures[host]--
		f.answered[key] = ErrBroken
		return ErrBroken
	}
	delete(f.left, host)
	f.answered[key] = nil
	return nil
}

// Calls counts those that were no repeat.
func (f *Fleet) Calls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.answered)
}

// IsDone reports whether every host has been finished.
func (f *Fleet) IsDone() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.left) == 0
}
