package display

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/fleet/roster"
)

// maxMinionsOfCause is how many minions a line names.
const maxMinionsOfCause = 10

// Minions writes a table of minions.
func (p *Printer) Minions(minions []roster.Minion) {
	rows := make([][]string, len(minions))
	for i, m := range minions {
		heard := "-"
		if m.LastHeard != nil {
			heard = Time(*m.LastHeard)
		}
		applied := "-"
		if m.Highstate != nil {
			applied = Time(m.Highstate.Time)
		}
		drift := "-"
		if m.Drift != nil {
			drift = Count(m.Drift.Count, "state")
		}
		if m.Master != "" {
			heard += " by " + m.Master
		}
		key := cmp.Or(string(m.Key), "-")
		rows[i] = []string{m.ID, string(m.State), heard, key, string(m.Outcome()), applied, drift, noteInTable(m)}
	}
	p.Table([]string{"MINION", "STATE", "LAST HEARD", "KEY", "HIGHSTATE", "AT", "DRIFT", "NOTE"}, rows)
}

func noteInTable(m roster.Minion) string {
	note := Clip(NoteOn(m), maxLine/2)
	if m.Unreturned == nil {
		return note
	}
	return joinNotes(note, "the highstate sent at "+Time(m.Unreturned.Time)+" has not returned")
}

func joinNotes(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}

// NoteOn says what is wrong with a minion.
func NoteOn(m roster.Minion) string {
	if m.State == roster.Lost {
		return joinNotes("does not answer pings", noteOnFailure(m))
	}
	return noteOnFailure(m)
}

// noteOnFailure says why a minion's highstate fails or, failing that, its test run.
func noteOnFailure(m roster.Minion) string {
	if len(m.Failures) == 0 && m.FailedTest != nil {
		return "test run failed: " + failure(roster.Failure{State: m.FailedTest.State, Cause: m.FailedTest.Cause})
	}
	switch len(m.Failures) {
	case 0:
		return ""
	case 1:
		return failure(m.Failures[0])
	default:
		return fmt.Sprintf("(1 of %d) %s", len(m.Failures), failure(m.Failures[0]))
	}
}

func failure(f roster.Failure) string {
	if f.State == "" {
		return f.Cause
	}
	return f.State + ": " + f.Cause
}

// Causes writes each cause as a paragraph.
func (p *Printer) Causes(causes []roster.Cause) {
	for i, c := range causes {
		if i > 0 {
			p.Linef("")
		}
		named := strings.Join(c.Minions[:min(len(c.Minions), maxMinionsOfCause)], ", ")
		if more := len(c.Minions) - maxMinionsOfCause; more > 0 {
			named += fmt.Sprintf(" and %d more", more)
		}
		state := cmp.Or(c.State, "(the run as a whole)")
		p.Linef("%s  %s since %s", p.Bold(Safe(state)), Count(len(c.Minions), "minion"), Time(c.Since))
		p.Block("  ", c.Cause)
		p.Linef("  %s", p.Dim(Safe(named)))
	}
}

// History writes a table of a minion's timeline.
func (p *Printer) History(entries []control.Entry) {
	rows := make([][]string, len(entries))
	for i, e := range entries {
		id := cmp.Or(e.JID, "-")
		if e.Kind == control.EntryRun {
			id = e.Run
		}
		note := FirstLine(e.Detail)
		rows[i] = []string{Time(e.Time), string(e.Kind), Clip(e.Name, maxLine/2), cmp.Or(e.Status, "-"), Clip(id, 48), Clip(note, maxLine)}
	}
	p.Table([]string{"TIME", "KIND", "WHAT", "STATUS", "ID", "NOTE"}, rows)
}
