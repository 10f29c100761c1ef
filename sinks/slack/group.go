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
	// maxGroupGap is how long the replies in a group's thread may keep its update waiting.
	maxGroupGap = 15 * time.Second
	// An incoming webhook cannot update, so each showing of a group is a new post.
	digestGap     = 5 * time.Minute
	lastDigestGap = time.Minute
)

// A group is one post that many runs share.
type group struct {
	post
	ID   uint64    `json:"id"`
	Name string    `json:"name"`
	Sent time.Time `json:"sent,omitzero"`

	byRun   map[string]*line
	counts  map[string]int // of the lines of top runs, by status
	lastEnd time.Time
}

func (g *group) key() string { return fmt.Sprintf("%s/group/%d", format, g.ID) }

func (g *group) add(l *line) {
	g.byRun[l.Run] = l
	if !l.isItem() {
		g.counts[l.Status]++
	}
	g.lastEnd = duration.Later(g.lastEnd, l.Ended)
}

func (g *group) mark(l *line, status, reason string, now time.Time) {
	if !l.isItem() {
		g.counts[l.Status]--
		g.counts[status]++
	}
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

// awaitsRetry reports whether a rollout in g may yet go on.
func (o *outbox) awaitsRetry(g *group) bool {
	for id := range g.byRun {
		if r := o.runs[id]; r != nil && r.HasParts {
			return true
		}
	}
	return false
}

// dropGroup deletes the lines first, since a ledger with a line but not its group does not load.
func (o *outbox) dropGroup(g *group) {
	for _, l := range g.byRun {
		o.dropLine(l)
		o.writer.markConsistent()
	}
	o.writer.drop(g.key())
	delete(o.groups, g.ID)
	removeFrom(o.groupsByName, g.Name, g)
}

// removeFrom takes item out of one of lists, and that out of lists once it is empty.
func removeFrom[T comparable](lists map[string][]T, key string, item T) {
	lists[key] = slices.DeleteFunc(lists[key], func(other T) bool { return other == item })
	if len(lists[key]) == 0 {
		delete(lists, key)
	}
}

// refresh has a group sent again. A message that has just been queued for it does as well.
func (o *outbox) refresh(id uint64, now time.Time) {
	j := o.joinable[id]
	if j == nil || len(j.messages) == j.inFlight || now.Sub(j.newest().Queued) > time.Minute {
		o.submit(&message{ID: o.nextID(), Post: id, Queued: now})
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

// channelOfGroup returns the channel in which a top run has joined a group of this name, or "".
func (o *outbox) channelOfGroup(top, name string) string {
	for _, g := range o.groupsByName[name] {
		if g.byRun[top] != nil && g.Channel != "" {
			return g.Channel
		}
	}
	return ""
}

// groupFor returns the open group that a top run belongs in, starting one if need be.
func (o *outbox) groupFor(top string, to destination, now time.Time) *group {
	var firstWithRoom *group
	for _, g := range o.groupsByName[to.Group] {
		sameChannel := o.canonical(g.Channel) == o.canonical(to.Channel)
		if g.isClosed(now) || !sameChannel {
			continue
		}
		if g.byRun[top] != nil {
			return g
		}
		if firstWithRoom == nil && len(g.byRun) < maxLines {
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
