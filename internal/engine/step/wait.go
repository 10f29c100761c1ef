package step

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// waitStart is where the step before this one began, since the event that a wait
// is for is often the answer to that step.
func (x *execution) waitStart() engine.Position {
	if x.step.Kind == ruleset.KindWait && len(x.step.Links) > 0 { // expect refused that event in the last attempt
		return engine.Position{Seq: x.step.Links[0].Seq}
	}
	earlier := x.run.Steps[:x.run.StepIndex(x.step.ID)]
	for _, s := range slices.Backward(earlier) {
		if s.Kind == ruleset.KindWait && len(s.Links) > 0 { // two waits in a row are for two events
			return engine.Position{Seq: s.Links[0].Seq}
		}
		if s.Status != engine.Skipped {
			return engine.Position{Seq: s.Cursor, Time: s.Started}
		}
	}
	return cmp.Or(x.run.Since, engine.Position{Seq: x.run.LastEvent().Seq})
}

func (x *execution) wait(call sinks.Call, awaited []*ruleset.Event) (sinks.Outcome, error) {
	start := x.waitStart()
	for _, ev := range awaited {
		stored := x.timeOf(ev.Event)
		if stored.Before(x.step.Attempt.OwnTime(start.Time)) || stored.After(call.Deadline) {
			continue
		}
		accepted, err := x.def.Accepts(x.scope, ev)
		if accepted || errors.Is(err, ruleset.ErrUnresolved) {
			result := map[string]any{"id": ev.ID, "tag": ev.Tag}
			return sinks.Outcome{Result: result, Links: []sinks.Link{{Seq: ev.Seq}}}, nil
		}
		if err != nil {
			return sinks.Outcome{}, fmt.Errorf("on event %s: %w", ev.ID, err)
		}
	}
	patterns := waitPatterns(call.Args)
	isFirstCall := call.State == nil
	if !isFirstCall && !x.task.OwnClock().Before(call.Deadline) {
		return sinks.Outcome{}, fmt.Errorf("no fitting event on %s came within %s", strings.Join(patterns, " "), duration.Format(call.Timeout))
	}
	if isFirstCall {
		x.report.Seen = start.Seq
	}
	park := &sinks.Park{State: noState}
	x.report.AwaitKey = x.def.AwaitedKey(x.scope)
	minion := x.def.AwaitedMinion(x.scope)
	for _, pattern := range patterns {
		park.Await = append(park.Await, sinks.Await{Tag: pattern, Minion: minion})
	}
	return sinks.Outcome{Park: park}, nil
}

func waitPatterns(args sinks.Args) []string {
	list, isList := args["on"].([]any)
	if !isList {
		return []string{args.String("on")}
	}
	var patterns []string
	for _, item := range list {
		patterns = append(patterns, fmt.Sprint(item))
	}
	return patterns
}
