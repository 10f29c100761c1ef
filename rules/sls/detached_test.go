package sls

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/sinks"
)

func TestOnlyTheDetachedSinkFiresWithoutWaiting(t *testing.T) {
	f, _ := single(t, ping("render", "a")+"both:\n  runner.test.arg: []\n  wheel.key.list_all: []\n")
	for name, test := range map[string]struct {
		sink sinks.Sink
		want []string
	}{
		"DetachedSink": {f.DetachedSink(), []string{"render#2 salt false", "both runner false", "both#2 wheel <nil>"}},
		"Sink":         {f.Sink(), []string{"render salt <nil>", "both runner <nil>", "both wheel <nil>"}},
	} {
		outcome, err := test.sink.Do(t.Context(), sinks.Call{Args: sinks.Args{"file": "r.sls"}})
		var got []string
		for _, step := range outcome.Then {
			got = append(got, fmt.Sprintf("%s %s %v", step.ID, step.Kind, step.Args["wait"]))
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
}

func TestFollowedReactionsWait(t *testing.T) {
	f, _ := single(t, ping("a", "a")+"b:\n  runner.test.arg: []\n")
	outcome, err := f.DetachedSink().Do(t.Context(), sinks.Call{Args: sinks.Args{"file": "r.sls", "follow": true}})
	detaches := func(step sinks.Step) bool { return step.Args["wait"] == false }
	if err != nil || len(outcome.Then) != 2 || slices.ContainsFunc(outcome.Then, detaches) {
		t.Errorf("got %+v, %v", outcome.Then, err)
	}
}

// One file's order is compared with Salt's elsewhere. Here the same reactions are spread over files.
func TestOrderAcrossFilesIsThatWithinOne(t *testing.T) {
	orders := []string{"", "", "", "first", "last", "other", "0", "1", "2", "10", "150", "-1", "-20", "0.5"}
	calls := []string{"local.test.ping", "local.state.apply", "runner.test.arg", "wheel.key.list_all", "caller.test.ping"}
	stepsOf := func(text string) []sinks.Step {
		f, _ := single(t, text)
		outcome, err := f.DetachedSink().Do(t.Context(), sinks.Call{Args: sinks.Args{"file": "r.sls"}})
		if err != nil {
			t.Fatal(err)
		}
		return outcome.Then
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var whole string
		var spread []sinks.Step
		for _, n := range random.Perm(6) {
			text := fmt.Sprintf("id%d:\n  %s:\n    - tgt: a\n", n, calls[random.IntN(len(calls))])
			if order := orders[random.IntN(len(orders))]; order != "" {
				text += "    - order: " + order + "\n"
			}
			whole += text
			spread = append(spread, stepsOf(text)...)
		}
		slices.SortFunc(spread, func(a, b sinks.Step) int { return strings.Compare(a.Order, b.Order) })
		if !slices.EqualFunc(spread, stepsOf(whole), func(a, b sinks.Step) bool { return a.ID == b.ID }) {
			t.Fatalf("spread over files, these go out as %+v:\n%s", spread, whole)
		}
	}
}
