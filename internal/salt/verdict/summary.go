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

// IsOutcome reports whether x is the result of a job, or one verdict. Summary
// reads as little of those as it can.
func IsOutcome(x any) bool {
	fields, _ := x.(map[string]any)
	return isJob(fields) || isVerdict(fields)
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
// IsOutcome says so. If statuses are given, other verdicts are left out. The text is masked.
func Summary(x any, statuses []string) (string, error) {
	for _, s := range statuses {
		if !slices.Contains(Statuses, Status(s)) {
			return "", fmt.Errorf("%q is not a status: use ok, changed, failed, busy, running, silent, unknown or skipped", s)
		}
	}
	fields, _ := x.(map[string]any)
	switch {
	case x == nil:
		return "no result", nil
	case isJob(fields):
		return summarizeJob(fields, statuses)
	case isVerdict(fields):
		return summarizeVerdict(fields, statuses)
	case isRunnerResult(fields):
		v := FromReturn(fields)
		if fields["ok"] == false {
			v.Status = Failed
		}
		return summarizeVerdict(v.Value(), statuses)
	}
	return short(x, 1000), nil
}

func summarizeJob(fields map[string]any, statuses []string) (string, error) {
	minions, _ := fields["minions"].(map[string]any)
	switch {
	case len(minions) > 0:
		return fleet(minions, statuses)
	case fields["ok"] == true:
		return "no minions", nil
	}
	return "failed: no minions", nil
}

func summarizeVerdict(fields map[string]any, statuses []string) (string, error) {
	if !wanted(statuses, statusOf(fields)) {
		return "not " + strings.Join(statuses, " or "), nil
	}
	return single(fields, "")
}

func wanted(statuses []string, s Status) bool {
	return len(statuses) == 0 || slices.Contains(statuses, string(s))
}

func single(fields map[string]any, minion string) (string, error) {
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
	text := cut(block(status, line(minion, 100), e.Explanation), maxSummary)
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

// A group is the minions that have the same thing to say.
type group struct {
	minions []string
	Explanation
}

func fleet(minions map[string]any, statuses []string) (string, error) {
	byStatus := map[Status][]string{}
	var trimmed []string
	for _, id := range slices.Sorted(maps.Keys(minions)) {
		fields, _ := minions[id].(map[string]any)
		status := statusOf(fields)
		if !slices.Contains(Statuses, status) || !wanted(statuses, status) {
			continue
		}
		if len(minions) == 1 {
			return single(fields, id)
		}
		byStatus[status] = append(byStatus[status], id)
		if fields["trimmed"] == true {
			trimmed = append(trimmed, id)
		}
	}
	total := count(len(minions), "minion")
	if len(byStatus) == 0 {
		return fmt.Sprintf("none %s (of %s)", cmp.Or(strings.Join(statuses, " or "), "judged"), total), nil
	}
	var counts []string
	for _, s := range Statuses {
		if n := len(byStatus[s]); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, s))
		}
	}
	text := fmt.Sprintf("%s (of %s)", strings.Join(counts, ", "), total)

	// The hung and the silent are written first, so that no failure crowds them out.
	room := maxSummary - len(text)
	sections := map[Status]string{}
	for _, s := range []Status{Silent, Unknown, Running, Busy, Skipped, Failed, Changed, OK} {
		ids := byStatus[s]
		isOnlyCounted := len(ids) > maxNamed && len(statuses) == 0 && (s.Good() || s == Skipped)
		switch {
		case len(ids) == 0 || isOnlyCounted:
			continue
		case s == Failed || s == Changed:
			groups, err := groupsOf(ids, minions)
			if err != nil {
				return "", err
			}
			sections[s] = groupedSection(s, groups, room)
		case room > 200:
			head := Verdict{Status: s}.explain().Head
			sections[s] = "\n" + block(s, Names(ids, room/5), Explanation{Head: head})
		}
		room -= len(sections[s])
	}
	for _, s := range Statuses {
		text += sections[s]
	}
	if len(trimmed) > 0 {
		text += "\nthe return is trimmed on " + Names(trimmed, maxTrimmedNames)
	}
	return text, nil
}

// groupsOf sorts minions by what they report, the largest group first.
func groupsOf(ids []string, minions map[string]any) ([]*group, error) {
	var groups []*group
	byText := map[string]*group{}
	for _, id := range ids {
		fields, _ := minions[id].(map[string]any)
		e, err := OfValue(fields)
		if err != nil {
			return nil, err
		}
		// A comment that names its own minion is still the same failure.
		key := strings.ReplaceAll(strings.Join(e.Causes, "\n"), id, "")
		if len(e.Causes) == 0 {
			key = e.Head
		}
		g := byText[key]
		if g == nil {
			g = &group{Explanation: e.Explanation}
			byText[key] = g
			groups = append(groups, g)
		}
		if g.Head != e.Head {
			g.Head = ""
		}
		g.minions = append(g.minions, id)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return len(b.minions) - len(a.minions) })
	return groups, nil
}

// groupedSection explains groups while there is room, and names the minions of the rest.
func groupedSection(status Status, groups []*group, room int) string {
	const forTheRest = 300
	var text string
	for i, g := range groups {
		next := "\n" + cut(block(status, Names(g.minions, 200), g.Explanation), max(room/2, 400))
		if len(text)+len(next) <= room-forTheRest {
			text += next
			continue
		}
		var rest []string
		for _, g := range groups[i:] {
			rest = append(rest, g.minions...)
		}
		if room-len(text) >= forTheRest {
			text += "\n" + block(status, Names(rest, forTheRest/2), Explanation{Head: "no room for details"})
		}
		break
	}
	return text
}
