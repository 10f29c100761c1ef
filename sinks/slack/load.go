package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// records are the entries of a ledger, decoded. All but runs are in the order of their ids.
type records struct {
	runs     []*run
	groups   []*group
	lines    []*line
	messages []*message
}

func decodeRecords(saved map[string]json.RawMessage) (*records, error) {
	all := &records{}
	for key, text := range saved {
		if err := all.decode(key, text); err != nil {
			return nil, fmt.Errorf("read the Slack queue's entry %q: %w", key, err)
		}
	}
	slices.SortFunc(all.groups, func(a, b *group) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(all.lines, func(a, b *line) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(all.messages, func(a, b *message) int { return cmp.Compare(a.ID, b.ID) })
	return all, nil
}

func (all *records) decode(key string, text json.RawMessage) error {
	version, rest, _ := strings.Cut(key, "/")
	switch {
	case version != format:
		return fmt.Errorf("its format is not %s; run the version of Natron that wrote it", format)
	case strings.HasPrefix(rest, "run/"):
		return decodeOnto(&all.runs, text)
	case strings.HasPrefix(rest, "group/"):
		return decodeOnto(&all.groups, text)
	case strings.HasPrefix(rest, "line/"):
		return decodeOnto(&all.lines, text)
	default:
		return decodeOnto(&all.messages, text)
	}
}

func decodeOnto[T any](list *[]*T, text json.RawMessage) error {
	record := new(T)
	if err := json.Unmarshal(text, record); err != nil {
		return err
	}
	*list = append(*list, record)
	return nil
}

// load fills a new outbox with what the ledger holds.
func (o *outbox) load(saved map[string]json.RawMessage) error {
	all, err := decodeRecords(saved)
	if err != nil {
		return err
	}
	for _, r := range all.runs {
		o.loadRun(r)
	}
	for _, g := range all.groups {
		o.addGroup(g)
		o.learnChannelID(&g.post)
		o.reserveID(g.ID)
	}
	for _, l := range all.lines {
		g := o.groups[l.Group]
		if g == nil {
			return fmt.Errorf("read the Slack queue's entry %q: its group is missing", l.key())
		}
		o.addLine(g, l)
		o.reserveID(l.ID)
	}
	for _, m := range all.messages {
		if o.postOf(m.Post) == nil {
			return fmt.Errorf("read the Slack queue's entry %q: its post is missing", m.key())
		}
		o.enqueue(m)
		o.reserveID(m.ID)
	}
	return nil
}

// loadRun also reserves the ids that r only refers to:
//
//  1. A failed run is kept for a retry, and outlives its group.
//  2. Natron restarts, and gives the group's id to a new one.
//  3. The retry would then reply to, or mark its line in, a stranger's message.
func (o *outbox) loadRun(r *run) {
	o.runs[r.ID] = r
	for _, id := range r.Groups {
		o.reserveID(id)
	}
	for _, s := range r.Steps {
		o.reserveID(s.Post)
	}
	for id, p := range r.Posts {
		o.owners[id] = r
		o.learnChannelID(p)
		o.reserveID(id)
		o.reserveID(p.Parent)
	}
}

// reserveID keeps nextID from giving id out again.
func (o *outbox) reserveID(id uint64) { o.lastID = max(o.lastID, id) }
