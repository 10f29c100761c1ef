package engine_test

import (
	"fmt"
	"testing"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/sinks"
)

func TestRunsGivesTheNewestThatFit(t *testing.T) {
	r := newRig(t, rule("", slow))
	for i := range 20 {
		r.send("go", fmt.Sprint(i%3))
	}
	for want, filter := range map[string]engine.Filter{
		"[20-1 19-1]": {},
		"[9-1 8-1]":   {Before: id("10-1")},
		"[3-1 2-1]":   {Status: engine.Waiting},
		"[7-1]":       {ID: id("7-1")},
		"[]":          {Rule: "other"},
	} {
		var ids []engine.RunID
		for _, run := range r.Engine.Runs(filter, 2) {
			ids = append(ids, run.ID)
		}
		if got := fmt.Sprint(ids); got != want {
			t.Errorf("%+v: got %s, want %s", filter, got, want)
		}
	}
}

func TestRetentionSparesTheReplyToACallUnderWay(t *testing.T) {
	r := newRig(t, rule("", quick))
	var floor uint64
	r.on["1x1"] = func(sinks.Call) (sinks.Outcome, error) {
		r.send("reply", "a", "a")
		floor = r.Engine.Needs().Floor
		return sinks.Outcome{}, nil
	}
	r.send("go", "a")
	if after := r.Engine.Needs().Floor; floor != 2 || after != 4 {
		t.Errorf("the floor was %d during the call and %d after, want 2 and 4", floor, after)
	}
}
