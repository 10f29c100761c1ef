package exec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/sinktest"
	"github.com/natron/natron/sinks"
)

func wantError(t *testing.T, what any, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%v: got %v, want %q", what, err, want)
	}
}

func TestCommandGuards(t *testing.T) {
	for _, tc := range []struct{ command, filled, want string }{
		{"{} a", "ls", "program's name"},
		{"/opt/{}/run", "a", "program's name"},
		{"rm {}", "-rf", "item 2 is filled in and starts with"},
		{"rm {}-x", "", "starts with"},
		{"rm {} {}", "--", "starts with"},
		{"rm -- {}", "-rf", ""},
		{"tool --name={}", "-x", ""},
		{"ls {}", "a\x00", "NUL"},
		{"sh -c echo_{}", "a", `"$1"`},
		{"/bin/bash -euo pipefail -c -- {}", "a", "script"},
		{"sudo -u app env bash -lc {}", "a", "script"},
		{"python3 -c print({})", "a", "script"},
		{"perl -e{}", "a", "script"},
		{"perl -e a -e {}", "b", "script"},
		{"sh {}", "a", "script"},
		{"sh -c script sh {}", "$(id)", ""},
		{"bash deploy.sh -c {}", "$(id)", ""},
		{"python3 -m tool {}", "a", ""},
		{"usermod -s /bin/sh {}", "ann", ""},
		{"ssh host restart {}", "a;b", "hands its arguments to a shell"},
		{"ssh {} uptime", "ann@web1.test", ""},
	} {
		var command []any
		for arg := range strings.FieldsSeq(tc.command) {
			command = append(command, sinktest.Fill(arg, tc.filled))
		}
		_, err := prepare(sinks.Args{"command": command})
		wantError(t, tc, err, tc.want)
	}
}

func TestOtherGuards(t *testing.T) {
	ls := []any{"ls"}
	for _, tc := range []struct {
		args sinks.Args
		want string
	}{
		{sinks.Args{"command": sinktest.Fill("ls -l", "")}, "give a list"},
		{sinks.Args{"command": []any{true}}, "quote it"},
		{sinks.Args{"command": []any{"kill", -1}}, "read as an option"},
		{sinks.Args{"command": []any{"ls", ls}}, "item 2 is a list"},
		{sinks.Args{"command": []any{"ls", nil}}, "item 2 is null"},
		{sinks.Args{"command": ls, "dir": sinktest.Fill("a/{}", "b/../..")}, "climbs"},
		{sinks.Args{"command": ls, "dir": sinktest.Fill("a/{}{}", ".")}, "climbs"},
		{sinks.Args{"command": ls, "dir": sinktest.Fill("{}/etc", "")}, "absolute"},
		{sinks.Args{"command": ls, "dir": sinktest.Fill("../sites/{}", "a..b")}, ""},
		{sinks.Args{"command": []any{"./run"}, "dir": sinktest.Fill("{}", "a")}, "full path"},
		{sinks.Args{"command": ls, "env": map[string]any{"A=B": 1}}, "variable's name"},
		{sinks.Args{"command": ls, "env": map[string]any{"A": sinktest.Fill("{}", "\x00")}}, "A holds a NUL"},
		{sinks.Args{"command": ls, "env": map[string]any{"LD_PRELOAD": sinktest.Fill("{}", "a")}}, "which code runs"},
	} {
		_, err := prepare(tc.args)
		wantError(t, tc.args, err, tc.want)
	}
}

func TestCheck(t *testing.T) {
	check := New("").Kind().Check
	wantError(t, "a string", check(sinks.Args{"command": "ls -l"}), "give a list")
	wantError(t, "a number", check(sinks.Args{"command": []any{"kill", -9, nil}}), "quote it")
	wantError(t, "expressions", check(sinks.Args{"command": []any{"ls", nil}, "env": map[string]any{"A": nil}}), "")
}
