package console

import (
	"fmt"
	"strconv"
	"time"

	"github.com/natron/natron/internal/fleet/roster"
)

const (
	chartDays = 14
	// A phone has room for the last narrowDays.
	narrowDays = 7
	// minShare is the least of a bar's height that a count takes, in percent, so that one failure among thousands shows.
	minShare = 3
)

// A dayChart has a column for each of the last days, the oldest first.
type dayChart struct {
	Days []chartDay
	// Peak is the highstates of the tallest bar.
	Peak int
}

type chartDay struct {
	roster.Day
	Start      time.Time
	Highstates int
	Parts      []barPart
	IsWideOnly bool
}

// A barPart is placed from the top of its bar, in percent.
type barPart struct {
	Outcome     roster.Outcome
	Top, Height float64
}

func newDayChart(days []roster.Day) dayChart {
	var chart dayChart
	for i, day := range days {
		start, _ := time.Parse(time.DateOnly, day.Date) // the roster has written it
		total := day.OK + day.Changed + day.Failed + day.Unknown
		chart.Days = append(chart.Days, chartDay{Day: day, Start: start, Highstates: total, IsWideOnly: i < len(days)-narrowDays})
		chart.Peak = max(chart.Peak, total)
	}
	for i, day := range days {
		chart.Days[i].Parts = stack(day, chart.Peak)
	}
	return chart
}

// stack puts the failures at the bottom, where days are easiest to compare.
func stack(day roster.Day, peak int) []barPart {
	counts := []struct {
		outcome roster.Outcome
		count   int
	}{{roster.Failed, day.Failed}, {roster.OutcomeUnknown, day.Unknown}, {roster.Changed, day.Changed}, {roster.OK, day.OK}}
	room := float64(100 - minShare*(len(counts)-1))
	var parts []barPart
	top := 100.0
	for _, c := range counts {
		if c.count > 0 {
			height := max(room*float64(c.count)/float64(peak), minShare)
			top -= height
			parts = append(parts, barPart{Outcome: c.outcome, Top: top, Height: height})
		}
	}
	return parts
}

// brief writes a count in four characters at most.
func brief(n int) string {
	switch {
	case n >= 1_000_000:
		return fmt.Sprintf("%dM", n/1_000_000)
	case n >= 10_000:
		return fmt.Sprintf("%dk", n/1000)
	}
	return strconv.Itoa(n)
}
