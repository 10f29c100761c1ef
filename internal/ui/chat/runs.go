package chat

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

const (
	// maxListed is how many runs, steps or silences a reply has.
	maxListed = 15
	// maxLine is in characters, and lets that many lines fit a reply.
	maxLine = 200
)

// list puts each line on one of its own, whatever it holds, and says if there are too many.
func list(lines []string) string {
	var shown []string
	for _, line := range lines[:min(len(lines), maxListed)] {
		shown = append(shown, display.Clip(display.Safe(line), maxLine))
	}
	if len(lines) > maxListed {
		shown = append(shown, "… and more, which the console has")
	}
	return strings.Join(shown, "\n")
}

// sentence joins the parts that are not empty.
func sentence(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func ago(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return duration.Format(max(time.Since(t), time.Second).Round(time.Second)) + " ago"
}

func describeRun(run reactor.Run) string {
	return sentence("Run "+run.ID, run.Rule, display.Clip(run.Key, 48), run.Status, ago(run.Created), display.FirstLine(display.Note(run)))
}

func startRule(ctx context.Context, r *request) (string, error) {
	start := control.Start{Key: r.key}
	r.flags.StringVar(&start.Minion, "minion", "", "")
	r.flags.BoolVar(&start.Now, "now", false, "")
	args, err := r.parse(1, math.MaxInt)
	if err != nil {
		return "", err
	}
	if err := start.SetPairs(args[1:]); err != nil {
		return "", usageError{err}
	}
	rule := args[0]
	started, err := r.caller.StartRule(ctx, rule, start)
	switch {
	case err != nil:
		return "", err
	case started.Runs == nil:
		return fmt.Sprintf("The request to start %s is stored, and will be carried out.", rule), nil
	case len(started.Runs) == 0:
		return fmt.Sprintf("Rule %s made no run, and natron run --dry-run shows why.", rule), nil
	}
	var lines []string
	for _, run := range started.Runs {
		lines = append(lines, describeRun(run))
	}
	return list(lines), nil
}

func listRuns(ctx context.Context, r *request) (string, error) {
	var q reactor.Query
	r.flags.StringVar(&q.Rule, "rule", "", "")
	r.flags.StringVar(&q.Status, "status", "", "")
	r.flags.StringVar(&q.Minion, "minion", "", "")
	if _, err := r.parse(0, 0); err != nil {
		return "", err
	}
	lines, err := latestRuns(ctx, r.caller, q, maxListed+1) // one more, for list to say that there are more
	return list(lines), err
}

// latestRuns returns a line for each of the first runs that q picks.
func latestRuns(ctx context.Context, caller *control.Caller, q reactor.Query, most int) ([]string, error) {
	var lines []string
	for run, err := range caller.Runs(ctx, q) {
		if err != nil {
			return nil, err
		}
		lines = append(lines, describeRun(run))
		if len(lines) == most {
			break
		}
	}
	if len(lines) == 0 {
		return []string{"No runs."}, nil
	}
	return lines, nil
}

func showRun(ctx context.Context, r *request) (string, error) {
	args, err := r.parse(1, 1)
	if err != nil {
		return "", err
	}
	run, err := r.caller.BriefRun(ctx, args[0])
	if err != nil {
		return "", err
	}
	lines := []string{describeRun(run)}
	steps := run.Steps
	if hidden := len(steps) - (maxListed - 2); hidden > 1 { // the last ones say most
		lines = append(lines, display.Count(hidden, "earlier step"))
		steps = steps[hidden:]
	}
	for _, s := range steps {
		lines = append(lines, sentence(s.ID, s.Status, display.FirstLine(s.Error)))
	}
	return list(lines), nil
}
