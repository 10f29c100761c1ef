package verdict

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/value"
)

// wouldChange is what a summary calls the status changed, in a test run. Rules never see it.
const wouldChange Status = "would change"

// asksForTest reports whether the fun_args of a return have test=True, as a word or as a keyword.
func asksForTest(funArgs any) bool {
	list, _ := funArgs.([]any)
	return slices.ContainsFunc(list, func(arg any) bool {
		keywords, _ := arg.(map[string]any)
		return keywords["test"] == true || arg == "test=True" || arg == "test=true"
	})
}

// explainChanges tells what has changed from what only would. The arguments do not
// settle that: a minion's config can ask for a test run, and so can a single state.
func (v Verdict) explainChanges(states []state) Explanation {
	var made, pending []string
	for _, s := range states {
		switch {
		case s.pending:
			pending = append(pending, s.id)
		case s.changed:
			made = append(made, s.id)
		}
	}
	switch {
	case v.isTestRun || len(pending) > 0 && len(made) == 0:
		return Explanation{Head: listStates(v.Changed, maxLine), WouldChange: true}
	case len(pending) > 0:
		both := listStates(unique(made), maxLine/2) + ", and would change " + listStates(unique(pending), maxLine/2)
		return Explanation{Head: both}
	}
	return Explanation{Head: listStates(v.Changed, maxLine)}
}

func listStates(ids []string, room int) string {
	return count(len(ids), "state") + " (" + Names(ids, room) + ")"
}

// A drift is what a test run would change across a fleet.
type drift struct {
	grouping
	minionsByState map[string]int
}

// add groups a minion by all of its states, of which an explanation names only the first.
func (d *drift) add(minion string, fields map[string]any, e Explanation) error {
	changed, err := value.LoadAll(fields["changed"])
	if err != nil {
		return err
	}
	ids := messagesOf(changed)
	slices.Sort(ids)
	digest := sha256.Sum256([]byte(strings.Join(ids, "\x00")))
	d.put(string(digest[:]), minion, e)
	if d.minionsByState == nil {
		d.minionsByState = map[string]int{}
	}
	for _, id := range ids {
		d.minionsByState[id]++
	}
	return nil
}

// section explains each group if all have room. If not, it also names the states
// that would change on the most minions.
func (d *drift) section(room int) string {
	text, isWhole := groupedSection(wouldChange, d.sorted(), room)
	if isWhole || room < 2*forTheRest {
		return text
	}
	commonest := "\nwould change most often: " + d.commonest(room/4)
	text, _ = groupedSection(wouldChange, d.sorted(), room-len(commonest))
	return text + commonest
}

func (d *drift) commonest(room int) string {
	ids := slices.SortedFunc(maps.Keys(d.minionsByState), func(a, b string) int {
		return cmp.Or(cmp.Compare(d.minionsByState[b], d.minionsByState[a]), cmp.Compare(a, b))
	})
	for i, id := range ids {
		ids[i] = fmt.Sprintf("%s on %d", line(id, maxStateID), d.minionsByState[id])
	}
	return Names(ids, room)
}
