package wire

import (
	"testing"

	"gopkg.in/yaml.v3"
)

func TestCaller(t *testing.T) {
	for options, want := range map[string]string{
		"{}":                                  User,
		"{sudo_acl: true}":                    User,
		"{publisher_acl: {ann: [test.ping]}}": User,
		"{sudo_acl: true, publisher_acl: {ann: [test.ping]}}":      "salt",
		"{sudo_acl: true, publisher_acl: {'*': [test.ping]}}":      "salt",
		"{sudo_acl: true, publisher_acl: {natron: [test.ping]}}":   User,
		"{publisher_acl_blacklist: {users: [sudo_.*]}}":            "salt",
		"{publisher_acl_blacklist: {users: ['sudo_*']}}":           "salt",
		"{publisher_acl_blacklist: {users: [sudo_natron]}}":        User,
		"{publisher_acl_blacklist: {users: ['^(?!sudo_).*$', a]}}": User,
	} {
		config := Config{User: "salt"}
		if err := yaml.Unmarshal([]byte(options), &config.Options); err != nil {
			t.Fatal(err)
		}
		if got := config.Caller(); got != want {
			t.Errorf("%s: got %s, want %s", options, got, want)
		}
	}
}
