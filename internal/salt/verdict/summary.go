package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	maxSummary = 2800 // bytes; a Slack section holds 3,000 characters
	maxNamed   = 10   // more minions than this are only counted, if all is well with them
)

// Summary is the rule function summary(). x is plain data: the result of a
// step, one verdict, or anything else, which is shown as short JSON. If
// statuses are given, other verdicts are left out. The text is masked.
func Summary(x any, statuses []string) (string, error) {
	for _, s := range statuses {
		if !slices.Contains(Statuses, Status(s)) {
			return "", fmt.Errorf("%q is not a status: use ok, changed, failed, busy, running, silent or skipped", s)
		}
	}
	if x == nil {
		return "no result", nil
	}
	fields, _ := x.(map[string]any)
	_, hasJID := fields["jid"]
	ok, hasOK := fields["ok"].(bool)
	if minions, isJob := fields["minions"].(map[string]any); isJob && hasOK {
		if len(minions) == 0 {
			return map[bool]string{true: "no minions", false: "failed: no minions"}[ok], nil
		}
		return fleet(minions, statuses), nil
	}
	v, isVerdict := fromValue(fields)
	switch {
	case isVerdict && hasJID:
	case hasOK && hasJID:
		if v = FromReturn(fields); !ok {
			v.Status = Failed
		}
	default:
		return short(x, 1000), nil
	}
	if !wanted(statuses, v.Status) {
		return "not " + strings.Join(statuses, " or "), nil
	}
	return single(v, ""), nil
}

func wanted(statuses []string, s Status) bool {
	return len(statuses) == 0 || slices.Contains(statuses, string(s))
}

// fromValue undoes Verdict.Value.
func fromValue(fields map[string]any) (Verdict, bool) {
	status, _ := fields["status"].(string)
	return Verdict{
		Status: Status(status), Retcode: retcode(fields["retcode"]), Return: fields["return"],
		Changed: messagesOf(fields["changed"]), Failed: messagesOf(fields["failed"]),
	}, slices.Contains(Statuses, Status(status))
}

func single(v Verdict, minion string) string {
	head, causes := v.explain()
	if v.Status == OK && head == "" && v.Return != nil {
		head = short(v.Return, maxLine)
	}
	return cut(block(v.Status, line(minion, 100), head, causes), maxSummary)
}

func block(status Status, who, head string, causes []string) string {
	text := string(status)
	if who != "" {
		text += " on " + who
	}
	if head != "" {
		text += ": " + head
	}
	return strings.Join(append([]string{text}, causes...), "\n  ")
}

// A group is the minions that have the same thing to say.
type group struct {
	minions []string
	head    string
	causes  []string
}

func fleet(minions map[string]any, statuses []string) string {
	verdicts, byStatus := map[string]Verdict{}, map[Status][]string{}
	for _, id := range slices.Sorted(maps.Keys(minions)) {
		fields, _ := minions[id].(map[string]any)
		if v, ok := fromValue(fields); ok && wanted(statuses, v.Status) {
			if len(minions) == 1 {
				return single(v, id)
			}
			verdicts[id], byStatus[v.Status] = v, append(byStatus[v.Status], id)
		}
	}
	if len(verdicts) == 0 {
		return fmt.Sprintf("none %s (of %s)", cmp.Or(strings.Join(statuses, " or "), "judged"), count(len(minions), "minion"))
	}
	var counts []string
	for _, s := range Statuses {
		if n := len(byStatus[s]); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, s))
		}
	}
	headline := fmt.Sprintf("%s (of %s)", strings.Join(counts, ", "), count(len(minions), "minion"))

	// The hung and the silent are written first, so that no failure crowds them out.
	room, sections := maxSummary-len(headline), map[Status]string{}
	for _, s := range []Status{Silent, Running, Busy, Skipped, Failed, Changed, OK} {
		ids := byStatus[s]
		switch {
		case len(ids) == 0, len(ids) > maxNamed && len(statuses) == 0 && (s.Good() || s == Skipped):
			continue
		case s == Failed || s == Changed:
			sections[s] = groupedSection(s, groupsOf(ids, verdicts), room)
		case room > 200:
			head, _ := Verdict{Status: s}.explain()
			sections[s] = "\n" + block(s, Names(ids, room/5), head, nil)
		}
		room -= len(sections[s])
	}
	for _, s := range Statuses {
		headline += sections[s]
	}
	return headline
}

// groupsOf sorts minions by what they report, the largest group first.
func groupsOf(ids []string, verdicts map[string]Verdict) []*group {
	var groups []*group
	byText := map[string]*group{}
	for _, id := range ids {
		head, causes := verdicts[id].explain()
		// A comment that names its own minion is still the same failure.
		key := strings.ReplaceAll(strings.Join(causes, "\n"), id, "")
		if len(causes) == 0 {
			key = head
		}
		g := byText[key]
		if g == nil {
			g = &group{head: head, causes: causes}
			byText[key], groups = g, append(groups, g)
		}
		if g.head != head {
			g.head = ""
		}
		g.minions = append(g.minions, id)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return len(b.minions) - len(a.minions) })
	return groups
}

// groupedSection explains groups while there is room, and names the minions of the rest.
func groupedSection(status Status, groups []*group, room int) string {
	const forTheRest = 300
	var text string
	for i, g := range groups {
		next := "\n" + cut(block(status, Names(g.minions, 200), g.head, g.causes), max(room/2, 400))
		if len(text)+len(next) <= room-forTheRest {
			text += next
			continue
		}
		var rest []string
		for _, g := range groups[i:] {
			rest = append(rest, g.minions...)
		}
		if room-len(text) >= forTheRest {
			text += "\n" + block(status, Names(rest, forTheRest/2), "no room for details", nil)
		}
		break
	}
	return text
}
