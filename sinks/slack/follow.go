package slack

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/waves"
)

// This file keeps the lines of a rollout in step with the engine. In each group that
// it posts to, a rollout has a line for its top run, and below that lines for its items.

// maxFollowing is how many of one rollout's groups show each change of its counts. The
// others show them when it pauses or ends, so a group for each item costs no more than the items.
const maxFollowing = 5

// A family is the latest news of a top run and those below it, by run. It is what a
// line needs that is made later, and is not stored, since it is told again after Open.
type family map[string]waves.Progress

var _ waves.Follower = (*courier)(nil)

func (c *courier) Follow(p waves.Progress) {
	if o := c.outbox.Load(); o != nil {
		o.follow(p)
	}
}

func (o *outbox) follow(p waves.Progress) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	p.Status = lineStatus(p.Status)
	o.writer.markConsistent()
	o.remember(p)
	if r := o.runs[p.Run]; r != nil && p.Status == running {
		o.keepOpen(r, p)
	}
	o.show(p, now)
}

func (o *outbox) remember(p waves.Progress) {
	if o.families[p.Top] == nil && p.Status == running {
		o.families[p.Top] = family{}
	}
	f := o.families[p.Top]
	switch {
	case f == nil:
	case p.Run == p.Top && p.Status != running:
		delete(o.families, p.Top)
	case p.Status == succeeded && p.Counts.Total() == 0:
		delete(f, p.Run)
	default:
		f[p.Run] = p
	}
}

// keepOpen notes that a run with a record is under way, though it may make no further call.
func (o *outbox) keepOpen(r *run, p waves.Progress) {
	isTop := p.Run == p.Top
	if !r.hasEnded() && r.HasParts == isTop {
		return
	}
	if r.hasEnded() {
		r.reopen()
	}
	r.HasParts = isTop
	o.writer.put(r.key(), r)
}

// show brings the lines that a run bears on up to date.
func (o *outbox) show(p waves.Progress, now time.Time) {
	if p.Run == p.Item && p.Run != p.Top && p.Status != succeeded {
		o.implyLines(p, now)
	}
	o.showCounts(p, now)

	lines := o.linesByRun[p.Run]
	reason := lineReason(p.Reason)
	isShown := func(l *line) bool { return l.has(p.Status, reason) }
	if len(lines) == 0 || isShown(lines[0]) && isShown(lines[len(lines)-1]) {
		return
	}
	counts := lines[0].Counts
	for _, l := range slices.Clone(lines) {
		l.Counts = maps.Clone(counts)
		o.markLine(l, p.Status, reason, now)
		if l.IsImplied && l.isItem() && l.wentWell() {
			o.dropLine(l)
		}
	}
}

// following returns those of a run's lines that show each change.
func (o *outbox) following(run string) []*line {
	lines := o.linesByRun[run]
	return lines[:min(len(lines), maxFollowing)]
}

func (o *outbox) showCounts(p waves.Progress, now time.Time) {
	if p.Counts.Total() == 0 {
		return
	}
	for _, l := range o.following(p.Item) {
		if l.Counts[p.Run] == p.Counts {
			continue
		}
		if l.Counts == nil {
			l.Counts = map[string]waves.Counts{}
		}
		l.Counts[p.Run] = p.Counts
		o.saveLine(l, now)
	}
}

// implyLines names an item that has written no line, while it runs and if it fails.
func (o *outbox) implyLines(p waves.Progress, now time.Time) {
	isWritten := func(l *line) bool { return !l.IsImplied }
	if slices.ContainsFunc(o.linesByRun[p.Run], isWritten) {
		return
	}
	for _, top := range o.following(p.Top) {
		if g := o.groups[top.Group]; g.byRun[p.Run] == nil {
			l := o.newLine(g, p.Run, p.Top)
			l.Text = shortName(p.Label)
			l.IsImplied = true
			o.saveLine(l, now)
		}
	}
}

// dropImplied is for an item that has now written a line of its own.
func (o *outbox) dropImplied(item string, now time.Time) {
	for _, l := range slices.Clone(o.linesByRun[item]) {
		if l.IsImplied {
			o.dropLine(l)
			o.refresh(l.Group, now)
		}
	}
}

// catchUp gives a top run's new line, and its group, what has happened so far.
func (o *outbox) catchUp(l *line, now time.Time) {
	lines := o.linesByRun[l.Run]
	l.Counts = maps.Clone(lines[0].Counts)
	l.Reason = lines[0].Reason
	if len(lines) > maxFollowing {
		return
	}
	byAge := func(a, b waves.Progress) int {
		return cmp.Or(cmp.Compare(len(a.Run), len(b.Run)), cmp.Compare(a.Run, b.Run))
	}
	for _, p := range slices.SortedFunc(maps.Values(o.families[l.Run]), byAge) {
		o.show(p, now)
	}
}
