package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/value"
)

const (
	maxSummary = 2800 // bytes; a Slack section holds 3,000 characters
	maxNamed   = 10   // more minions than this are only counted, if all is well with them
	// maxTrimmedNames keeps the last line within what maxSummary leaves of a section.
	maxTrimmedNames = 100
)

// IsOutcome reports whether x is the result of a job or of a parallel, or one
// verdict. Summary reads as little of those as it can.
func IsOutcome(x any) bool {
	fields, _ := x.(map[string]any)
	return isJob(fields) || isVerdict(fields) || isParallel(fields)
}

func isJob(fields map[string]any) bool {
	_, hasMinions := fields["minions"].(map[string]any)
	_, hasOK := fields["ok"].(bool)
	return hasMinions && hasOK
}

func isVerdict(fields map[string]any) bool {
	_, hasJID := fields["jid"]
	return hasJID && slices.Contains(Statuses, statusOf(fields))
}

func isRunnerResult(fields map[string]any) bool {
	_, hasJID := fields["jid"]
	_, hasOK := fields["ok"].(bool)
	return hasJID && hasOK
}

func statusOf(fields map[string]any) Status {
	status, _ := fields["status"].(string)
	return Status(status)
}

// Summary is the rule function summary(). x is the result of a step, one verdict,
// or anything else, which is shown as short JSON. It may hold a value.Lazy only if
// IsOutcome says so. If statuses are given, other verdicts and items are left out. The text is masked.
func Summary(x any, statuses []string) (string, error) {
	for _, s := range statuses {
		if !slices.Contains(Statuses, Status(s)) && Status(s) != Succeeded {
			return "", fmt.Errorf("%q is not a status: use ok, changed, failed, busy, running, silent, unknown, skipped or succeeded", s)
		}
	}
	return summarizer{statuses: statuses, room: maxSummary}.summarize(x)
}

// A summarizer writes about room bytes at most.
type summarizer struct {
	statuses []string
	room     int
}

func (s summarizer) summarize(x any) (string, error) {
	fields, _ := x.(map[string]any)
	switch {
	case x == nil:
		return "no result", nil
	case isJob(fields):
		text, err := s.job(fields)
		return text + awayNote(fields), err
	case isVerdict(fields):
		return s.verdict(fields)
	case isOnEachMaster(fields):
		return s.onEachMaster(fields), nil
	case isRunnerResult(fields):
		v := FromReturn(fields)
		if fields["ok"] == false {
			v.Status = Failed
		}
		return s.verdict(v.Value())
	case isEach(fields):
		return s.each(fields) + awayNote(fields), nil
	case isParallel(fields):
		return s.parallel(fields)
	}
	return short(x, 1000), nil
}

func (s summarizer) job(fields map[string]any) (string, error) {
	minions, _ := fields["minions"].(map[string]any)
	switch {
	case len(minions) > 0:
		return s.fleet(minions)
	case fields["ok"] == true:
		return "no minions", nil
	}
	return "failed: no minions", nil
}

func (s summarizer) verdict(fields map[string]any) (string, error) {
	if !s.wants(statusOf(fields)) {
		return s.notWanted(), nil
	}
	return s.single(fields, "")
}

func (s summarizer) wants(status Status) bool {
	isGiven := func(status Status) bool { return slices.Contains(s.statuses, string(status)) }
	switch {
	case len(s.statuses) == 0:
		return true
	case status == OK || status == Succeeded:
		return isGiven(OK) || isGiven(Succeeded)
	}
	return isGiven(status)
}

// onlyCounts reports whether n minions or items, with which nothing is wrong, go unnamed.
func (s summarizer) onlyCounts(n int) bool { return n > maxNamed && len(s.statuses) == 0 }

func (s summarizer) notWanted() string { return "not " + strings.Join(s.statuses, " or ") }

func (s summarizer) none(total string) string {
	return fmt.Sprintf("none %s (of %s)", cmp.Or(strings.Join(s.statuses, " or "), "judged"), total)
}

func (s summarizer) single(fields map[string]any, minion string) (string, error) {
	e, err := OfValue(fields)
	if err != nil {
		return "", err
	}
	status := statusOf(fields)
	if status == OK && e.Head == "" {
		returned, err := value.LoadAll(fields["return"])
		if err != nil {
			return "", err
		}
		if returned != nil {
			e.Head = short(returned, maxLine)
		}
	}
	if status == Changed && e.WouldChange {
		status = wouldChange
	}
	text := value.Shorten(block(status, line(minion, 100), e.Explanation), s.room)
	if fields["trimmed"] == true {
		text += "\n  the return is trimmed"
	}
	return text, nil
}

