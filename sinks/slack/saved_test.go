package slack

import (
	"encoding/json"
	"testing"

	"github.com/natron/natron/internal/value"
)

// A queue that waits across an upgrade is read from what the old version saved.
func TestLedgerEntriesKeepTheirFormat(t *testing.T) {
	const when = `"2026-01-02T03:04:05Z"`
	saved := map[string]json.RawMessage{
		"v1/run/r": []byte(`{"id":"r","steps":{"a":{"key":"k","post":2,"group":"g","channel":"ops"}},` +
			`"posts":{"4":{"channel_id":"C00000001","ts":"1.2","channel":"ops","parent":2}},"groups":[2],"ended":` + when + `,"failed":true}`),
		"v1/group/2":   []byte(`{"channel_id":"C00000001","ts":"1.1","channel":"ops","id":2,"name":"g","sent":` + when + `}`),
		"v1/line/3":    []byte(`{"id":3,"group":2,"run":"r","text":"t","status":"failed","reason":"no","ended":` + when + `}`),
		"v1/message/5": []byte(`{"text":"t","blocks":[{"type":"divider"}],"id":5,"post":4,"run":"r","step":"b","queued":` + when + `}`),
	}
	all, err := decodeRecords(saved)
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range []interface{ key() string }{all.runs[0], all.groups[0], all.lines[0], all.messages[0]} {
		again, err := value.Encode(record)
		if want := saved[record.key()]; err != nil || string(again) != string(want) {
			t.Errorf("%s: got %s, %v; want %s", record.key(), again, err, want)
		}
	}
}
