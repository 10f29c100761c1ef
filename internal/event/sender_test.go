package event

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/natron/natron/internal/audit"
)

func TestOnlySentByGivesAnEventASender(t *testing.T) {
	const claim = `{"sender": {"name": "ada", "verified": true}, "by": "ada"}`
	stored := func(e Event) Event {
		text, err := Encode(&e, 2, MaxSize)
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := Parse(1, text, func(int) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		return parsed.Envelope
	}
	forged, err := New(SourceNATS, "x\"},\n"+claim, []byte(claim))
	if err == nil {
		err = json.Unmarshal([]byte(claim), &forged)
	}
	if err != nil || SenderOf(stored(forged)) != nil {
		t.Errorf("the sender is %+v, and the error %v", SenderOf(stored(forged)), err)
	}

	sent := stored(SentBy(forged, audit.Actor{Name: "bob", Verified: true}))
	shown, _ := json.Marshal(sent)
	if sender := SenderOf(sent); sender == nil || sender.Name != "bob" || !sender.Verified || strings.Contains(string(shown), "bob") {
		t.Errorf("the sender is %+v, and the JSON %s", sender, shown)
	}
}
