// Package fair shares a limited number of slots between rules.
//
// Taking turns is not enough for that, since a slot cannot be taken back: a rule
// that had filled every slot with one-hour commands would keep the next rule
// waiting for an hour. So a rule gets a further slot only while it holds fewer
// than are free. Alone it gets half of them, two busy rules get a third each, and
// so on, and there is always room for a newcomer. A rule that holds none never
// waits, even if that takes the total past the limit.
package fair

import (
	"container/list"
	"context"
	"slices"
	"sync"
)

// A Limiter hands out slots. It is safe for concurrent use.
type Limiter struct {
	mu   sync.Mutex
	free int // negative if more rules than slots hold one each
	// shares has the rules that hold a slot or wait for one.
	shares map[string]*share
	// rotation has the shares that wait, in the order of their turns.
	rotation []*share
}

// A share is what one rule holds, and waits for.
type share struct {
	rule    string
	held    int
	waiting list.List // of *request, oldest first
}

type request struct {
	granted   chan struct{}
	isGranted bool
}

// NewLimiter returns a Limiter on which a rule that is alone gets perRule slots,
// and all rules together twice that.
func NewLimiter(perRule int) *Limiter {
	return &Limiter{free: 2 * perRule, shares: map[string]*share{}}
}

// Acquire blocks until rule has a slot, or ctx ends. One rule's requests are
// granted in the order in which they came. release must be called exactly once.
func (l *Limiter) Acquire(ctx context.Context, rule string) (release func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	req := &request{granted: make(chan struct{})}
	s, queued := l.enqueue(rule, req)
	select {
	case <-req.granted:
		return func() { l.release(s) }, nil
	case <-ctx.Done():
		if !l.withdraw(s, queued) {
			l.release(s)
		}
		return nil, ctx.Err()
	}
}

func (l *Limiter) enqueue(rule string, req *request) (*share, *list.Element) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.shares[rule]
	if s == nil {
		s = &share{rule: rule}
		l.shares[rule] = s
	}
	if s.waiting.Len() == 0 {
		l.rotation = append(l.rotation, s)
	}
	queued := s.waiting.PushBack(req)
	l.dispatch()
	return s, queued
}

// withdraw takes a request off its queue. It reports false if that comes too
// late, as the request has been granted.
func (l *Limiter) withdraw(s *share, queued *list.Element) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if queued.Value.(*request).isGranted {
		return false
	}
	s.waiting.Remove(queued)
	if s.waiting.Len() == 0 {
		l.leaveRotation(s)
	}
	return true
}

func (l *Limiter) release(s *share) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.held--
	l.free++
	l.dispatch()
	if s.held == 0 { // so it waits for none either
		delete(l.shares, s.rule)
	}
}

// dispatch grants all that can be granted. Each slot goes to the rule that holds
// the fewest, and rules that hold equally many take turns.
func (l *Limiter) dispatch() {
	for len(l.rotation) > 0 {
		next := slices.MinFunc(l.rotation, func(a, b *share) int { return a.held - b.held })
		mayGrow := next.held == 0 || next.held < l.free
		if !mayGrow {
			return
		}
		l.grant(next)
	}
}

func (l *Limiter) grant(s *share) {
	req := s.waiting.Remove(s.waiting.Front()).(*request)
	req.isGranted = true
	close(req.granted)
	s.held++
	l.free--

	l.leaveRotation(s)
	if s.waiting.Len() > 0 {
		l.rotation = append(l.rotation, s)
	}
}

func (l *Limiter) leaveRotation(s *share) {
	l.rotation = slices.DeleteFunc(l.rotation, func(other *share) bool { return other == s })
}
