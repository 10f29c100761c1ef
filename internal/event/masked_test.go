package event

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/verdict"
)

func TestAStoredEventKeepsItsCopiesOutOfSight(t *testing.T) {
	secret := strings.Repeat("hunter2", 100) // longer than a judgement's lines
	data := fmt.Appendf(nil, `{"id":"web01","retcode":1,"return":"refused %s"}`, secret)
	e, err := New(SourceSalt, "salt/job/20260101000000000000/ret/web01", data)
	if err != nil {
		t.Fatal(err)
	}
	e = WithCopies(e, mask.Copies{secret})
	text, err := Encode(&e, 2, MaxSize)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := Parse(1, text, func(int) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	opened, _ := stored.Open()
	judged, _ := stored.Judged()
	shown, _ := json.Marshal([]any{stored.Envelope, opened.Masked(), judged.Judgement})
	if strings.Contains(string(shown), "hunter2") || strings.Count(string(shown), "refused ********") != 2 {
		t.Errorf("people see %s", shown)
	}
	if string(opened.Data) != string(data) || judged.Status != verdict.Failed {
		t.Errorf("rules see %s, which has %s", opened.Data, judged.Status)
	}
}
