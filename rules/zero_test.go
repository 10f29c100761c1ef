package rules_test

import (
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/rules"
)

func TestZeroValuesAreEmptyAndUsable(t *testing.T) {
	var set rules.Set
	if n := len(set.Rules()) + len(set.On("a")) + len(set.Warnings()) + len(set.Sinks()); n != 0 || len(set.Kinds()) != 8 {
		t.Errorf("the zero Set has %d rules, warnings and sinks, and the kinds %v", n, set.Kinds())
	}
	var rule rules.Rule
	matches := rule.Match(&rules.Event{Event: bus.Event{Minion: "web01"}})
	if !rule.Next(time.Now()).IsZero() || len(matches) != 1 || matches[0].Key != "web01" {
		t.Errorf("the zero Rule gave %+v", matches)
	}
	var step rules.Step
	if applies, err := step.Applies(nil); !applies || err != nil {
		t.Errorf("the zero Step gave %t, %v", applies, err)
	}
}
