package console

import (
	"fmt"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

const (
	maxCells = 2000
	// Up to maxNamed items are shown by name.
	maxNamed = 60
)

// A partsView shows the child runs of a call, each or parallel step.
type partsView struct {
	*reactor.Progress
	Parent  string
	IsEach  bool
	Notable []*reactor.Part
	More    int

	// The rest is for an each.
	Stage    string
	Segments []segment
	Rows     []display.Row
	ByName   bool
	Names    shortNames
	PerCell  int
}

// A segment is a status's part of the bar, in percent.
type segment struct {
	display.Share
	From, Width float64
	// Link leads to the runs that it counts, if they have any.
	Link string
}

func newPartsView(parent string, s reactor.Step) *partsView {
	if s.Progress == nil {
		return nil
	}
	view := &partsView{Progress: s.Progress, Parent: parent, IsEach: s.Kind == ruleset.KindEach}
	view.Notable, view.More = display.Notable(s)
	if !view.IsEach {
		return view
	}
	view.Stage = display.Stage(s.Progress)
	view.Segments = segmentsOf(parent, s.Progress)
	view.Rows = display.Grid(s.Progress, maxCells)
	view.ByName = view.Total <= maxNamed
	if view.ByName {
		view.Names = shortenBy(s.Progress.Parts, func(p reactor.Part) string { return p.Label })
	}
	for _, row := range view.Rows {
		view.PerCell = max(view.PerCell, row.Cells[0].Count)
	}
	return view
}

func segmentsOf(parent string, p *reactor.Progress) []segment {
	const minWidth = 0.5 // so that one failure among thousands shows
	shares := display.Shares(p.Counts)
	spare := 100 - minWidth*float64(len(shares))
	var segments []segment
	from := 0.0
	for _, share := range shares {
		s := segment{Share: share, From: from, Width: minWidth + spare*float64(share.Count)/float64(p.Total)}
		switch share.Status {
		case "succeeded", "failed", "cancelled":
			s.Link = link("/runs", "parent", parent, "status", share.Status)
		case "running", "waiting": // open runs come first
			s.Link = link("/runs", "parent", parent)
		}
		segments = append(segments, s)
		from += s.Width
	}
	return segments
}

// cellTitle says what a cell of the grid stands for.
func cellTitle(cell display.Cell) string {
	title := line(cell.Label) + ": " + cell.Status
	if cell.Count > 1 {
		return fmt.Sprintf("%s, the worst of %d", title, cell.Count)
	}
	return title
}