func block(status Status, who string, e Explanation) string {
	text := string(status)
	if who != "" {
		text += " on " + who
	}
	if e.Head != "" {
		text += ": " + e.Head
	}
	return strings.Join(append([]string{text}, e.Causes...), "\n  ")
}

// heading counts the members of each status, in the given order.
func heading[T any](order []Status, byStatus map[Status][]T, total string) string {
	var counts []string
	for _, status := range order {
		if n := len(byStatus[status]); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return fmt.Sprintf("%s (of %s)", strings.Join(counts, ", "), total)
}

// namedSection is for a status of which there is only one thing to say.
func namedSection(status Status, names []string, head string, room int) string {
	if room <= 200 {
		return ""
	}
	return "\n" + block(status, Names(names, room/5), Explanation{Head: head})
}

// A fleet is the minions of a job that a summary shows.
type fleet struct {
	byStatus map[Status][]string
	failures grouping
	skips    grouping
	changes  grouping
	drift    drift
	trimmed  []string
}

// shownStatuses is the order of a fleet's counts and sections.
var shownStatuses = slices.Insert(slices.Clone(Statuses), slices.Index(Statuses, OK), wouldChange)

func (s summarizer) fleet(minions map[string]any) (string, error) {
	f := &fleet{byStatus: map[Status][]string{}}
	for _, id := range slices.Sorted(maps.Keys(minions)) {
		fields, _ := minions[id].(map[string]any)
		status := statusOf(fields)
		if !slices.Contains(Statuses, status) || !s.wants(status) {
			continue
		}
		if len(minions) == 1 {
			return s.single(fields, id)
		}
		if err := f.add(id, fields); err != nil {
			return "", err
		}
	}
	total := count(len(minions), "minion")
	if len(f.byStatus) == 0 {
		return s.none(total), nil
	}
	text := heading(shownStatuses, f.byStatus, total)

	// The hung and the silent are written first, so that no failure crowds them out.
	room := s.room - len(text)
	sections := map[Status]string{}
	for _, status := range []Status{Silent, Unknown, Running, Busy, Skipped, Failed, Changed, wouldChange, OK} {
		sections[status] = s.section(f, status, room)
		room -= len(sections[status])
	}
	for _, status := range shownStatuses {
		text += sections[status]
	}
	if len(f.trimmed) > 0 {
		text += "\nthe return is trimmed on " + Names(f.trimmed, maxTrimmedNames)
	}
	return text, nil
}

func (s summarizer) section(f *fleet, status Status, room int) (text string) {
	ids := f.byStatus[status]
	isWell := status.Good() || status == Skipped
	switch {
	case len(ids) == 0 || isWell && s.onlyCounts(len(ids)):
	case status == Failed:
		text, _ = groupedSection(status, f.failures.sorted(), room)
	case status == Changed:
		text, _ = groupedSection(status, f.changes.sorted(), room)
	case status == Skipped:
		text, _ = groupedSection(status, f.skips.sorted(), room)
	case status == wouldChange:
		text = f.drift.section(room)
	default:
		text = namedSection(status, ids, Verdict{Status: status}.explain().Head, room)
	}
	return text
}

func (f *fleet) add(id string, fields map[string]any) (err error) {
	status := statusOf(fields)
	var judged Judgement
	if status == Failed || status == Changed || status == Skipped {
		judged, err = OfValue(fields)
		if err != nil {
			return err
		}
	}
	switch {
	case status == Failed:
		f.failures.putMinion(id, judged.Explanation)
	case status == Skipped:
		f.skips.putMinion(id, judged.Explanation)
	case status == Changed && judged.WouldChange:
		status = wouldChange
		err = f.drift.add(id, fields, judged.Explanation)
	case status == Changed:
		f.changes.putMinion(id, judged.Explanation)
	}
	f.byStatus[status] = append(f.byStatus[status], id)
	if fields["trimmed"] == true {
		f.trimmed = append(f.trimmed, id)
	}
	return err
}

// putMinion groups a minion by what it reports.
func (all *grouping) putMinion(id string, e Explanation) {
	// A comment that names its own minion is still the same failure.
	key := strings.ReplaceAll(strings.Join(e.Causes, "\n"), id, "")
	if len(e.Causes) == 0 {
		key = e.Head
	}
	g := all.put(key, id, e)
	if g.Head != e.Head {
		g.Head = ""
	}
}
