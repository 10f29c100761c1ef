package config

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/lang/diagnostic"
)

// Credentials are the values of all of a config's secrets.
type Credentials struct {
	Named         map[string]string // for secret()
	AdminToken    string
	People        control.People
	BusToken      string
	SlackToken    string
	SlackWebhook  string
	SlackAppToken string
	Endpoints     map[string]webhook.Endpoint
	// ByFile has the people's secrets that came from files, since a pipe can be read only once.
	ByFile map[string]string
	// Scrub has the values to remove from all that is stored or shown.
	Scrub []string
}

// MinScrubbed keeps a short token of Natron's own, such as "test", from being
// cut out of every event. What rules can use is scrubbed at any length.
const MinScrubbed = 12

// ReadCredentials reads every secret. One that cannot be read is reported and
// given a stand-in, for the commands that act on nothing.
func (c *Config) ReadCredentials() (Credentials, error) {
	r := &secretReader{}
	creds := Credentials{
		ByFile:    map[string]string{},
		Named:     map[string]string{},
		Endpoints: map[string]webhook.Endpoint{},
	}
	for _, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		value := r.read(c.Secrets[name])
		creds.Named[name] = value
		r.scrub = append(r.scrub, value)
	}
	creds.AdminToken = r.read(c.Admin.Token)
	r.readPeople(c, &creds)
	creds.BusToken = r.read(c.Bus.Token)
	creds.SlackToken = r.read(c.Slack.Token)
	creds.SlackWebhook = r.read(c.Slack.WebhookURL)
	creds.SlackAppToken = r.read(c.Slack.AppToken)
	for _, name := range slices.Sorted(maps.Keys(c.Webhooks.Endpoints)) {
		creds.Endpoints[name] = r.readEndpoint(c, name)
	}
	creds.Scrub = r.scrub
	return creds, errors.Join(r.errs...)
}

// A secretReader collects the values to scrub, and the failures.
type secretReader struct {
	scrub []string
	errs  []error
}

func (r *secretReader) read(s Secret) string {
	value, err := s.Read()
	if err != nil {
		r.errs = append(r.errs, err)
		value = "unread-secret-" + cmp.Or(s.env, "value")
	}
	r.scrubIfLong(value)
	return value
}

func (r *secretReader) scrubIfLong(value string) {
	if len(value) >= MinScrubbed {
		r.scrub = append(r.scrub, value)
	}
}

// readPeople gives no stand-ins, which would look like a token that two people share.
func (r *secretReader) readPeople(c *Config, creds *Credentials) {
	var err error
	creds.People, err = c.ReadPeople(creds.AdminToken, func(s Secret) (string, error) {
		value, err := s.Read()
		r.scrubIfLong(value)
		if s.file != "" {
			creds.ByFile[s.file] = value
		}
		return value, err
	})
	if err != nil {
		r.errs = append(r.errs, err)
	}
}

// readEndpoint also checks that the secret suits the endpoint's scheme.
func (r *secretReader) readEndpoint(c *Config, name string) webhook.Endpoint {
	e := c.Webhooks.Endpoints[name]
	failuresBefore := len(r.errs)
	e.Secret = r.read(e.Source)

	wasRead := e.Source.IsSet() && len(r.errs) == failuresBefore
	if !wasRead {
		return e.Endpoint
	}
	if err := e.Validate(name); err != nil {
		r.errs = append(r.errs, diagnostic.Errorf(c.At("webhooks.endpoints."+name), "%v", err))
	}
	return e.Endpoint
}
