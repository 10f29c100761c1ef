package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/reactor"
)

// Bounds on the grid in a terminal.
const (
	maxCells    = 500
	cellsInLine = 50
	// Up to maxNamed items are shown by name.
	maxNamed = 24
)

var marks = map[string]string{
	"succeeded": "#", "failed": "X", "cancelled": "c", "skipped": "-", "waiting": "?", "running": ">", "queued": ".",
}

func (p *Printer) mark(status string) string { return p.paint(colours[status], marks[status]) }

// parts writes what the child runs of a step have done.
func (p *Printer) parts(indent, runID string, s reactor.Step) {
	if s.Kind == "each" {
		p.grid(indent, s.Progress)
	}
	notable, more := Notable(s)
	for _, part := range notable {
		note := FirstLine(PartNote(part))
		fields := []string{p.Status(part.Status), Safe(part.Label), p.Dim(part.Run), Clip(Safe(note), 2*maxLine)}
		p.Linef("%s%s", indent, strings.Join(fields, "  "))
		if s.Kind != "each" {
			p.partSteps(indent+"  ", part)
		}
	}
	if more > 0 {
		p.Linef("%sand %d more", indent, more)
	}
	if s.Kind == "each" && s.Progress.Wave > 0 {
		p.Linef("%s%s", indent, p.Dim("natron runs --parent "+runID+" lists their runs"))
	}
	for _, q := range s.Progress.Questions {
		p.Linef("%s%s asks: %s  %s", indent, Safe(q.Label), Clip(Safe(q.Text), maxLine), p.Dim(approveCommand(q.Run, q.Asked)))
	}
	if unnamed := s.Progress.Asking - len(s.Progress.Questions); unnamed > 0 {
		p.Linef("%sand %d more ask", indent, unnamed)
	}
}

func (p *Printer) partSteps(indent string, part *reactor.Part) {
	for _, s := range part.Steps {
		p.Linef("%s%s (%s)  %s  %s", indent, Safe(s.ID), s.Kind, p.Status(s.Status), stepNotes(s))
	}
}

func (p *Printer) grid(indent string, progress *reactor.Progress) {
	if progress.Total == 0 {
		return
	}
	var legend []string
	for _, share := range Shares(progress.Counts) {
		legend = append(legend, fmt.Sprintf("%s %d %s", p.mark(share.Status), share.Count, share.Status))
	}
	p.Linef("%s%s: %s", indent, Count(progress.Total, "item"), strings.Join(legend, ", "))
	perCell := 1
	for _, row := range Grid(progress, maxCells) {
		title := row.Title
		for _, line := range p.rowLines(row, progress.Total <= maxNamed) {
			p.Linef("%s%s%s", indent, p.Dim(fmt.Sprintf("%-10s", title)), line)
			title = ""
		}
		perCell = max(perCell, row.Cells[0].Count)
	}
	if perCell > 1 {
		p.Linef("%s%s", indent, p.Dim(fmt.Sprintf("each mark is the worst of %d", perCell)))
	}
}

func (p *Printer) rowLines(row Row, byName bool) []string {
	if row.IsGate && len(row.Cells) == 1 {
		return []string{p.Status(row.Cells[0].Status)}
	}
	byName = byName && !row.IsGate
	perLine := cellsInLine
	if byName {
		perLine = 6
	}
	var lines []string
	for cells := range slices.Chunk(row.Cells, perLine) {
		var line strings.Builder
		for _, cell := range cells {
			line.WriteString(p.mark(cell.Status))
			if byName {
				line.WriteString(" " + Clip(Safe(cell.Label), 40) + "  ")
			}
		}
		lines = append(lines, line.String())
	}
	return lines
}
