package display

import (
	"github.com/natron/natron/internal/salt/masters"
)

// Masters prints a table of Salt masters.
func (p *Printer) Masters(states []masters.State) {
	var rows [][]string
	for _, s := range states {
		state := "away"
		if s.Up {
			state = "up"
		}
		rows = append(rows, []string{s.Name, state, Time(s.Since), s.Instance, s.Reason})
	}
	p.Table([]string{"MASTER", "STATE", "SINCE", "INSTANCE", "NOTE"}, rows)
}
