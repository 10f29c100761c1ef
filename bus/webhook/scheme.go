package webhook

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/natron/natron/internal/value"
)

// A scheme is how one kind of sender signs and labels its deliveries.
type scheme struct {
	newAuthenticator func(Endpoint) (authenticator, error)
	challenge        string // for WWW-Authenticate
	// idHeaders may hold the delivery's id. The first that is sent counts.
	idHeaders []string
	// kind returns the sender's event type, or "". It may be nil.
	kind func(h http.Header, post json.RawMessage) string
	// formField is the field that holds the JSON, when the sender posts a form.
	formField string
	// cloudEvents is set where the sender may be anything, and so may send them.
	cloudEvents bool
}

var idempotencyKey = []string{"Idempotency-Key"}

var schemes = map[string]scheme{
	"github": {
		newAuthenticator: hmacPreset(Endpoint{Header: "X-Hub-Signature-256", Prefix: "sha256="}),
		idHeaders:        []string{"X-GitHub-Delivery"},
		kind:             func(h http.Header, _ json.RawMessage) string { return h.Get("X-GitHub-Event") },
		formField:        "payload",
	},
	"gitea": {
		newAuthenticator: giteaSignature,
		idHeaders:        []string{"X-Gitea-Delivery"},
		kind:             func(h http.Header, _ json.RawMessage) string { return h.Get("X-Gitea-Event") },
		formField:        "payload",
	},
	"gitlab": {
		newAuthenticator: gitlabTokens,
		// Not X-Gitlab-Event-UUID, which hooks that trigger each other share.
		// The first, which is signed, has the value of the second.
		idHeaders: []string{"Webhook-Id", "Idempotency-Key"},
		kind:      gitlabKind,
	},
	"bitbucket": {
		newAuthenticator: hmacPreset(Endpoint{Header: "X-Hub-Signature", Prefix: "sha256="}),
		// Bitbucket Cloud sends the first, and Data Center the second. X-Hook-UUID names the hook.
		idHeaders: []string{"X-Request-UUID", "X-Request-Id"},
		kind:      func(h http.Header, _ json.RawMessage) string { return h.Get("X-Event-Key") },
	},
	"grafana": {
		newAuthenticator: grafanaSignature,
		kind:             func(_ http.Header, post json.RawMessage) string { return value.Field(post, "status") },
	},
	// NetBox has no delivery id: one request id covers every object of a bulk edit.
	"netbox": {
		newAuthenticator: hmacPreset(Endpoint{Header: "X-Hook-Signature", Algorithm: "sha512"}),
		kind:             netboxKind,
	},
	// Not for CloudEvents, whose unsigned headers could replace the signed id.
	"standard": {
		newAuthenticator: standardSignature,
		idHeaders:        standardHeaders("Id"),
		kind:             func(_ http.Header, post json.RawMessage) string { return value.Field(post, "type") },
	},
	"bearer": {newAuthenticator: bearerToken, challenge: `Bearer realm="natron"`, idHeaders: idempotencyKey, cloudEvents: true},
	"basic":  {newAuthenticator: basicAuth, challenge: `Basic realm="natron"`, idHeaders: idempotencyKey, cloudEvents: true},
	"hmac":   {newAuthenticator: hmacSignature, idHeaders: idempotencyKey, cloudEvents: true},
	"none":   {newAuthenticator: noAuth, idHeaders: idempotencyKey, cloudEvents: true},
}

func gitlabKind(_ http.Header, post json.RawMessage) string {
	if kind := value.Field(post, "object_kind"); kind != "" {
		return kind
	}
	return value.Field(post, "event_name") // a system hook
}

// netboxKind gives "device/created", whether NetBox says model: device or
// object_type: dcim.device.
func netboxKind(_ http.Header, post json.RawMessage) string {
	object := cmp.Or(value.Field(post, "model"), value.Field(post, "object_type"))
	event := value.Field(post, "event")
	if object == "" || event == "" {
		return ""
	}
	return object[strings.LastIndex(object, ".")+1:] + "/" + strings.TrimPrefix(event, "object_")
}

// firstHeader returns the value of the first of names that is sent.
func firstHeader(h http.Header, names []string) string {
	for _, name := range names {
		if v := h.Get(name); v != "" {
			return v
		}
	}
	return ""
}
