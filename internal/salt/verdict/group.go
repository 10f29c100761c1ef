package verdict

import (
	"slices"

	"github.com/natron/natron/internal/value"
)

// forTheRest is the room that a section keeps for the groups that it cannot explain.
const forTheRest = 300

// A group is the minions, or the items, that have the same thing to say.
type group struct {
	names []string
	Explanation
}

// A grouping gathers groups by a key.
type grouping struct {
	groups []*group
	byKey  map[string]*group
}

// put returns the group that name has joined. A new one has the explanation e.
func (all *grouping) put(key, name string, e Explanation) *group {
	if all.byKey == nil {
		all.byKey = map[string]*group{}
	}
	g := all.byKey[key]
	if g == nil {
		g = &group{Explanation: e}
		all.byKey[key] = g
		all.groups = append(all.groups, g)
	}
	g.names = append(g.names, name)
	return g
}

// sorted returns the groups, the largest first.
func (all *grouping) sorted() []*group {
	slices.SortStableFunc(all.groups, func(a, b *group) int { return len(b.names) - len(a.names) })
	return all.groups
}

// groupedSection explains groups while there is room, and names the members of the rest.
func groupedSection(status Status, groups []*group, room int) (text string, isWhole bool) {
	for i, g := range groups {
		next := "\n" + value.Shorten(block(status, Names(g.names, 200), g.Explanation), max(room/2, 400))
		if len(text)+len(next) <= room-forTheRest {
			text += next
			continue
		}
		var rest []string
		for _, g := range groups[i:] {
			rest = append(rest, g.names...)
		}
		if room-len(text) >= forTheRest {
			text += "\n" + block(status, Names(rest, forTheRest/2), Explanation{Head: "no room for details"})
		}
		return text, false
	}
	return text, true
}
