package config

import (
	"strings"
	"testing"
)

func TestMistakesAboutMasters(t *testing.T) {
	const bus = "bus: {url: 'nats://127.0.0.1'}\n"
	for text, want := range map[string]string{
		bus + "salt: {config: m, masters: [a, b]}":          `key "name" is missing`,
		bus + "salt: {name: a, masters: [a, b]}":            `key "config" is missing`,
		bus + "salt: {config: m, name: c, masters: [a, b]}": `c is not among salt.masters, which has a, b`,
		bus + "salt: {config: m, name: a, masters: [a, a]}": `has a name twice`,
		bus + "salt: {config: m, name: a, masters: 'a, b'}": `want one name`,
		"salt: {config: m, name: all}":                      `cannot be called all`,
		"salt: {config: m, name: a, masters: [a, b]}":       `salt.masters needs bus.url`,
	} {
		if _, err := load(t, t.TempDir(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}
