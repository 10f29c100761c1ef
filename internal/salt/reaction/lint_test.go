package reaction

import (
	"strings"
	"testing"
)

func TestLintOfWhatWouldWidenAJob(t *testing.T) {
	for params, want := range map[string]string{
		"- kwarg:\n      - test: True":                "r.sls:5:7: kwarg needs a mapping",
		"- kwarg:\n      test: True":                  "r.sls:5:7: test stands beside kwarg and not under it",
		"- kwarg:  # dry\r\n      test: True\r\n":     "r.sls:5:7: test stands beside kwarg",
		"- kwarg:\n        mods: a\n      test: True": "r.sls:6:7: test stands beside kwarg",
		"- args:\n      test: {{ data.dry }}":         "r.sls:5:7: test stands beside args",
		"- arg: [a]\n    - ret: b\n      test: True":  "r.sls:6:7: test does nothing here",
		"- kwarg: {mods: a}\n      test: True":        "r.sls:5:7: test does nothing here",
		"- arg: ['{{ data.x }}']\n      test: True":   "r.sls:5:7: test does nothing here",
		"  tgt_type: list":                            "",
		"- args:\n      - test: True":                 "",
		"- kwarg: {mods: a,\n      test: True}":       "",
		"- batch: 10%":                                "r.sls:4:5: batch does nothing in a reactor file",
		"- kwarg:\n        mods:\n        - a":        "",
	} {
		got := ""
		for _, warning := range Lint("r.sls", "x:\n  local.state.apply:\n    - tgt: a\n    "+params) {
			got += warning.Text() + "\n"
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", params, got, want)
		}
	}
}
