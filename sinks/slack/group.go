package slack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/sinks"
)

const (
	groupLinger = time.Hour
	// maxLines ends a group that never falls quiet; further runs start another.
	maxLines = 20_000

	groupGap = 3 * time.Second // leaves most of the workspace's updates to others
	// An incoming webhook cannot update, so each showing of a group is a new post.
	digestGap     = 5 * time.Minute
	lastDigestGap = time.Minute
)

const (
	failed    = "failed"
	cancelled = "cancelled"
	running   = "running"
	succeeded = "succeeded"
)

var (
	statuses = []string{failed, cancelled, running, succeeded} // as a group lists them
	icons    = map[string]string{failed: ":x:", cancelled: ":no_entry_sign:", running: ":hourglass_flowing_sand:", succeeded: ":white_check_mark:"}

	nameLimit = limit{100, utf8.RuneLen}
	lineLimit = limit{240, utf8.RuneLen}
)

// A group is one post that many runs share.
type group struct {
	post
	ID   uint64    `json:"id"`
	Name string    `json:"name"`
	Sent time.Time `json:"sent,omitzero"`

	lines   []*line // in the order they joined
	byRun   map[string]*line
	counts  map[string]int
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
	g.lines, g.byRun[l.Run] = append(g.lines, l), l
	g.counts[l.Status]++
	g.lastEnd = later(g.lastEnd, l.Ended)
}

func (g *group) closed(now time.Time) bool {
	return g.counts[running] == 0 && now.Sub(g.lastEnd) >= groupLinger
}

func (o *outbox) addGroup(g *group) {
	g.byRun, g.counts = map[string]*line{}, map[string]int{}
	o.groups[g.ID], o.named[g.Name] = g, append(o.named[g.Name], g)
}

// needed says whether g, or a reply in its thread, may still be waiting to be sent.
func (o *outbox) needed(g *group) bool {
	l := o.lanes[o.canonical(g.Channel)]
	return l != nil && slices.ContainsFunc(l.jobs, func(j *job) bool { return j.group == g || j.post.Parent == g.ID })
}

func (o *outbox) dropGroup(g *group) {
	for _, l := range g.lines {
		o.store.drop(l.key())
		o.store.split()
	}
	o.store.drop(g.key())
	delete(o.groups, g.ID)
	if o.named[g.Name] = slices.DeleteFunc(o.named[g.Name], func(other *group) bool { return other == g }); len(o.named[g.Name]) == 0 {
		delete(o.named, g.Name)
	}
}

// groupDue is when g may next be sent.
func (o *outbox) groupDue(g *group) time.Time {
	switch {
	case o.client.api != nil:
		return g.Sent.Add(groupGap)
	case g.counts[running] > 0:
		return g.Sent.Add(digestGap)
	}
	return g.Sent.Add(lastDigestGap)
}

// groupFor returns the open group that r belongs in, starting one if need be.
func (o *outbox) groupFor(r *run, s step, now time.Time) *group {
	var roomy *group
	for _, g := range o.named[s.Group] {
		switch {
		case g.closed(now) || o.canonical(g.Channel) != o.canonical(s.Channel):
		case g.byRun[r.ID] != nil:
			return g
		case len(g.lines) < maxLines:
			roomy = cmp.Or(roomy, g)
		}
	}
	if roomy == nil {
		roomy = &group{post: post{Channel: s.Channel}, ID: o.nextID(), Name: s.Group}
		o.addGroup(roomy)
		o.store.put(roomy.key(), roomy)
	}
	return roomy
}

// setLine makes text the run's line in the step's group, and returns the group's id.
func (o *outbox) setLine(r *run, who sinks.Run, s step, text string, now time.Time) uint64 {
	g := o.groupFor(r, s, now)
	if g.byRun[r.ID] == nil {
		g.add(&line{ID: o.nextID(), Group: g.ID, Run: r.ID, Status: running})
		r.Groups = append(r.Groups, g.ID)
	}
	l := g.byRun[r.ID]
	l.Text = lineLimit.clip(oneLine(text))
	// Among many lines, one that does not say whose it is says nothing.
	if label := nameLimit.clip(oneLine(escape(cmp.Or(who.Minion, who.Key)))); !strings.Contains(l.Text, label) {
		l.Text = label + ": " + l.Text
	}
	o.store.put(l.key(), l)
	return g.ID
}

// setStatus marks the run's line in each open group that it has one in.
func (o *outbox) setStatus(r *run, status, reason string, now time.Time) {
	reason = lineLimit.clip(oneLine(escape(mask.Text(reason))))
	for _, id := range r.Groups {
		g := o.groups[id]
		if g == nil || g.closed(now) {
			continue
		}
		l := g.byRun[r.ID]
		if l == nil || l.Status == status && l.Reason == reason {
			continue
		}
		g.counts[l.Status]--
		g.counts[status]++
		l.Status, l.Reason, l.Ended = status, reason, time.Time{}
		if status != running {
			l.Ended, g.lastEnd = now, now
		}
		o.store.put(l.key(), l)

		o.submit(&message{ID: o.nextID(), Post: id, Queued: now})
	}
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, fence, " ")), " ")
}

// render draws the group up within the length that an update may have.
func (g *group) render() string {
	var b strings.Builder
	fmt.Fprintf(&b, "*%s*: %d running, %d succeeded, %d failed",
		nameLimit.clip(oneLine(escape(g.Name))), g.counts[running], g.counts[succeeded], g.counts[failed])
	if n := g.counts[cancelled]; n > 0 {
		fmt.Fprintf(&b, ", %d cancelled", n)
	}

	const reserve = 64 // for the note
	shown := 0
	for _, status := range statuses {
		for _, l := range g.lines {
			if l.Status != status {
				continue
			}
			text := "\n" + icons[status] + " " + l.Text
			if !strings.Contains(l.Text, l.Reason) {
				text += " — " + l.Reason
			}
			if b.Len()+len(text) > updateLimit.most-reserve {
				return b.String() + "\n… " + count(len(g.lines)-shown, "more line") + " left out"
			}
			b.WriteString(text)
			shown++
		}
	}
	return b.String()
}
