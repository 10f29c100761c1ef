package slack

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/sinks"
)

const (
	postGap    = time.Second      // in one channel
	updateGap  = time.Minute / 48 // in the workspace, just under Slack's 50 a minute
	maxBackoff = 30 * time.Second
	keepTrying = 24 * time.Hour
	maxSending = 16
	sweepEvery = time.Minute
)

// An attempt is one request, which stands for the messages that its job had when it began.
type attempt struct {
	request
	job *job
}

func (o *outbox) nudge() {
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
		attempts, wait := o.due(time.Now())
		for _, a := range attempts {
			sending.Go(func() { o.try(ctx, a) })
		}
		select {
		case <-ctx.Done():
		case <-o.wake:
		case <-time.After(wait):
		case <-sweep.C:
			o.sweep(time.Now())
		}
	}
}

// due begins the attempts whose time has come, and says how long it is until the next.
func (o *outbox) due(now time.Time) (attempts []attempt, wait time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	wait = sweepEvery
	reached := func(at time.Time) bool {
		if at.After(now) {
			wait = min(wait, at.Sub(now))
		}
		return !at.After(now)
	}

	var heads []*job
	for key, l := range o.lanes {
		if l.sending > 0 || !reached(l.next) {
			continue
		}
		if len(l.jobs) == 0 {
			delete(o.lanes, key)
		}
		// A group that is gathering changes lets the jobs behind it pass.
		if i := slices.IndexFunc(l.jobs, func(j *job) bool { return j.group == nil || reached(o.groupDue(j.group)) }); i >= 0 {
			heads = append(heads, l.jobs[i])
		}
	}
	slices.SortFunc(heads, func(a, b *job) int { return cmp.Compare(a.order, b.order) })

	for _, j := range heads {
		if o.sending == maxSending {
			break
		}
		if j.post.TS != "" {
			if !reached(o.nextUpdate) {
				continue
			}
			o.nextUpdate = now.Add(updateGap)
		}
		o.sending++
		o.lane(j.post.Channel).sending++
		j.sending = len(j.messages)
		attempts = append(attempts, attempt{o.requestFor(j), j})
	}
	return attempts, wait
}

func (o *outbox) requestFor(j *job) request {
	req := request{content: j.messages[len(j.messages)-1].content, channel: j.post.Channel, replace: j.post.address}
	if j.group != nil {
		req.Text = j.group.render()
	}
	if parent := o.postOf(j.run, j.post.Parent); parent != nil {
		req.thread = parent.address
	}
	req.channel = cmp.Or(req.channel, o.channel) // it may have been queued for an incoming webhook
	return req
}

func (o *outbox) try(ctx context.Context, a attempt) {
	// Say nothing that a crash could take back, or that a successor has said while
	// this process was paused. On an error it is no longer in charge, and the lane stays shut.
	if o.store.sync(ctx) != nil || o.store.ledger.Commit(ctx, nil) != nil {
		return
	}
	at, f := o.client.send(ctx, a.request)
	if f != nil && ctx.Err() != nil {
		return
	}
	o.finish(a, at, f, time.Now())
	_ = o.store.sync(ctx) // the next sync reports the same error
}

func (o *outbox) finish(a attempt, at address, f *failure, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.nudge()
	j, n := a.job, a.job.sending
	j.sending = 0
	if f == nil {
		j.post.address = at
		o.learn(j.post)
	}
	l := o.lane(j.post.Channel)
	o.sending--
	l.sending--
	l.next = later(l.next, now.Add(postGap))
	defer l.prune()
	if f != nil && f.remedy == tryLater {
		o.delay(l, a, f, now)
		return
	}
	if l.failures > 1 {
		o.log.Info("Slack is answering again", "channel", a.channel)
	}
	l.failures = 0

	switch {
	case f == nil:
		if j.group != nil {
			j.group.Sent = now
		}
		o.savePost(j)
		o.settle(j, 0, n, "", now)
		if len(j.messages) > 0 { // what came meanwhile takes its turn, so that a busy group starves nothing
			j.order = o.nextID()
			l.jobs = append(slices.DeleteFunc(l.jobs, func(other *job) bool { return other == j }), j)
		}
	case f.remedy == postAfresh:
		if j.post.TS == "" {
			j.post.Parent = 0
		}
		j.post.address = address{}
		o.savePost(j)
	default:
		o.log.Error("Slack refused a message", "channel", a.channel, "error", f.reason)
		from := n - 1 // the update that it superseded may yet be taken
		if j.group != nil {
			from = 0
			j.group.Sent = now
		}
		o.settle(j, from, n, f.reason, now)
	}
}

func (o *outbox) savePost(j *job) {
	if j.group != nil {
		o.store.put(j.group.key(), j.group)
	} else {
		o.store.put(j.run.key(), j.run)
	}
}

// delay backs a lane off, gives up what has waited too long, and tells the rest once why it waits.
func (o *outbox) delay(l *lane, a attempt, f *failure, now time.Time) {
	backoff := min(time.Second<<min(l.failures, 5), maxBackoff)
	l.next = later(l.next, now.Add(cmp.Or(f.retryAfter, backoff)))
	if a.replace.TS != "" {
		o.nextUpdate = later(o.nextUpdate, now.Add(f.retryAfter))
	}
	if l.failures++; l.failures == 1 && f.retryAfter < maxBackoff {
		return // one hiccup is not news
	}
	if l.failures <= 2 {
		o.log.Warn("Slack messages are delayed", "channel", a.channel, "error", f.reason)
	}
	for _, j := range l.jobs {
		expired := 0 // a job has its oldest messages first
		for _, m := range j.messages {
			if now.Sub(m.Queued) >= keepTrying && j.sending == 0 {
				expired++
			} else if !m.reported && m.Run != "" {
				m.reported = true
				o.store.file(sinks.Receipt{Run: m.Run, Step: m.Step, Error: f.reason, Pending: true})
				o.store.split()
			}
		}
		if expired > 0 {
			o.settle(j, 0, expired, "given up after 24 hours: "+f.reason, now)
		}
	}
}
