package slack

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/duration"
)

// A lane sends one channel's jobs, one at a time and in order.
type lane struct {
	jobs     []*job
	inFlight int       // more than 1 only just after two lanes have merged
	readyAt  time.Time // when it may send again
	failures int       // in a row
}

// holdUntil keeps the lane from sending before t.
func (l *lane) holdUntil(t time.Time) { l.readyAt = duration.Later(l.readyAt, t) }

func (l *lane) merge(other *lane) {
	l.jobs = append(l.jobs, other.jobs...)
	slices.SortFunc(l.jobs, bySequence)
	l.inFlight += other.inFlight
	l.holdUntil(other.readyAt)
}

func (l *lane) moveToBack(j *job) {
	l.jobs = slices.DeleteFunc(l.jobs, func(other *job) bool { return other == j })
	l.jobs = append(l.jobs, j)
}

// prune removes the jobs that have nothing left to send.
func (l *lane) prune() {
	l.jobs = slices.DeleteFunc(l.jobs, func(j *job) bool { return len(j.messages) == 0 })
}

// A job is one request's worth of messages, of which only the newest is sent.
type job struct {
	messages []*message // oldest first
	inFlight int        // how many of them the request under way stands for
	sequence uint64     // its turn among all jobs
	post     *post
	run      *run // the post belongs to one of these two
	group    *group
}

func (j *job) newest() *message { return j.messages[len(j.messages)-1] }

func bySequence(a, b *job) int { return cmp.Compare(a.sequence, b.sequence) }

var channelID = regexp.MustCompile(`^[CGDUW][A-Z0-9]{8,}$`)

func isChannelID(channel string) bool { return channelID.MatchString(channel) }

// canonical gives the same for "#ops", "ops" and, once it is known, that channel's id.
func (q *queue) canonical(channel string) string {
	if isChannelID(channel) {
		return channel
	}
	name := strings.ToLower(strings.TrimPrefix(channel, "#"))
	return cmp.Or(q.channelIDs[name], name)
}

// laneOf returns the lane of a channel, starting one if need be.
func (q *queue) laneOf(channel string) *lane {
	key := q.canonical(channel)
	if q.lanes[key] == nil {
		q.lanes[key] = &lane{}
	}
	return q.lanes[key]
}

// learnChannelID notes which id a post's channel name stands for, and merges their lanes:
//
//  1. One rule posts to #ops and another to that channel's id, each through a lane of its own.
//  2. Between them they would send at twice the rate that Slack allows, and out of order.
//  3. Slack's answer to a post by name gives the id, and from then on there is one lane.
func (q *queue) learnChannelID(p *post) {
	name := q.canonical(p.Channel)
	alreadyKnown := isChannelID(name)
	if alreadyKnown || !isChannelID(p.ChannelID) {
		return
	}
	q.channelIDs[name] = p.ChannelID
	if byName := q.lanes[name]; byName != nil {
		delete(q.lanes, name)
		q.laneOf(p.ChannelID).merge(byName)
	}
}
