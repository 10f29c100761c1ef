package slack

import (
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
)

const (
	// groupLinger is how long a group takes new runs after its last has ended.
	groupLinger = time.Hour
	// maxLines ends a group that never falls quiet; further runs start another.
	maxLines = 20_000

	groupGap = 3 * time.Second // leaves most of the workspace's updates to others
	// An incoming webhook cannot update, so each showing of a group is a new post.
	digestGap     = 5 * time.Minute
	lastDigestGap = time.Minute
)

// The statuses of a line.
const (
	failed    = "failed"
	cancelled = "cancelled"
	running   = "running"
	succeeded = "succeeded"
)

// statuses is the order in which a group lists its lines.
var statuses = []string{failed, cancelled, running, succeeded}

// A group is one post that many runs share.
type group struct {
	post
	ID   uint64    `json:"id"`
	Name string    `json:"name"`
	Sent time.Time `json:"sent,omitzero"`

	lines   []*line // in the order they joined
	byRun   map[string]*line
	counts  map[string]int // of lines, by status
	lastEnd time.Time
}

// A line is one run's part of a group. Its text and reason are escaped.
type line struct {
	ID     uint64    `json:"id"`
	Group  uint64    `json:"group"`
	Run    string    `json:"run"`
	Text   string    `json:"text"`
	Status string    `json:"status"`
	Reason string    `json:"reason,omitempty"`
	Ended  time.Time `json:"ended,omitzero"`
}

func (g *group) key() string { return fmt.Sprintf("%s/group/%d", format, g.ID) }
func (l *line) key() string  { return fmt.Sprintf("%s/line/%d", format, l.ID) }

func (g *group) add(l *line) {
	g.lines = append(g.lines, l)
	g.byRun[l.Run] = l
	g.counts[l.Status]++
	g.lastEnd = duration.Later(g.lastEnd, l.Ended)
}

func (g *group) mark(l *line, status, reason string, now time.Time) {
	g.counts[l.Status]--
	g.counts[status]++
	l.Status = status
	l.Reason = reason
	if status == running {
		l.Ended = time.Time{}
		return
	}
	l.Ended = now
	g.lastEnd = now
}

func (g *group) isClosed(now time.Time) bool {
	return g.counts[running] == 0 && now.Sub(g.lastEnd) >= groupLinger
}

func (o *outbox) addGroup(g *group) {
	g.byRun = map[string]*line{}
	g.counts = map[string]int{}
	o.groups[g.ID] = g
	o.groupsByName[g.Name] = append(o.groupsByName[g.Name], g)
}

// isQueued reports whether g, or a reply in its thread, may still be waiting to be sent.
func (o *outbox) isQueued(g *group) bool {
	l := o.lanes[o.canonical(g.Channel)]
	if l == nil {
		return false
	}
	needsGroup := func(j *job) bool { return j.group == g || j.post.Parent == g.ID }
	return slices.ContainsFunc(l.jobs, needsGroup)
}

// dropGroup deletes the lines first, since a ledger with a line but not its group does not load.
func (o *outbox) dropGroup(g *group) {
	for _, l := range g.lines {
		o.writer.drop(l.key())
		o.writer.markConsistent()
	}
	o.writer.drop(g.key())
	delete(o.groups, g.ID)

	namesakes := slices.DeleteFunc(o.groupsByName[g.Name], func(other *group) bool { return other == g })
	if len(namesakes) == 0 {
		delete(o.groupsByName, g.Name)
	} else {
		o.groupsByName[g.Name] = namesakes
	}
}

// groupDue is when g may next be sent.
func (o *outbox) groupDue(g *group) time.Time {
	switch {
	case o.client.Load().hasToken():
		return g.Sent.Add(groupGap)
	case g.counts[running] > 0:
		return g.Sent.Add(digestGap)
	default:
		return g.Sent.Add(lastDigestGap)
	}
}

// channelOfGroup returns the channel in which r has joined a group of this name, or "".
func (o *outbox) channelOfGroup(r *run, name string) string {
	for _, id := range r.Groups {
		g := o.groups[id]
		if g != nil && g.Name == name && g.Channel != "" {
			return g.Channel
		}
	}
	return ""
}

// groupFor returns the open group that r belongs in, starting one if need be.
func (o *outbox) groupFor(r *run, to destination, now time.Time) *group {
	var firstWithRoom *group
	for _, g := range o.groupsByName[to.Group] {
		sameChannel := o.canonical(g.Channel) == o.canonical(to.Channel)
		if g.isClosed(now) || !sameChannel {
			continue
		}
		if g.byRun[r.ID] != nil {
			return g
		}
		if firstWithRoom == nil && len(g.lines) < maxLines {
			firstWithRoom = g
		}
	}
	if firstWithRoom != nil {
		return firstWithRoom
	}
	g := &group{post: post{Channel: to.Channel}, ID: o.nextID(), Name: to.Group}
	o.addGroup(g)
	o.writer.put(g.key(), g)
	return g
}

// setLine makes text the run's line in g.
func (o *outbox) setLine(g *group, r *run, text string) {
	l := g.byRun[r.ID]
	if l == nil {
		l = &line{ID: o.nextID(), Group: g.ID, Run: r.ID, Status: running}
		g.add(l)
		r.Groups = append(r.Groups, g.ID)
	}
	l.Text = text
	o.writer.put(l.key(), l)
}

// setStatus marks the run's line in each open group that it has one in.
func (o *outbox) setStatus(r *run, status, reason string, now time.Time) {
	reason = lineReason(reason)
	for _, id := range r.Groups {
		g := o.groups[id]
		if g == nil || g.isClosed(now) {
			continue
		}
		l := g.byRun[r.ID]
		if l == nil {
			continue
		}
		if l.Status == status && l.Reason == reason {
			continue // End may be called more than once
		}
		g.mark(l, status, reason, now)
		o.writer.put(l.key(), l)
		o.submit(&message{ID: o.nextID(), Post: g.ID, Queued: now})
	}
}
