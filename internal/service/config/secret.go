package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// A Secret is a string, {env: NAME} or {file: PATH}. It is read only by the
// commands that need it.
type Secret struct {
	literal, env, file string
	at                 diagnostic.Pos
}

// String identifies the secret, wherever in the file it stands, without giving it away.
func (s Secret) String() string { return bus.DeriveID(s.literal, s.env, s.file) }

// IsSet reports whether the config gives the secret.
func (s Secret) IsSet() bool { return s != Secret{} }

func (c *Config) secret(n yamlfile.Node) Secret {
	if !n.Present() {
		return Secret{}
	}
	if !n.IsMap() {
		n.WarnIfCut()
		return Secret{literal: n.Text(), at: n.Pos()}
	}
	f := n.Fields("env", "file")
	if len(f) != 1 {
		n.Errorf("a secret is a string, {env: NAME} or {file: PATH}")
	}
	return Secret{env: f["env"].Text(), file: c.path(f["file"]), at: n.Pos()}
}

// Read returns the secret's value, which is empty only if it is not set.
func (s Secret) Read() (string, error) {
	text, source := s.literal, "the secret"
	switch {
	case !s.IsSet():
		return "", nil
	case s.env != "":
		text, source = os.Getenv(s.env), "the environment variable "+s.env
	case s.file != "":
		content, err := os.ReadFile(s.file)
		if err != nil {
			return "", diagnostic.Errorf(s.at, "read the secret: %v", err)
		}
		text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), string(content))
		text, source = strings.TrimSpace(text), "the file "+s.file
	}
	if text == "" {
		return "", diagnostic.Errorf(s.at, "%s is empty or not set", source)
	}
	return text, nil
}

// Credentials are the values of all of a config's secrets.
type Credentials struct {
	Named                    map[string]string // for secret()
	AdminToken, BusToken     string
	SlackToken, SlackWebhook string
	Endpoints                map[string]webhook.Endpoint
	// Scrub has the values to remove from all that is stored or shown.
	Scrub []string
}

// minScrubbed keeps a short token of Natron's own, such as "test", from being
// cut out of every event. What rules can use is scrubbed at any length.
const minScrubbed = 12

// ReadCredentials reads every secret. One that cannot be read is reported and
// given a stand-in, for the commands that act on nothing.
func (c *Config) ReadCredentials() (Credentials, error) {
	var errs []error
	creds := Credentials{Named: map[string]string{}, Endpoints: map[string]webhook.Endpoint{}}
	read := func(s Secret) string {
		text, err := s.Read()
		if err != nil {
			errs, text = append(errs, err), "unread-secret-"+cmp.Or(s.env, "value")
		}
		if len(text) >= minScrubbed {
			creds.Scrub = append(creds.Scrub, text)
		}
		return text
	}
	for _, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		creds.Named[name] = read(c.Secrets[name])
		creds.Scrub = append(creds.Scrub, creds.Named[name])
	}
	creds.AdminToken, creds.BusToken = read(c.Admin.Token), read(c.Bus.Token)
	creds.SlackToken, creds.SlackWebhook = read(c.Slack.Token), read(c.Slack.WebhookURL)
	for _, name := range slices.Sorted(maps.Keys(c.Webhooks.Endpoints)) {
		endpoint, before := c.Webhooks.Endpoints[name], len(errs)
		if endpoint.Secret = read(endpoint.Source); len(errs) == before && endpoint.Source.IsSet() {
			if err := endpoint.Validate(name); err != nil {
				errs = append(errs, diagnostic.Errorf(c.At("webhooks.endpoints."+name), "%v", err))
			}
		}
		creds.Endpoints[name] = endpoint.Endpoint
	}
	return creds, errors.Join(errs...)
}
