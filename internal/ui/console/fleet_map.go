package console

import (
	"html/template"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/ui/display"
)

const (
	// Past maxLargeCells minions, the cells are small.
	maxLargeCells = 1200
	// maxMapRows bounds the rows that have a name.
	maxMapRows = 25
	// blockSize is how many cells a refresh sends when one of them has changed.
	blockSize = 200
)

// A fleetMap has a tile for each of a few minions, or else a cell for each.
type fleetMap struct {
	Tiles   []minionRow
	Rows    []mapRow
	IsDense bool
	Legend  []condition
}

// A mapRow has the minions whose ids begin alike. The others share one, with no Stem.
type mapRow struct {
	Stem   string
	Count  int
	Blocks []mapBlock
}

type mapBlock struct {
	Version version
	// Key changes only if other minions take the block's places.
	Key   string
	Cells template.HTML
}

// newFleetMap takes minions in order of id.
func newFleetMap(v visit, minions []roster.Minion) fleetMap {
	drawn := fleetMap{IsDense: len(minions) > maxLargeCells, Legend: legendOf(minions)}
	if len(minions) <= maxNamed {
		drawn.Tiles = minionRows(minions)
		return drawn
	}
	byStem := groupByStem(minions)
	for _, stem := range slices.Sorted(maps.Keys(byStem)) {
		if stem != "" {
			drawn.Rows = append(drawn.Rows, newMapRow(v, stem, byStem[stem]))
		}
	}
	if others := byStem[""]; len(others) > 0 {
		drawn.Rows = append(drawn.Rows, newMapRow(v, "", others))
	}
	return drawn
}

// legendOf returns the conditions that occur.
func legendOf(minions []roster.Minion) []condition {
	occurs := map[condition]bool{}
	for _, m := range minions {
		occurs[conditionOf(m)] = true
	}
	return slices.Sorted(maps.Keys(occurs))
}

// stemOf returns an id up to its number or its domain, as "web" for web07.example.com.
// One digit before a letter, as in k8s, is no number.
func stemOf(id string) string {
	host, _, _ := strings.Cut(id, ".")
	for i := range len(host) {
		isInWord := i+1 < len(host) && unicode.IsLetter(rune(host[i+1]))
		if unicode.IsDigit(rune(host[i])) && !isInWord {
			return strings.TrimRight(host[:i], "-_")
		}
	}
	return host
}

// groupByStem puts the minions of rare stems under "".
func groupByStem(minions []roster.Minion) map[string][]*roster.Minion {
	stems := make([]string, len(minions))
	counts := map[string]int{}
	for i, m := range minions {
		stems[i] = stemOf(m.ID)
		counts[stems[i]]++
	}
	byStem := map[string][]*roster.Minion{}
	for i, stem := range stems {
		if counts[stem]*maxMapRows < len(minions) {
			stem = ""
		}
		byStem[stem] = append(byStem[stem], &minions[i])
	}
	return byStem
}

func newMapRow(v visit, stem string, minions []*roster.Minion) mapRow {
	row := mapRow{Stem: stem, Count: len(minions)}
	for block := range slices.Chunk(minions, blockSize) {
		var cells strings.Builder
		ids := make([]string, len(block))
		for i, m := range block {
			writeCell(&cells, *m)
			ids[i] = m.ID
		}
		row.Blocks = append(row.Blocks, mapBlock{
			Version: v.versionOf(cells.String()),
			Key:     v.versionOf(ids...).ID,
			Cells:   template.HTML(cells.String()),
		})
	}
	return row
}

// writeCell does without a template, which would take most of a large page's time.
func writeCell(cells *strings.Builder, m roster.Minion) {
	cells.WriteString(`<a href="`)
	cells.WriteString(template.HTMLEscapeString(minionPath(m.ID)))
	cells.WriteString(`" class="`)
	cells.WriteString(conditionOf(m).Class())
	cells.WriteString(`" title="`)
	cells.WriteString(template.HTMLEscapeString(display.Safe(m.ID) + ": " + describe(m)))
	cells.WriteString(`"></a>`)
}
