package eventfile_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var strayLines = []string{
	"oops",
	"[WARNING ] a log line",
	`[DEBUG   ] Sending event: tag = a/b; data = {'id': 'm1'}`,
	`[ERROR] {"id": "m1"}`,
	`Error: {"id": "m1"}`,
	"[root@salt ~]# salt-run state.event pretty=True",
	"ops@salt:~$ sudo salt-run state.event 'salt/*'",
	"2026-03-01 12:00:00,123 [salt.state:327][INFO] it's \"odd",
	"  warnings.warn(",
	"caf\xe9",
	strings.Repeat("long ", 5000),
}

// forms write an event with the data {"n": [{"n": N}]}.
var forms = []string{
	`{"tag": "e", "data": {"n": [{"n": %d}]}}`,
	"e\t" + `{"n": [{"n": %d}]}`,
	"e\t{\n    \"n\": [\n        {\n            \"n\": %d\n        }\n    ]\n}",
	"{\n  \"tag\": \"e\",\n  \"data\": {\n    \"n\": [{\"n\": %d}]\n  }\n}",
}

// Every whole event is read, and every stray line or cut event is one error with its line.
func TestReadsOnPastWhatIsNoEvent(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		var text string
		var want []string
		isAfterCut := false
		for n := range 8 {
			item := fmt.Sprintf(forms[random.IntN(len(forms))], n)
			outcome := fmt.Sprintf("f:%d: ", strings.Count(text, "\n")+1)
			kind := random.IntN(3)
			switch {
			case kind == 0 && !isAfterCut: // or it could be a part of that event
				item = strayLines[random.IntN(len(strayLines))]
			case kind == 1:
				open := strings.Index(item, "{") + 1
				item = item[:open+random.IntN(len(item)-open)]
				outcome = "f:" // the line may be that of a string
			default:
				outcome = fmt.Sprintf(`e {"n":[{"n":%d}]}`, n)
			}
			isAfterCut = kind == 1
			text += item + "\n"
			want = append(want, outcome)
		}
		for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
			if got := read(strings.NewReader(text)); !slices.EqualFunc(got, want, strings.HasPrefix) {
				t.Fatalf("%.2000s\n got %.80q\nwant %q", text, got, want)
			}
		}
	}
}

func TestReadsOnInAnArray(t *testing.T) {
	for text, want := range map[string][]string{
		"[\n  {\"tag\": \"a\"},\n[WARNING ] x\n  {\"tag\": \"b\"}\n]":     {"a ", "f:3: after the [", "b "},
		"[\n  {\n    \"tag\": \"a\n  },\n  {\n    \"tag\": \"b\"\n  }\n]": {"f:3: a string", "b "},
		`[{"tag": a}, {"tag": "b"}]`:                                      {"f:1: not valid JSON", "b "},
		`[{"tag": "a}, {"tag": "b"}]` + "\n" + `{"tag": "c"}`:             {`f:1: a string has no closing quote on this line; write a line break as \n; the rest of this line is not read`, "c "},
	} {
		if got := read(strings.NewReader(text)); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
