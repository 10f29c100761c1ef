package display

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/reactor"
)

// randomRollout has succeeded in most of its items, and failed in the one that it returns.
func randomRollout(random *rand.Rand) (p *reactor.Progress, failed string) {
	total := 1 + random.IntN([]int{3, 100, 20_000}[random.IntN(3)])
	size := 1 + random.IntN(total)
	p = &reactor.Progress{Total: total, Counts: map[string]int{}, Waves: (total + size - 1) / size}
	failing := random.IntN(total)
	for i := range total {
		part := reactor.Part{Label: fmt.Sprint("host", i), Status: "succeeded", Wave: i/size + 1}
		switch {
		case i == failing:
			part.Status = "failed"
			failed = part.Label
		case random.IntN(10) == 0:
			part.Status = "skipped"
			part.Wave = 0
		}
		p.Counts[part.Status]++
		p.Parts = append(p.Parts, part)
	}
	for wave := 1; wave < p.Waves; wave++ {
		p.Parts = append(p.Parts, reactor.Part{Status: "succeeded", Wave: wave, Gate: true})
	}
	return p, failed
}

func TestAGridIsBoundedAndHidesNoFailure(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 0))
	for range 200 {
		p, failed := randomRollout(random)
		counts := map[string]int{}
		cells := 0
		covered := 0
		shownAsFailed := ""
		rows := Grid(p, maxCells)
		for _, row := range rows {
			for _, cell := range row.Cells {
				cells++
				covered += cell.Count
				if cell.Status == "failed" {
					shownAsFailed += cell.Label
				}
			}
			for status, count := range row.Counts {
				if !row.IsGate {
					counts[status] += count
				}
			}
		}
		if cells > maxCells+len(rows) || covered != len(p.Parts) || shownAsFailed != failed || !maps.Equal(counts, p.Counts) {
			t.Fatalf("%v in %d waves: %d cells cover %d parts, count %v, and show %q as failed", p.Counts, p.Waves, cells, covered, counts, shownAsFailed)
		}
		if bar := NewWatcher(io.Discard).bar(p); len(bar) != barWidth || !strings.Contains(bar, marks["failed"]) {
			t.Fatalf("the bar of %v is %q", p.Counts, bar)
		}
	}
}

func TestAnItemCannotDriveTheTerminal(t *testing.T) {
	const text = "\x1b[2J"
	asked := &reactor.Approval{Step: "ok", Text: text, State: approval.Open, Answers: []approval.Answer{{By: text, Reason: text}}}
	asked.Except = []string{text}
	progress := &reactor.Progress{
		Total:     1,
		Counts:    map[string]int{"waiting": 1},
		Wave:      1,
		Waves:     1,
		Asking:    1,
		Questions: []reactor.Question{{Label: text, Text: text, Asked: asked}},
		Parts:     []reactor.Part{{Label: text, Status: "waiting", Reason: text, Wave: 1}},
	}
	step := reactor.Step{ID: "roll", Kind: "each", Status: "waiting", Progress: progress, Question: asked}
	step.EarlierAttempts = []reactor.Step{{ID: "roll", Error: text, Question: asked}}
	run := reactor.Run{Status: "waiting", Parent: "1-1", Label: text, Steps: []reactor.Step{step}}
	run.History = []reactor.HistoryEntry{{Action: "retry", By: text, Reason: text, Failure: text}}
	var out strings.Builder
	New(&out).Timeline(run)
	New(&out).Runs([]reactor.Run{run})
	NewWatcher(&out).Show(run)
	if strings.Contains(out.String(), text) || !strings.Contains(out.String(), Safe(text)) {
		t.Errorf("got %q", out.String())
	}
}
