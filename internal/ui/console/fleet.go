package console

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/fleet/roster"
)

// Bounds on the causes that the Fleet page shows at first, and on request.
const (
	firstCauses     = 5
	maxCauses       = 200
	minionsPerCause = 8
)

// A Watch says what an instance can find out about the fleet.
type Watch struct {
	HasMaster bool
	// Without fleet.lost_after, no minion is found lost.
	HasLostAfter bool
}

type fleetView struct {
	Watch
	Service    control.Status
	Incomplete string

	Search string
	// Filters are the others, which a new search keeps.
	Filters []field
	// IsEmpty says that no minion at all is known.
	IsEmpty bool
	Counts  []countGroup
	// HasUnheard says that some minions have not been heard of late.
	HasUnheard bool

	Picked int
	// ByCause says that only the minions of one cause are picked.
	ByCause bool
	Map     fleetMap
	Causes  causeList
	Chart   dayChart
	List    minionList
}

func (c *console) showFleet(v visit) error {
	filter := roster.Filter{
		State:     roster.State(v.text("state")),
		Highstate: roster.Outcome(v.text("highstate")),
		Key:       roster.Key(v.text("key")),
		Drifted:   v.text("drifted") != "",
	}
	search := v.text("q")
	if search != "" {
		filter.Glob = filterPattern(search)
	}
	found, err := v.caller.Minions(v.Context(), filter, control.Paging{})
	if err != nil {
		return err
	}
	days, err := v.caller.FleetDays(v.Context(), chartDays)
	if err != nil {
		return err
	}
	minions := found.Items
	cause := v.text("cause")
	if cause != "" {
		minions = withCause(minions, cause)
	}

	view := fleetView{
		Watch:      c.watch,
		Service:    statusOf(v),
		Incomplete: cmp.Or(found.Incomplete, days.Incomplete),
		Search:     search,
		Filters:    v.given(narrowingFilters...),
		IsEmpty:    found.Counts.Total == 0 && search == "",
		Counts:     countGroups(v, found.Counts),
		HasUnheard: found.Counts.State[roster.StateUnknown] > 0,
		Picked:     len(minions),
		ByCause:    cause != "",
		Map:        newFleetMap(v, minions),
		Causes:     newCauseList(v, minions),
		Chart:      newDayChart(days.Items),
		List:       newMinionList(v, minions),
	}
	return renderWith(v, view.Service, page{Name: "fleet", Section: "fleet", Title: "Fleet", Body: view})
}

func withCause(minions []roster.Minion, group string) []roster.Minion {
	isWanted := func(f roster.Failure) bool { return f.Group == group }
	return slices.DeleteFunc(minions, func(m roster.Minion) bool {
		return isTurnedAway(m) || !slices.ContainsFunc(m.Failures, isWanted)
	})
}

type causeList struct {
	Causes []causeRow
	// LeftOut counts the rest. More leads to them, unless there are too many.
	LeftOut int
	More    string
}

type causeRow struct {
	roster.Failure
	Count int
	// First are some of its minions, and Link leads to all.
	First   []shortName
	LeftOut int
	Link    string
}

func newCauseList(v visit, minions []roster.Minion) causeList {
	causes := roster.Causes(minions)
	list := causeList{More: v.with("causes", "all") + "#causes"}
	limit := firstCauses
	if v.text("causes") != "" {
		limit = maxCauses
		list.More = ""
	}
	for _, cause := range causes[:min(len(causes), limit)] {
		row := causeRow{Failure: cause.Failure, Count: len(cause.Minions), Link: link("/fleet", "q", v.text("q"), "cause", cause.Group)}
		first := cause.Minions[:min(len(cause.Minions), minionsPerCause)]
		names := shorten(first)
		for _, id := range first {
			row.First = append(row.First, names.Of(id))
		}
		row.LeftOut = row.Count - len(first)
		list.Causes = append(list.Causes, row)
	}
	list.LeftOut = len(causes) - len(list.Causes)
	return list
}

// A minionList is one page of minions, the worst first.
type minionList struct {
	Rows        []minionRow
	Next, First string
}

type minionRow struct {
	roster.Minion
	Name        shortName
	Condition   condition
	Description string
}

func minionRows(minions []roster.Minion) []minionRow {
	names := shortenBy(minions, func(m roster.Minion) string { return m.ID })
	rows := make([]minionRow, len(minions))
	for i, m := range minions {
		rows[i] = minionRow{Minion: m, Name: names.Of(m.ID), Condition: conditionOf(m), Description: describe(m)}
	}
	return rows
}

// newMinionList takes minions in order of id. A page follows the condition and the id
// of the last row before it, so it keeps its place when that minion changes.
func newMinionList(v visit, minions []roster.Minion) minionList {
	var list minionList
	rank, afterID, isLaterPage := strings.Cut(v.FormValue("after"), ",")
	after, _ := strconv.Atoi(rank) // anything else is the worst
	if isLaterPage {
		list.First = v.without("after") + "#minions"
	}

	var byCondition [len(conditions)][]roster.Minion
	for _, m := range minions {
		c := conditionOf(m)
		isToCome := cmp.Or(cmp.Compare(c, condition(after)), cmp.Compare(m.ID, afterID)) > 0
		if isToCome && len(byCondition[c]) <= pageSize {
			byCondition[c] = append(byCondition[c], m)
		}
	}
	toCome := slices.Concat(byCondition[:]...)
	list.Rows = minionRows(toCome[:min(len(toCome), pageSize)])
	if len(toCome) > pageSize {
		last := list.Rows[pageSize-1]
		list.Next = v.with("after", strconv.Itoa(int(last.Condition))+","+last.ID) + "#minions"
	}
	return list
}
