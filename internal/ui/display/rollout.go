package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/reactor"
)

// This file lays a rollout out, for the terminal and the console alike.

// partStatuses lists the statuses of parts, the most newsworthy first.
var partStatuses = []string{"failed", "cancelled", "waiting", "running", "queued", "skipped", "succeeded"}

// A Share is how many parts have one status.
type Share struct {
	Status string
	Count  int
}

// Shares returns the counts that are not 0, from what is done to what is yet to come.
func Shares(counts map[string]int) []Share {
	var shares []Share
	for _, status := range []string{"succeeded", "failed", "cancelled", "skipped", "waiting", "running", "queued"} {
		if counts[status] > 0 {
			shares = append(shares, Share{Status: status, Count: counts[status]})
		}
	}
	return shares
}

// Tally writes counts as in "3 succeeded, 1 failed".
func Tally(counts map[string]int) string {
	var words []string
	for _, share := range Shares(counts) {
		words = append(words, fmt.Sprintf("%d %s", share.Count, share.Status))
	}
	return strings.Join(words, ", ")
}

// Stage says where an each stands among its waves.
func Stage(p *reactor.Progress) string {
	isUnderWay := p.Counts["running"]+p.Counts["waiting"] > 0
	switch {
	case p.Total == 0:
		return "no items"
	case p.AtGate:
		return fmt.Sprintf("between waves %d and %d of %d", p.Wave, p.Wave+1, p.Waves)
	case isUnderWay && p.Stopped != "":
		return fmt.Sprintf("stopping at wave %d", p.Wave)
	case isUnderWay:
		return fmt.Sprintf("wave %d of %d", p.Wave, p.Waves)
	case p.Counts["queued"] > 0:
		return fmt.Sprintf("before wave %d of %d", p.Wave+1, p.Waves)
	case p.Stopped != "" && p.Wave == 0:
		return "stopped before the first wave"
	case p.Stopped != "":
		return fmt.Sprintf("stopped at wave %d", p.Wave)
	}
	return Count(p.Wave, "wave")
}

// A Row is a line of a rollout's grid: a wave, a gate, or all the items if there are many waves.
type Row struct {
	Title  string
	IsGate bool
	Counts map[string]int
	Cells  []Cell
}

// A Cell stands for one part or, in a large rollout, for several that follow one
// another. Part is then the most newsworthy of them.
type Cell struct {
	*reactor.Part
	Count int
}

// maxWaveRows is how many waves may each have a row.
const maxWaveRows = 12

// Grid lays out the parts of an each in about maxCells cells.
func Grid(p *reactor.Progress, maxCells int) []Row {
	groups := byKind(p.Parts)
	if p.Waves <= maxWaveRows {
		groups = byWave(p.Parts, p.Waves)
	}
	perCell := max((len(p.Parts)+maxCells-1)/maxCells, 1)
	var rows []Row
	for _, g := range groups {
		if len(g.parts) > 0 {
			rows = append(rows, g.row(perCell))
		}
	}
	return rows
}

type group struct {
	title string
	parts []*reactor.Part
}

func byKind(parts []reactor.Part) []group {
	items := group{title: "items"}
	gates := group{title: "gates"}
	for i := range parts {
		if parts[i].Gate {
			gates.parts = append(gates.parts, &parts[i])
		} else {
			items.parts = append(items.parts, &parts[i])
		}
	}
	return []group{items, gates}
}

func byWave(parts []reactor.Part, waves int) []group {
	var groups []group
	for wave := 1; wave <= waves; wave++ {
		groups = append(groups, group{title: fmt.Sprint("wave ", wave)}, group{title: "gate"})
	}
	groups = append(groups, group{title: "left out"})
	for i := range parts {
		part := &parts[i]
		index := 2 * (part.Wave - 1)
		switch {
		case part.Wave == 0:
			index = len(groups) - 1
		case part.Gate:
			index++
		}
		groups[index].parts = append(groups[index].parts, part)
	}
	return groups
}

func (g group) row(perCell int) Row {
	row := Row{Title: g.title, IsGate: g.parts[0].Gate, Counts: map[string]int{}}
	for _, part := range g.parts {
		row.Counts[part.Status]++
	}
	for parts := range slices.Chunk(g.parts, perCell) {
		row.Cells = append(row.Cells, Cell{Part: slices.MinFunc(parts, byNews), Count: len(parts)})
	}
	return row
}

func byNews(a, b *reactor.Part) int {
	return slices.Index(partStatuses, a.Status) - slices.Index(partStatuses, b.Status)
}

// maxNotable is how many parts are spelt out below a grid.
const maxNotable = 10

// Notable returns the parts that are worth a line each, and how many more there are.
// Those are all the parts of a call or a parallel. Of an each, they are those that
// have failed, are held, are running or were left out for a reason of their own, in that order.
func Notable(s reactor.Step) (parts []*reactor.Part, more int) {
	for i := range s.Progress.Parts {
		part := &s.Progress.Parts[i]
		if s.Kind != "each" || part.Status == "running" || part.Reason != "" {
			parts = append(parts, part)
		}
	}
	if s.Kind != "each" {
		return parts, 0
	}
	slices.SortStableFunc(parts, func(a, b *reactor.Part) int {
		return cmp.Or(byNews(a, b), len(b.Steps)-len(a.Steps)) // not all come with their steps
	})
	shown := min(len(parts), maxNotable)
	return parts[:shown], len(parts) - shown
}

// PartNote is Note for a part.
func PartNote(part *reactor.Part) string {
	return Note(reactor.Run{Status: part.Status, Reason: part.Reason, Steps: part.Steps})
}
