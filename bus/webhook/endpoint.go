package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/event"
)

// DefaultTagPrefix starts the tags of an endpoint that has no TagPrefix.
const DefaultTagPrefix = event.WebhookPrefix

// An Endpoint is one URL that takes deliveries.
type Endpoint struct {
	// Scheme says how deliveries are checked and read: github, gitlab, gitea,
	// bitbucket, grafana, netbox, standard, bearer, basic, hmac or none.
	Scheme string
	// Secret is the key, token or password. Every scheme but none needs one.
	Secret string
	// TagPrefix replaces DefaultTagPrefix.
	TagPrefix string
	// SaltAPI gives events the tag and the data that salt-api's /hook would.
	SaltAPI bool

	// User is for basic. Without it, Secret must be "user:password".
	User string

	// Header is where hmac finds the signature. By default it is the first of
	// X-Signature, X-Signature-256 and X-Hub-Signature-256 that is sent.
	// For grafana, it replaces X-Grafana-Alerting-Signature.
	Header string
	// TimestampHeader replaces X-Grafana-Alerting-Timestamp, for grafana.
	TimestampHeader string
	// Algorithm is hmac's hash: sha256 (the default), sha512 or sha1.
	Algorithm string
	// Prefix comes before hmac's signature. By default "<algorithm>=" may.
	Prefix string
	// Encoding is how hmac's signature is written: hex (the default) or base64.
	Encoding string
}

// Validate reports all that is wrong with the endpoint under that name.
func (e Endpoint) Validate(name string) error {
	_, err := newRoute(name, e)
	return err
}

// Tag returns the tag that the endpoint's events have or lie under, such as
// "webhook/git". No other source may use it, or it followed by a slash.
func (e Endpoint) Tag(name string) string {
	if e.SaltAPI {
		return saltAPIPrefix + "/" + name
	}
	return cmp.Or(strings.TrimSuffix(e.TagPrefix, "/"), DefaultTagPrefix) + "/" + name
}

// ReservedTags returns the Tag of every endpoint, sorted.
func ReservedTags(endpoints map[string]Endpoint) []string {
	var tags []string
	for name, e := range endpoints {
		tags = append(tags, e.Tag(name))
	}
	slices.Sort(tags)
	return tags
}

// A route is an endpoint that is ready for deliveries.
type route struct {
	scheme
	name, tag    string
	authenticate authenticator
	secret       string
	header       string // of the signature, if the endpoint names one
	saltAPI      bool
	// isStamped adds the fields that salt-api's events have and others lack.
	isStamped bool
}

var (
	nameSyntax   = regexp.MustCompile(`^\w[\w.-]*$`)
	prefixSyntax = regexp.MustCompile(`^([\w.:-]+/?)*$`)
)

func newRoute(name string, e Endpoint) (*route, error) {
	var errs []error
	fail := func(format string, args ...any) {
		errs = append(errs, fmt.Errorf("webhook endpoint %q: %s", name, fmt.Sprintf(format, args...)))
	}
	rt := &route{name: name, tag: e.Tag(name), secret: e.Secret, header: e.Header}
	rt.saltAPI = e.SaltAPI
	rt.isStamped = e.SaltAPI || e.TagPrefix != ""
	if !nameSyntax.MatchString(name) {
		fail("the name is part of a URL and a tag, so it takes only letters, digits, _, - and .")
	}
	if !prefixSyntax.MatchString(e.TagPrefix) {
		fail("tag_prefix %q must be words between slashes, such as salt/netapi/hook", e.TagPrefix)
	} else if event.IsOwn(rt.tag) {
		fail("tag_prefix %q is where Natron's own events are; choose another", e.TagPrefix)
	}
	if e.SaltAPI && e.TagPrefix != "" && strings.TrimSuffix(e.TagPrefix, "/") != saltAPIPrefix {
		fail("with salt_api the tags start with %s, so leave out tag_prefix", saltAPIPrefix)
	}
	if e.User != "" && e.Scheme != "basic" {
		fail("user is only for the scheme basic")
	}
	hasHMACKeys := cmp.Or(e.Algorithm, e.Prefix, e.Encoding) != ""
	if hasHMACKeys && e.Scheme != "hmac" {
		fail("algorithm, prefix and encoding are only for the scheme hmac")
	}
	if e.Header != "" && e.Scheme != "hmac" && e.Scheme != "grafana" {
		fail("header is only for the scheme hmac, and for grafana")
	}
	if e.TimestampHeader != "" && e.Scheme != "grafana" {
		fail("timestamp_header is only for the scheme grafana")
	}

	var known bool
	rt.scheme, known = schemes[e.Scheme]
	switch {
	case e.Scheme == "":
		fail("needs a scheme, one of %s", names(schemes))
	case !known:
		fail("unknown scheme %q; use one of %s", e.Scheme, names(schemes))
	case e.Scheme == "none" && e.Secret != "":
		fail("the scheme none checks no secret; remove it, or choose a scheme that does")
	case e.Scheme != "none" && e.Secret == "":
		fail("the scheme %s needs a secret", e.Scheme)
	default:
		var err error
		rt.authenticate, err = rt.newAuthenticator(e)
		if err != nil {
			fail("%v", err)
		}
	}
	return rt, errors.Join(errs...)
}

func names[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), ", ") }
