package config

// The checks here are of keys that depend on one another.

import (
	"fmt"

	"github.com/natron/natron/internal/lang/yamlfile"
)

const maxReplicas = 5

func (b *Bus) check(_ node, fields yamlfile.Fields) {
	listens := fields["listen"].Present()
	switch {
	case b.IsExternal() && listens:
		fields["listen"].Errorf("listen is for the embedded server: with url, clients connect to the cluster")
	case b.IsExternal() && b.Replicas > maxReplicas:
		fields["replicas"].Want(fmt.Sprintf("at most %d replicas", maxReplicas))
	case listens && !fields["token"].Present():
		fields["listen"].Errorf("bus.listen needs bus.token, which clients must present")
	case !b.IsExternal():
		for _, name := range []string{"creds", "tls", "replicas"} {
			if fields[name].Present() {
				fields[name].Errorf("bus.%s is for an external cluster, and needs bus.url", name)
			}
		}
	}
}

// checkClientTLS lets a client do without a certificate, but not with half of one.
func checkClientTLS(n node, fields yamlfile.Fields) {
	if fields["cert"].Present() || fields["key"].Present() {
		n.Require(fields, "cert", "key")
	}
}

func (r *Reclass) check(n node, fields yamlfile.Fields) {
	if len(r.ClassMapping) > 0 {
		n.Require(fields, "inventory")
	}
}

func checkSlack(_ node, fields yamlfile.Fields) {
	if fields["token"].Present() && fields["webhook_url"].Present() {
		fields["webhook_url"].Errorf("give Slack a token or a webhook_url, not both")
	}
	if fields["app_token"].Present() && !fields["token"].Present() {
		fields["app_token"].Errorf("slack.app_token needs slack.token, the bot token of the same app")
	}
}

var endpoint = parser[Endpoint]{shape: sectionOf(new(Endpoint).keys()), parse: parseEndpoint}

// parseEndpoint leaves all checks to package webhook, which knows what each scheme needs.
func parseEndpoint(n node) Endpoint {
	var e Endpoint
	n.readKeys(e.keys())

	probe := e.Endpoint
	if e.Source.IsSet() {
		probe.Secret = standInSecret(e.Scheme)
	}
	if err := probe.Validate(n.name.Text()); err != nil {
		n.name.Errorf("%v", err)
	}
	return e
}

// standInSecret returns one that suits scheme. The real one is checked when it is read.
func standInSecret(scheme string) string {
	if scheme == "basic" {
		return "user:password"
	}
	return "whsec_c3RhbmQtaW4tc2VjcmV0LWZvci1jaGVja3M="
}
