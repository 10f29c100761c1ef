package display

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/audit"
)

// Audit writes a table of entries of the audit record.
func (p *Printer) Audit(entries []audit.Listed) {
	rows := make([][]string, len(entries))
	for i, e := range entries {
		action := string(e.Action)
		if !e.Allowed {
			action += " (refused)"
		}
		notes := slices.DeleteFunc([]string{e.Reason, e.Detail}, func(note string) bool { return note == "" })
		rows[i] = []string{
			Time(e.Time),
			Clip(Who(e.User, e.Unverified), 48),
			cmp.Or(e.Via, "-"),
			action,
			Clip(cmp.Or(e.Target, "-"), 48),
			Clip(strings.Join(notes, " | "), maxLine),
		}
	}
	p.Table([]string{"TIME", "USER", "VIA", "ACTION", "TARGET", "NOTE"}, rows)
}

// Who names a person, and says if the name is only a label.
func Who(name string, isUnverified bool) string {
	switch {
	case name == "":
		return "-"
	case isUnverified:
		return name + " (unverified)"
	}
	return name
}
