package sls

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/salttest"
)

const idiomEvent = `{"id": "web1.example.test", "jid": "20260101120000123456", "_stamp": "2026-01-01T12:00:00.000001", "data": {
	"msg": "disk is 93% full", "path": "/var/lib", "empty": "", "a": null, "hosts": ["db1", "db2"], "rows": [{"k": 1, "j": [2.5]}, "x y", [true]]}}`

// fitting texts stay within their scalar, or are one collection, in every spot but those listed.
var fitting = map[string][]string{
	"plain": nil, "two words": nil, "0042": nil, "yes": nil, "1:30": nil, "é ü": nil, "/a/b-c_d.e": nil, "a  b": nil, "-1.5": nil, "$(x) <y>": nil,
	" lead":             {"|\n"},
	"a#b":               nil,
	`a\tb`:              nil,
	"it''s":             nil,
	"[1, a]":            {"say", "'a '", "'%s!'"},
	`'q r'`:             {"say", "'a ", "'%s!'", `'{{ m }}'`},
	"a\n             b": {"# {{"},
}

func TestAgreesWithSaltsReactor(t *testing.T) {
	type sample struct {
		Path string          `json:"path"`
		Tag  string          `json:"tag"`
		Data json.RawMessage `json:"data"`
		text string
	}
	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
		master := salttest.NewMaster(t, line, "")
		master.WriteState("lib/defaults.yaml", "who: {{ data.id }}\n")
		master.WriteState("lib/reactions.jinja", "{% macro ping(who) %}\n"+ping("ping", "{{ who }}")+"{% endmacro %}")
		master.WriteState("lib/common.sls", ping("shared", "{{ tag }}"))
		var samples []sample
		add := func(text, data string) {
			path := master.WriteState(fmt.Sprintf("r%d.sls", len(samples)), text)
			samples = append(samples, sample{path, "app/web1/note", json.RawMessage(data), text})
		}
		for text := range strings.SplitSeq(testdata(t, "idioms.txt"), "====\n") {
			add(text, idiomEvent)
		}
		for m, except := range fitting {
			for _, spot := range spots {
				// JSON's own quotes never fit in double quotes.
				if !containsAny(spot, except) && !strings.HasSuffix(spot, `json }}"`) {
					add(spotFile(spot), spotEvent(t, m))
				}
			}
		}
		request, _ := json.Marshal(samples)
		cmd := exec.CommandContext(t.Context(), filepath.Join(line.Dir, "bin/python"), "-W", "ignore", "testdata/react.py", master.Config)
		cmd.Stdin, cmd.Stderr = bytes.NewReader(request), t.Output()
		out, err := cmd.Output()
		var salt []json.RawMessage
		if err != nil || json.Unmarshal(out, &salt) != nil || len(salt) != len(samples) {
			t.Fatalf("Salt gave %.200s, %v", out, err)
		}
		f := open(t, Config{Map: master.WriteFile("map", "[]"), MasterConfig: master.Config})
		for i, s := range samples {
			got, err := react(t, f, s.Path, s.Tag, string(s.Data))
			// An error beside reactions names those that Salt leaves out without a word.
			if err != nil && got == "[]" || !sameJSON(got, string(salt[i])) {
				t.Errorf("%q\nwith %.80s\nNatron: %s %v\nSalt:   %s", s.text, s.Data, got, err, salt[i])
			}
		}
		t.Logf("compared %d files", len(samples))
	})
}

func containsAny(s string, parts []string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}
