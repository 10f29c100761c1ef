package slack

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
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
	lanes  map[string]*lane
	shared map[uint64]*job   // by post: the waiting job that further updates join
	ids    map[string]string // channel names whose id Slack has told us

	messages, bytes, lines int
	sending                int
	nextUpdate             time.Time // updates are limited across the workspace
}

// A lane sends one channel's jobs, one at a time and in order.
type lane struct {
	jobs     []*job
	sending  int // more than 1 only just after two lanes have merged
	next     time.Time
	failures int // in a row
}

// A job is one request's worth of messages, of which only the newest is sent.
type job struct {
	messages []*message
	sending  int // how many of them the request under way stands for
	order    uint64
	post     *post
	run      *run // the post belongs to one of these two
	group    *group
}

var channelID = regexp.MustCompile(`^[CGDUW][A-Z0-9]{8,}$`)

// canonical gives the same for "#ops", "ops" and, once it is known, that channel's id.
func (q *queue) canonical(channel string) string {
	if channelID.MatchString(channel) {
		return channel
	}
	name := strings.ToLower(strings.TrimPrefix(channel, "#"))
	return cmp.Or(q.ids[name], name)
}

func (q *queue) lane(channel string) *lane {
	key := q.canonical(channel)
	if q.lanes[key] == nil {
		q.lanes[key] = &lane{}
	}
	return q.lanes[key]
}

// learn notes which id a post's channel name stands for, and merges their lanes.
func (q *queue) learn(p *post) {
	name := q.canonical(p.Channel)
	if p.ChannelID == "" || name == p.ChannelID || channelID.MatchString(name) || !channelID.MatchString(p.ChannelID) {
		return
	}
	q.ids[name] = p.ChannelID
	if old := q.lanes[name]; old != nil {
		delete(q.lanes, name)
		l := q.lane(p.ChannelID)
		l.jobs, l.sending, l.next = append(l.jobs, old.jobs...), l.sending+old.sending, later(l.next, old.next)
		slices.SortFunc(l.jobs, func(a, b *job) int { return cmp.Compare(a.order, b.order) })
	}
}

// room says which limit keeps a step's message out.
func (q *queue) room(s step) error {
	var limit string
	switch {
	case s.Group != "":
		if q.lines < maxQueuedLines {
			return nil
		}
		limit = fmt.Sprintf("%d steps in groups", maxQueuedLines)
	case q.messages >= maxQueued:
		limit = fmt.Sprintf("%d messages", maxQueued)
	case q.bytes >= maxQueuedBytes:
		limit = fmt.Sprintf("%d MiB", maxQueuedBytes>>20)
	default:
		return nil
	}
	return fmt.Errorf("not sent: the Slack queue is at its limit of %s; check that Slack can be reached, or post less with group or throttle", limit)
}

func (o *outbox) enqueue(m *message) {
	j := o.shared[m.Post]
	if j == nil {
		j = &job{order: m.ID, post: o.postOf(o.runs[m.Run], m.Post), group: o.groups[m.Post]}
		if j.group == nil {
			j.run = o.runs[m.Run]
		}
		if m.ID != m.Post { // a step's first post is never skipped: it is the one that notifies
			o.shared[m.Post] = j
		}
		l := o.lane(j.post.Channel)
		l.jobs = append(l.jobs, j)
	}
	j.messages = append(j.messages, m)
	o.tally(j, m, +1)
}

func (o *outbox) tally(j *job, m *message, n int) {
	if r := o.runs[m.Run]; r != nil {
		r.queued += n
	}
	if j.group != nil {
		if m.Run != "" {
			o.lines += n
		}
		return
	}
	o.messages += n
	o.bytes += n * len(m.Text)
	for _, block := range m.Blocks {
		o.bytes += n * len(block)
	}
}

// settle removes j.messages[from:to] and files their receipts, with reason if they failed.
func (o *outbox) settle(j *job, from, to int, reason string, now time.Time) {
	id := j.messages[0].Post
	for _, m := range j.messages[from:to] {
		o.tally(j, m, -1)
		o.store.drop(m.key())
		if r := o.runs[m.Run]; r != nil {
			o.store.file(sinks.Receipt{Run: m.Run, Step: m.Step, Error: reason})
			if reason != "" {
				r.Failed = true
				o.store.put(r.key(), r)
			}
			o.forget(r, now)
		}
		o.store.split()
	}
	j.messages = slices.Delete(j.messages, from, to)
	if len(j.messages) == 0 && o.shared[id] == j {
		delete(o.shared, id)
	}
}

// prune removes the jobs that have nothing left to send.
func (l *lane) prune() {
	l.jobs = slices.DeleteFunc(l.jobs, func(j *job) bool { return len(j.messages) == 0 })
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
