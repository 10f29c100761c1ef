package rules_test

import (
	"strings"
	"testing"

	"github.com/natron/natron/rules"
)

func TestEmittingAReservedTagGetsAWarning(t *testing.T) {
	for tag, want := range map[string]bool{
		"webhook":               true,
		"webhook/git/push":      true,
		"natron":                true,
		"natron/${{ minion }}":  true,
		"ci/hook":               true,
		"ci/hook/${{ minion }}": true,
		"ci/hooked":             false,
		"webhooks/git":          false,
	} {
		text := `rules: [{name: a, on: go, steps: [{emit: {tag: "` + tag + `"}}]}]`
		set, err := rules.Parse("a.yaml", []byte(text), rules.Options{Reserved: []string{"ci/hook"}})
		if err != nil {
			t.Fatal(err)
		}
		warned := strings.Contains(strings.Join(set.Warnings(), "\n"), "this tag is reserved")
		if warned != want {
			t.Errorf("%s: the warnings are %q", tag, set.Warnings())
		}
	}
}
