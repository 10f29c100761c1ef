package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func load(t *testing.T, dir, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(dir, "natron.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

const full = `data_dir: /var/lib/natron
vars: {site: ams, ports: [80]}
secrets: {netbox: {file: netbox.secret}, short: abc}
bus:
  retain: 2d
  max_size: 1.5GB
salt: {config: master}
slack:
  token: {env: TEST_SLACK_TOKEN}
  channel: "#ops"
webhooks:
  endpoints:
    git: {scheme: github, secret: {file: netbox.secret}}
`

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TEST_SLACK_TOKEN", "test")
	if err := os.WriteFile(filepath.Join(dir, "netbox.secret"), []byte("\ufeff0123456789abcdef\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	clean, _ := load(t, dir, full)
	for name, text := range map[string]string{
		"clean":     full,
		"CRLF":      "\ufeff" + strings.ReplaceAll(full, "\n", "\r\n"),
		"documents": "# ours\n---\n" + strings.Replace(full, "salt:", "\n---\nsalt:", 1),
		"anchors":   "x-file: &file {file: netbox.secret}\n" + strings.ReplaceAll(full, "{file: netbox.secret}", "*file"),
	} {
		c, err := load(t, dir, text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if c.DataDir != "/var/lib/natron" || c.Salt.Config != filepath.Join(dir, "master") || c.Admin.Listen != DefaultAdminListen ||
			c.Bus.Retain != 48*time.Hour || c.Bus.MaxSize != 3<<29 || c.Vars["site"] != "ams" || clean.NeedsRestart(c) != nil {
			t.Errorf("%s: got %+v", name, c)
		}
		creds, err := c.ReadCredentials()
		if err != nil || creds.Named["netbox"] != "0123456789abcdef" || creds.Endpoints["git"].Secret != "0123456789abcdef" || creds.SlackToken != "test" {
			t.Errorf("%s: got %+v, %v", name, creds, err)
		}
		if !slices.Contains(creds.Scrub, "abc") || slices.Contains(creds.Scrub, "test") {
			t.Errorf("%s: would scrub %q", name, creds.Scrub)
		}
	}
	edited, _ := load(t, dir, strings.NewReplacer("2d", "3d", "ams", "fra", "abc", "xyz").Replace(full))
	if got := clean.NeedsRestart(edited); !slices.Equal(got, []string{"bus", "secrets"}) {
		t.Errorf("a restart is needed for %q", got)
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"slak: {}":                                    `:1:1: unknown key "slak": did you mean "slack"?`,
		"rules: [nowhere]":                            `:1:9: there is no file or folder`,
		"data_dir: ~/natron":                          `~ is not expanded`,
		"admin: {listen: 4590}":                       `want an address and a port`,
		"admin: {tls: {cert: a}}":                     `key "key" is missing`,
		"admin: {url: natron.test}":                   `want a URL that starts with http://`,
		"bus: {max_size: lots}":                       `want a size`,
		"bus: {retain: 7}":                            `"7" is not a duration`,
		"bus: {replicas: 3}":                          `needs bus.url`,
		"bus: {url: nats://a, listen: ':1'}":          `listen is for the embedded server`,
		"slack: {token: {env: A, file: b}}":           `a secret is a string, {env: NAME} or {file: PATH}`,
		"slack: {token: a, webhook_url: b}":           `not both`,
		"reclass: {class_mapping: a}":                 `key "inventory" is missing`,
		"webhooks: {endpoints: {a: {scheme: githb}}}": `githb`,
		"webhooks: {endpoints: {a: {scheme: hmac}}}":  `secret`,
		"vars: {}\n---\nvars: {}":                     `:3:7: key "vars" is repeated`,
	} {
		if _, err := load(t, t.TempDir(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestEverySchemeLoadsBeforeItsSecretIsRead(t *testing.T) {
	for _, scheme := range []string{"github", "gitlab", "gitea", "bitbucket", "grafana", "netbox", "standard", "bearer", "basic", "hmac"} {
		if _, err := load(t, t.TempDir(), "webhooks: {endpoints: {a: {scheme: "+scheme+", secret: {env: UNSET}}}}"); err != nil {
			t.Errorf("%s: %v", scheme, err)
		}
	}
}

func TestWhatNeedsARestart(t *testing.T) {
	dir := t.TempDir()
	before, _ := load(t, dir, "")
	for text, want := range map[string]string{
		"{vars: {a: 1}, rules: ., salt: {reactor: map}}":     "",
		"salt: {config: master, reactor: map}":               "salt.config",
		"{data_dir: other, admin: {tls: {cert: a, key: b}}}": "admin.tls data_dir",
		"{slack: {token: a}, reclass: {inventory: b}}":       "reclass slack",
		"webhooks: {endpoints: {a: {scheme: none}}}":         "webhooks",
	} {
		after, err := load(t, dir, text)
		if got := strings.Join(before.NeedsRestart(after), " "); err != nil || got != want {
			t.Errorf("%s: got %q and error %v, want %q", text, got, err, want)
		}
	}
}

func TestRulesThatDoNotExistAreReportedAndNotLoaded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "natron.yaml")
	if err := os.WriteFile(path, []byte("rules: [nope]"), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, found := Load(path)
	if len(cfg.Rules) != 0 || !strings.Contains(fmt.Sprint(found), "there is no file or folder") {
		t.Errorf("got the rules %q, and %v", cfg.Rules, found)
	}
}
