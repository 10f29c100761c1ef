package salt

import (
	"encoding/json"
	"reflect"
	"testing"
)

// A step that is parked across an upgrade is resumed with what the old version saved.
func TestSavedStatesKeepTheirFormat(t *testing.T) {
	for saved, state := range map[string]any{
		`{"jid": "1", "orchestration": "2"}`: &runnerState{},
		`{"stamp": "2026-01-02T03:04:05Z"}`:  &relayState{},
		`{"jid": "1", "queue": ["c"], "size": 2, "overtime": true, "stopped": "no", "lists": [["x"], ["y"]],
		  "jobs": [{"jid": "2", "minions": ["b"], "sent": true, "at": "2026-01-02T03:04:05Z", "tries": 1,
		    "trouble": "away", "stale": true, "probes": 2, "idle": ["b"],
		    "probe": {"jid": "3", "sent": "2026-01-02T03:04:05Z", "running": {"b": false}}}],
		  "verdicts": {"a": {"status": "failed", "jid": "1", "retcode": 2, "duration": 1.5,
		    "changed": 1, "failed": 2, "why": "y", "seq": 7, "return": "true"}}}`: &progress{},
	} {
		if err := json.Unmarshal([]byte(saved), state); err != nil {
			t.Fatal(err)
		}
		again, err := json.Marshal(state)
		if err != nil {
			t.Fatal(err)
		}
		var want, got any
		if json.Unmarshal([]byte(saved), &want) != nil || json.Unmarshal(again, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\nis saved again as\n%s", saved, again)
		}
	}
}
