package verdict

import (
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/value"
)

// minShare is the least room in which a step's result can say something.
const minShare = 100

// isParallel reports whether fields has branches by name, one of which has the
// result of a job, an each or another parallel among its steps.
func isParallel(fields map[string]any) bool {
	hasOutcome := false
	for _, branch := range fields {
		steps, isBranch := branch.(map[string]any)
		if !isBranch {
			return false
		}
		for _, result := range steps {
			hasOutcome = hasOutcome || tellsOfWork(result)
		}
	}
	return hasOutcome
}

func tellsOfWork(result any) bool {
	fields, _ := result.(map[string]any)
	return isJob(fields) || isRunnerResult(fields) || isEach(fields) || isParallel(fields)
}

// A branchResult is the result of one step of a branch.
type branchResult struct {
	path   string
	result any
}

// resultsOf lists the results in all branches, and puts those that are not ok first.
func resultsOf(branches map[string]any) []branchResult {
	var bad, others []branchResult
	for _, name := range slices.Sorted(maps.Keys(branches)) {
		steps, _ := branches[name].(map[string]any)
		for _, id := range slices.Sorted(maps.Keys(steps)) {
			r := branchResult{path: line(name+"."+id, 80), result: steps[id]}
			fields, _ := r.result.(map[string]any)
			switch {
			case r.result == nil:
			case fields["ok"] == false:
				bad = append(bad, r)
			default:
				others = append(others, r)
			}
		}
	}
	return append(bad, others...)
}

// parallel gives each result an equal share of the room that is left.
func (s summarizer) parallel(branches map[string]any) (string, error) {
	results := resultsOf(branches)
	var entries []string
	room := s.room
	for i, r := range results {
		left := len(results) - i
		if room < minShare {
			entries = append(entries, "and "+count(left, "more result"))
			break
		}
		part := summarizer{statuses: s.statuses, room: max(room/left, minShare)}
		text, err := part.branchResult(r.result)
		if err != nil {
			return "", err
		}
		entry := value.Shorten(r.path+": "+strings.ReplaceAll(text, "\n", "\n  "), part.room)
		entries = append(entries, entry)
		room -= len(entry) + len("\n")
	}
	return strings.Join(entries, "\n"), nil
}

func (s summarizer) branchResult(result any) (string, error) {
	if IsOutcome(result) {
		return s.summarize(result)
	}
	loaded, err := value.LoadAll(result)
	if err != nil {
		return "", err
	}
	if !tellsOfWork(loaded) {
		return short(loaded, maxDetail), nil
	}
	return s.summarize(loaded)
}
