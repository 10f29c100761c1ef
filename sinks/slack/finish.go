package slack

import (
	"cmp"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/sinks"
)

const (
	maxBackoff = 30 * time.Second
	keepTrying = 24 * time.Hour
	// reportAfter is how many failures in a row make a delay worth reporting.
	reportAfter = 2
)

// backoff paces a lane whose requests get no answer.
var backoff = retry.Policy{Pause: time.Second, MaxPause: maxBackoff}

// finish acts on Slack's answer to an attempt: the message's address, or else a failure.
func (o *outbox) finish(a attempt, at address, f *failure, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	j := a.job
	if f == nil {
		j.post.address = at
		o.learnChannelID(j.post) // first, as it may move the job to another lane
	}
	l := o.laneOf(j.post.Channel)
	sent := j.inFlight
	j.inFlight = 0
	l.inFlight--
	o.inFlight--
	l.holdUntil(now.Add(postGap))

	transient := f != nil && f.remedy == tryLater
	if !transient {
		o.resetFailures(l, a)
	}
	switch {
	case f == nil:
		o.finishDelivered(l, j, sent, now)
	case transient:
		o.backOff(l, a, f, now)
	case f.remedy == repost:
		o.detachPost(j)
	default:
		o.log.Error("Slack refused a message", "channel", a.channel, "error", f.reason)
		o.finishRefused(j, sent, f.reason, now)
	}
	l.prune()
	o.wakeDelivery()
}

func (o *outbox) resetFailures(l *lane, a attempt) {
	if l.failures >= reportAfter {
		o.log.Info("Slack is answering again", "channel", a.channel)
	}
	l.failures = 0
}

// finishDelivered removes the job's first sent messages. Any others wait their turn:
//
//  1. A group's update is in flight, and more runs change their lines.
//  2. Their messages join its job, which is still at the front of the lane.
//  3. Left there, a busy group would keep the jobs behind it waiting.
func (o *outbox) finishDelivered(l *lane, j *job, sent int, now time.Time) {
	if j.group != nil {
		j.group.Sent = now
	}
	o.savePost(j)
	o.dequeue(j, 0, sent, delivered, now)
	if len(j.messages) > 0 {
		j.sequence = o.nextID()
		l.moveToBack(j)
	}
}

// finishRefused fails the messages whose content Slack has refused.
func (o *outbox) finishRefused(j *job, sent int, reason string, now time.Time) {
	if j.group != nil {
		j.group.Sent = now
		o.dequeue(j, 0, sent, reason, now)
		return
	}
	// Only the newest was in the request. The update that it superseded may yet be taken.
	o.dequeue(j, sent-1, sent, reason, now)
}

// detachPost has a job posted as a new message, since the one to update or reply to is gone.
func (o *outbox) detachPost(j *job) {
	if j.post.isInSlack() {
		j.post.address = address{}
	} else {
		j.post.Parent = noPost
	}
	o.savePost(j)
}

func (o *outbox) savePost(j *job) {
	if j.group != nil {
		o.writer.put(j.group.key(), j.group)
	} else {
		o.writer.put(j.run.key(), j.run)
	}
}

// backOff holds a lane back, gives up what has waited too long, and tells the rest why it waits.
func (o *outbox) backOff(l *lane, a attempt, f *failure, now time.Time) {
	l.failures++
	pause := cmp.Or(f.retryAfter, backoff.After(l.failures))
	l.holdUntil(now.Add(pause))
	if a.isUpdate() {
		o.nextUpdate = duration.Later(o.nextUpdate, now.Add(f.retryAfter))
	}

	isHiccup := l.failures < reportAfter && f.retryAfter < maxBackoff
	if isHiccup {
		return
	}
	if l.failures <= reportAfter {
		o.log.Warn("Slack messages are delayed", "channel", a.channel, "error", f.reason)
	}
	for _, j := range l.jobs {
		o.dropExpired(j, f.reason, now)
		o.reportDelay(j, f.reason)
	}
}

func (o *outbox) dropExpired(j *job, reason string, now time.Time) {
	if j.inFlight > 0 {
		return
	}
	expired := 0
	for _, m := range j.messages {
		if now.Sub(m.Queued) >= keepTrying {
			expired++
		}
	}
	if expired > 0 {
		o.dequeue(j, 0, expired, "given up after 24 hours: "+reason, now)
	}
}

// reportDelay tells each step once why its message waits.
func (o *outbox) reportDelay(j *job, reason string) {
	for _, m := range j.messages {
		if m.delayReported || !m.isFromStep() || m.IsQuestion {
			continue
		}
		m.delayReported = true
		o.writer.addReceipt(sinks.Receipt{Run: m.Run, Step: m.Step, Error: reason, Pending: true})
		o.writer.markConsistent()
	}
}
