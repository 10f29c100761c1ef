package chat

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

// How many of a minion's failing states, and of its runs, a reply has.
const (
	maxFailures   = 3
	maxMinionRuns = 5
)

// showMinion answers with what the fleet knows of a minion, the silences that hold it, and its latest runs.
func showMinion(ctx context.Context, r *request) (string, error) {
	args, err := r.parse(1, 1)
	if err != nil {
		return "", err
	}
	id := args[0]
	var lines []string
	minion, err := r.caller.Minion(ctx, id)
	switch {
	case err == nil:
		lines = describeMinion(minion)
	case control.KindOf(err) == control.NotFound: // it may still be held, or have been a target
		lines = []string{err.Error()}
	default:
		return "", err
	}

	silences, err := r.caller.Silences(ctx)
	if err != nil {
		return "", err
	}
	for _, s := range silences {
		if s.Minion != "" && glob.Match(s.Minion, id) {
			lines = append(lines, "Silence "+describeSilence(s))
		}
	}
	runs, err := latestRuns(ctx, r.caller, reactor.Query{Minion: id}, maxMinionRuns)
	return list(slices.Concat(lines, runs)), err
}

func describeMinion(m control.MinionDetail) []string {
	about := []string{m.ID + " is " + string(m.State)}
	if m.LastHeard != nil {
		about = append(about, "last heard "+ago(*m.LastHeard))
	}
	if m.Key != "" {
		about = append(about, "key "+string(m.Key))
	}
	lines := []string{sentence(about...)}
	if m.Incomplete != "" {
		lines = append(lines, "Warning: "+m.Incomplete)
	}

	highstate := "Highstate: " + string(m.Outcome())
	if h := m.Highstate; h != nil {
		highstate = sentence(highstate, ago(h.Time), fmt.Sprintf("%d changed, %d failed", h.ChangedCount, h.FailedCount))
	}
	lines = append(lines, highstate)
	if sent := m.Unreturned; sent != nil {
		lines = append(lines, sentence("A later highstate has not returned", "sent "+ago(sent.Time)))
	}
	for _, f := range m.Failures[:min(len(m.Failures), maxFailures)] {
		lines = append(lines, sentence("Failing", f.State, display.FirstLine(f.Cause)))
	}
	if test := m.FailedTest; test != nil {
		lines = append(lines, sentence("Test run failed", ago(test.Time), test.State, display.FirstLine(test.Cause)))
	}
	if d := m.Drift; d != nil {
		lines = append(lines, sentence("Drift: "+display.Count(d.Count, "state"), ago(d.Time), strings.Join(d.States, ", ")))
	}
	return lines
}
