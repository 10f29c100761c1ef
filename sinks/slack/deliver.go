package slack

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

const (
	postGap     = time.Second      // in one channel
	updateGap   = time.Minute / 48 // in the workspace, just under Slack's 50 a minute
	maxInFlight = 16
	sweepEvery  = time.Minute
)

// An attempt is one request, which stands for the messages that its job had when it began.
type attempt struct {
	request
	job *job
}

// wakeDelivery has deliver look at the queue again. It never waits.
func (o *outbox) wakeDelivery() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) deliver(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	for ctx.Err() == nil {
		attempts, untilNext := o.beginDueAttempts(time.Now())
		for _, a := range attempts {
			sending.Go(func() { o.send(ctx, a) })
		}
		select {
		case <-ctx.Done():
		case <-o.wake:
		case <-time.After(untilNext):
		case <-sweep.C:
			o.sweep(time.Now())
		}
	}
}

// A schedule tells which times have come, and remembers the first that has not.
type schedule struct {
	now  time.Time
	next time.Time
}

func (s *schedule) isDue(t time.Time) bool {
	if !t.After(s.now) {
		return true
	}
	if t.Before(s.next) {
		s.next = t
	}
	return false
}

// beginDueAttempts begins the attempts whose time has come, and says how long it is until the next.
func (o *outbox) beginDueAttempts(now time.Time) (attempts []attempt, untilNext time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := &schedule{now: now, next: now.Add(sweepEvery)}
	for _, j := range o.readyJobs(s) {
		if o.inFlight == maxInFlight {
			break
		}
		if j.post.isInSlack() {
			if !s.isDue(o.nextUpdate) {
				continue
			}
			o.nextUpdate = now.Add(updateGap)
		}
		attempts = append(attempts, o.begin(j))
	}
	return attempts, s.next.Sub(now)
}

// readyJobs returns the next job of each lane that may send, oldest first. It drops empty lanes.
func (o *outbox) readyJobs(s *schedule) []*job {
	// A group that is gathering changes lets the jobs behind it pass.
	isReady := func(j *job) bool { return j.group == nil || s.isDue(o.groupDue(j.group)) }
	var ready []*job
	for channel, l := range o.lanes {
		if l.inFlight > 0 || !s.isDue(l.readyAt) {
			continue
		}
		if len(l.jobs) == 0 {
			delete(o.lanes, channel)
			continue
		}
		if i := slices.IndexFunc(l.jobs, isReady); i >= 0 {
			ready = append(ready, o.groupOr(l.jobs[i], s.now))
		}
	}
	slices.SortFunc(ready, bySequence)
	return ready
}

// groupOr returns j, unless it is a reply under a group whose own update is overdue.
// Thousands of replies would otherwise keep that waiting for hours.
func (o *outbox) groupOr(j *job, now time.Time) *job {
	above := o.joinable[j.post.Parent]
	if above != nil && above.group != nil && now.Sub(above.group.Sent) >= maxGroupGap {
		return above
	}
	return j
}

func (o *outbox) begin(j *job) attempt {
	o.inFlight++
	o.laneOf(j.post.Channel).inFlight++
	j.inFlight = len(j.messages)
	return attempt{request: o.requestFor(j), job: j}
}

func (o *outbox) requestFor(j *job) request {
	req := request{
		content: j.newest().content,
		channel: cmp.Or(j.post.Channel, o.defaultChannel), // it may have been queued for an incoming webhook
		replace: j.post.address,
	}
	if j.group != nil {
		req.Text = j.group.render()
	}
	if parent := o.postOf(j.post.Parent); parent != nil {
		req.thread = parent.address
	}
	return req
}

// send makes an attempt, once two things are sure. The first is that all it says is durable:
//
//  1. A message is queued in memory, and sent.
//  2. Natron crashes before the message is in the ledger.
//  3. The step is called again, and Slack would get the message twice.
//
// The second is that this process is still in charge:
//
//  1. This process is paused, with its whole queue in the ledger.
//  2. Another takes over, and delivers that queue.
//  3. This one wakes. With nothing to write it meets no error, and would deliver it again.
//
// If either fails the attempt is never finished, so its lane sends no more.
func (o *outbox) send(ctx context.Context, a attempt) {
	if o.writer.sync(ctx) != nil {
		return
	}
	if o.writer.confirmInCharge(ctx) != nil {
		return
	}
	at, f := o.client.Load().send(ctx, a.request)
	if f != nil && ctx.Err() != nil {
		return // stopping is no failure of Slack's
	}
	o.finish(a, at, f, time.Now())
	_ = o.writer.sync(ctx) // the next sync reports the same error
}
