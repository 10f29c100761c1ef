package plan_test

import (
	"strings"
	"testing"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/eventfile"
	"github.com/natron/natron/internal/offline/plan"
)

func TestReservedTagsMatchAsInProduction(t *testing.T) {
	const rule = "rules: [{name: all, on: '*', steps: [{sleep: 1s}]}]"
	set, err := ruleset.Parse("rules.yaml", []byte(rule), ruleset.Options{Reserved: event.Reserved{"ci/hook"}})
	if err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]bool{
		`{"source": "salt", "tag": "webhook/git/push"}`:                        false,
		`{"source": "salt", "tag": "webhook"}`:                                 false,
		`{"source": "nats", "tag": "natron"}`:                                  false,
		`{"source": "salt", "tag": "ci/hook/push"}`:                            false,
		`{"source": "natron", "tag": "ci/hook/push"}`:                          false,
		`{"source": "natron", "tag": "natron/run/a/failed", "reserved": true}`: false,
		`{"source": "natron", "tag": "natron/run/a/failed"}`:                   true,
		`{"source": "salt", "tag": "ci/hooked"}`:                               true,
		`{"source": "webhook", "tag": "ci/hook/push"}`:                         true,
		`{"tag": "webhook/git/push"}`:                                          true,
	} {
		var entries []plan.Rule
		for e, err := range eventfile.Read(strings.NewReader(line), "events.jsonl") {
			if err != nil {
				t.Fatal(err)
			}
			entries = plan.Make(t.Context(), set, e, plan.Options{}).Rules
		}
		if len(entries) != 1 || entries[0].Matched != want {
			t.Errorf("%s: got %+v, want matched to be %t", line, entries, want)
		} else if !want && !strings.Contains(entries[0].Reason, "the tag is reserved") {
			t.Errorf("%s: the reason is %q", line, entries[0].Reason)
		}
	}
}
