package webhook_test

// test/e2e compares these events with a real salt-api's.

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/value"
)

func TestSaltAPIKeepsAllButTheEndpointsSecret(t *testing.T) {
	const secret = "the-endpoints-secret"
	for scheme, proof := range map[string]headers{
		"gitlab": {"X-Gitlab-Token": secret},
		"bearer": {"Authorization": "Bearer " + secret},
		"basic":  {"Authorization": "Basic dTp0aGUtZW5kcG9pbnRzLXNlY3JldA=="},
	} {
		endpoint := webhook.Endpoint{Scheme: scheme, Secret: secret, SaltAPI: true}
		if scheme == "basic" {
			endpoint.User = "u"
		}
		sent := headers{"Content-Type": "application/json", "X-Hub-Signature": "sha1=00"}
		maps.Copy(sent, proof)
		e := newRig(t, endpoint).accept("/hook/in/go", sent, `{"object_kind": "push"}`)
		equal(t, "the tag", e.Tag, "salt/netapi/hook/in/go")
		kept := dataOf(t, e).Headers
		equal(t, "the signature", kept["X-Hub-Signature"], "sha1=00")
		for name := range proof {
			equal(t, scheme+"'s "+name, kept[name], "")
		}
	}
}

func TestSaltAPIRefusals(t *testing.T) {
	r := newRig(t, webhook.Endpoint{Scheme: "none", SaltAPI: true})
	yaml := headers{"Content-Type": "text/yaml"}
	r.refuse(http.StatusNotAcceptable, "application/xml", "/hook/in", headers{"Content-Type": "application/xml"}, "<a/>")
	r.refuse(http.StatusBadRequest, "not YAML", "/hook/in", yaml, "a: [")
	r.refuse(http.StatusBadRequest, "not YAML", "/hook/in", yaml, strings.Repeat("[", 5000)+strings.Repeat("]", 5000))
	r.refuse(http.StatusRequestEntityTooLarge, "1 MiB", "/hook/in", yaml, strings.Repeat("- a\n", 300_000))
	bomb := "a0: &a0 [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%[2]d, *a%[2]d]\n", i+1, i)
	}
	r.refuse(http.StatusBadRequest, "limit", "/hook/in", yaml, bomb)

	err := webhook.Endpoint{Scheme: "none", SaltAPI: true, TagPrefix: "other"}.Validate("in")
	if err == nil || !strings.Contains(err.Error(), "leave out tag_prefix") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyEndpointsWithAPrefixAreStamped(t *testing.T) {
	for prefix, isStamped := range map[string]bool{"": false, "salt/netapi/hook": true, "ci": true} {
		sent := headers{"Remote-Addr": "claimed"}
		e := newRig(t, webhook.Endpoint{Scheme: "none", TagPrefix: prefix}).accept("/hook/in", sent, "{}")
		equal(t, "a stamp under "+prefix, value.Field(e.Data, "_stamp") != "", isStamped)
		equal(t, "the true address under "+prefix, dataOf(t, e).Headers["Remote-Addr"] == "192.0.2.1", isStamped)
	}
}
