package slack

import (
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/sinks"
)

const (
	maxQueued      = 20_000
	maxQueuedBytes = 64 << 20
	// Steps in groups have a limit of their own, since thousands go out in one request.
	maxQueuedLines = 100_000
)

// A queue holds the messages that wait, in one lane for each channel.
type queue struct {
	lanes      map[string]*lane
	joinable   map[uint64]*job   // by post: the waiting job that further updates join
	channelIDs map[string]string // by name, for those that Slack has told us

	usage      usage
	inFlight   int       // requests
	nextUpdate time.Time // updates are limited across the workspace
}

func newQueue() queue {
	return queue{
		lanes:      map[string]*lane{},
		joinable:   map[uint64]*job{},
		channelIDs: map[string]string{},
	}
}

// usage is what counts against the queue's limits.
type usage struct{ messages, bytes, lines int }

func usageOf(j *job, m *message) usage {
	switch {
	case j.group == nil:
		return usage{messages: 1, bytes: m.size()}
	case m.isFromStep():
		return usage{lines: 1}
	default:
		return usage{}
	}
}

func (u *usage) add(more usage) {
	u.messages += more.messages
	u.bytes += more.bytes
	u.lines += more.lines
}

func (u *usage) subtract(less usage) {
	u.messages -= less.messages
	u.bytes -= less.bytes
	u.lines -= less.lines
}

// checkCapacity says which limit keeps a step's message out.
func (q *queue) checkCapacity(to destination) error {
	if to.isGroup() {
		if q.usage.lines >= maxQueuedLines {
			return queueFull(maxQueuedLines, "steps in groups")
		}
		return nil
	}
	if q.usage.messages >= maxQueued {
		return queueFull(maxQueued, "messages")
	}
	if q.usage.bytes >= maxQueuedBytes {
		return queueFull(maxQueuedBytes>>20, "MiB")
	}
	return nil
}

func queueFull(limit int, unit string) error {
	return fmt.Errorf("not sent: the Slack queue is at its limit of %d %s; check that Slack can be reached, or post less with group or throttle", limit, unit)
}

func (o *outbox) enqueue(m *message) {
	j := o.joinable[m.Post]
	if j == nil {
		j = o.addJob(m)
	}
	j.messages = append(j.messages, m)
	o.usage.add(usageOf(j, m))
	m.needs = o.runsNeededBy(j, m)
	for _, r := range m.needs {
		r.queued++
	}
}

// runsNeededBy returns the run that sent m and the one at its top, and those that
// have its post and the top of its thread.
func (o *outbox) runsNeededBy(j *job, m *message) []*run {
	sender := o.runs[m.Run]
	if sender == nil {
		return nil
	}
	var needed []*run
	for _, r := range []*run{sender, o.runs[sender.Top], j.run, o.owners[j.post.Parent]} {
		if r != nil && !slices.Contains(needed, r) {
			needed = append(needed, r)
		}
	}
	return needed
}

// addJob puts an empty job for m's post at the back of its lane.
func (o *outbox) addJob(m *message) *job {
	j := &job{sequence: m.ID, post: o.postOf(m.Post), run: o.owners[m.Post], group: o.groups[m.Post]}
	// A step's first post is never skipped: it is the one that notifies.
	if !m.isFirstOfPost() {
		o.joinable[m.Post] = j
	}
	l := o.laneOf(j.post.Channel)
	l.jobs = append(l.jobs, j)
	return j
}

// delivered is the reason in the receipt of a message that did not fail.
const delivered = ""

// dequeue removes j.messages[from:to], and files their receipts with reason.
func (o *outbox) dequeue(j *job, from, to int, reason string, now time.Time) {
	postID := j.newest().Post
	for _, m := range j.messages[from:to] {
		o.usage.subtract(usageOf(j, m))
		o.writer.drop(m.key())
		if m.isFromStep() {
			o.fileReceipt(m, reason, now)
		}
		o.writer.markConsistent()
	}
	j.messages = slices.Delete(j.messages, from, to)
	if len(j.messages) == 0 && o.joinable[postID] == j {
		delete(o.joinable, postID)
	}
}

// fileReceipt says what became of m, and drops the runs that waited only for this.
func (o *outbox) fileReceipt(m *message, reason string, now time.Time) {
	if m.needsReceipt(reason) {
		o.writer.addReceipt(sinks.Receipt{Run: m.Run, Step: m.Step, Error: reason})
	}
	for _, r := range m.needs {
		r.queued--
		if reason != delivered && !r.Failed {
			r.Failed = true
			o.writer.put(r.key(), r)
		}
		if o.isObsolete(r, now) {
			o.dropRun(r)
		}
	}
}
