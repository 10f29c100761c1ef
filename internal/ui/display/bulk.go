package display

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/control"
)

// RunChanges writes what has become of each of many runs.
func (p *Printer) RunChanges(runs []control.RunChange) {
	rows := make([][]string, len(runs))
	for i, run := range runs {
		rows[i] = []string{Clip(run.ID, maxLine), cmp.Or(run.Rule, "-"), Clip(cmp.Or(run.Key, "-"), 48), inWords(run.Outcome), run.Reason}
	}
	p.Table([]string{"ID", "RULE", "KEY", "OUTCOME", "NOTE"}, rows)
}

// Outcomes counts them, as in "28 done, 2 left out".
func Outcomes(runs []control.RunChange) string {
	counts := map[control.Outcome]int{}
	for _, run := range runs {
		counts[run.Outcome]++
	}
	var parts []string
	for _, outcome := range control.Outcomes() {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", inWords(outcome)))
		}
	}
	return strings.Join(parts, ", ")
}

func inWords(outcome control.Outcome) string { return strings.ReplaceAll(string(outcome), "_", " ") }
