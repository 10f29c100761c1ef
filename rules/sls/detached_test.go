package sls

import (
	"fmt"
	"slices"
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
