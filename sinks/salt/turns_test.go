package salt

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/sinks"
)

func TestOnlyABusyRulesNewWorkWaits(t *testing.T) {
	cases := []struct {
		kind            string
		starting, begun any // what the step parks with
	}{
		{kind: "salt", starting: progress{}, begun: progress{Jobs: []*job{{Sent: true}, {}}}},
		{kind: "salt", starting: progress{Jobs: []*job{{}}}, begun: progress{Jobs: []*job{{Sent: true}}}},
		{kind: "runner", starting: runnerState{}, begun: runnerState{JID: "1"}},
		{kind: "caller", starting: runnerState{}, begun: runnerState{JID: "1"}},
		{kind: "wheel", starting: struct{}{}},
	}
	for _, c := range cases {
		synctest.Test(t, func(t *testing.T) {
			master := &Master{turns: newTurns()}
			var step sinks.Limited
			for _, sink := range master.Sinks() {
				if sink.Kind().Name == c.kind {
					step = sink.(sinks.Limited)
				}
			}
			getsTurn := func(rule string, state any) bool {
				call := sinks.Call{Run: sinks.Run{Rule: rule}}
				if state != nil {
					call.State, _ = json.Marshal(state)
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				_, err := step.Acquire(ctx, call)
				return err == nil
			}

			for range 600 {
				getsTurn("busy", c.starting)
			}
			if getsTurn("busy", c.starting) {
				t.Errorf("%s: the busy rule has no limit", c.kind)
			}
			if !getsTurn("busy", nil) || !getsTurn("busy", c.begun) {
				t.Errorf("%s: a call that starts nothing has to wait", c.kind)
			}
			if !getsTurn("other", c.starting) {
				t.Errorf("%s: another rule has to wait", c.kind)
			}
		})
	}
}
