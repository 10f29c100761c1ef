package webhook_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/webhook"
)

var b64 = base64.StdEncoding.EncodeToString

func mac(h func() hash.Hash, key, text string) []byte {
	m := hmac.New(h, []byte(key))
	m.Write([]byte(text))
	return m.Sum(nil)
}

func hexMAC(h func() hash.Hash, key, text string) string {
	return hex.EncodeToString(mac(h, key, text))
}

func signStandard(key, body string, at time.Time) headers {
	stamp := fmt.Sprint(at.Unix())
	return headers{"webhook-timestamp": stamp, "webhook-signature": "v1,b2xk v1a,b3RoZXI= v1," + b64(mac(sha256.New, key, "d1."+stamp+"."+body))}
}

func TestSchemes(t *testing.T) {
	const key = "correct horse"
	once := headers{"Idempotency-Key": "d1"}
	for name, tc := range map[string]struct {
		endpoint   webhook.Endpoint
		sign       func(key, body string) headers
		plain      headers // with the delivery id d1, if the sender has one
		body, kind string
		bodySigned bool
	}{
		"github": {
			sign: func(key, body string) headers {
				return headers{"X-Hub-Signature-256": "sha256=" + hexMAC(sha256.New, key, body), "X-Hub-Signature": "sha1=" + hexMAC(sha1.New, key, body)}
			},
			plain: headers{"X-GitHub-Event": "push", "X-GitHub-Delivery": "d1"}, body: `{"id":"web01"}`, kind: "push", bodySigned: true,
		},
		"gitea": {
			sign: func(key, body string) headers {
				sum := hexMAC(sha256.New, key, body)
				return headers{"X-Gitea-Signature": sum, "X-Gogs-Signature": sum}
			},
			plain: headers{"X-Gitea-Event": "release", "X-Gitea-Delivery": "d1"}, body: `{}`, kind: "release", bodySigned: true,
		},
		"gitlab": {
			sign:  func(key, _ string) headers { return headers{"X-Gitlab-Token": key} },
			plain: once, body: `{"object_kind":"tag_push"}`, kind: "tag_push",
		},
		"gitlab system hook": {
			sign: func(key, _ string) headers { return headers{"X-Gitlab-Token": key} },
			body: `{"event_name":"user_create"}`, kind: "user_create",
		},
		"gitlab with a signing token": {
			endpoint: webhook.Endpoint{Secret: "whsec_" + b64([]byte(key))},
			sign: func(key, body string) headers {
				h := signStandard(key, body, time.Now())
				h["X-Gitlab-Token"] = "a hook may have a secret token too"
				return h
			},
			plain: headers{"webhook-id": "d1", "Idempotency-Key": "d1"}, body: `{"object_kind":"push"}`, kind: "push", bodySigned: true,
		},
		"gitlab with a secret token that looks like a signing token": {
			endpoint: webhook.Endpoint{Secret: "whsec_" + b64([]byte(key))},
			sign:     func(key, _ string) headers { return headers{"X-Gitlab-Token": "whsec_" + b64([]byte(key))} },
			body:     `{"object_kind":"push"}`, kind: "push",
		},
		"bitbucket Cloud": {
			sign: func(key, body string) headers {
				return headers{"X-Hub-Signature": "sha256=" + hexMAC(sha256.New, key, body)}
			},
			plain: headers{"X-Event-Key": "repo:push", "X-Request-UUID": "d1", "X-Hook-UUID": "h", "X-Request-Id": "a proxy's"},
			body:  `{}`, kind: "repo:push", bodySigned: true,
		},
		"bitbucket Data Center": {
			sign: func(key, body string) headers {
				return headers{"X-Hub-Signature": "sha256=" + hexMAC(sha256.New, key, body)}
			},
			plain: headers{"X-Event-Key": "repo:refs_changed", "X-Request-Id": "d1"}, body: `{}`, kind: "repo:refs_changed", bodySigned: true,
		},
		"grafana": {
			sign: func(key, body string) headers { return signGrafana(key, body, time.Now()) },
			body: `{"status":"firing","alerts":[]}`, kind: "firing", bodySigned: true,
		},
		"netbox": {
			sign: func(key, body string) headers { return headers{"X-Hook-Signature": hexMAC(sha512.New, key, body)} },
			body: `{"event":"created","model":"device","request_id":"r"}`, kind: "device/created", bodySigned: true,
		},
		"netbox with object_type": {
			sign: func(key, body string) headers { return headers{"X-Hook-Signature": hexMAC(sha512.New, key, body)} },
			body: `{"event":"updated","object_type":"dcim.device"}`, kind: "device/updated", bodySigned: true,
		},
		"standard": {
			endpoint: webhook.Endpoint{Secret: "whsec_" + b64([]byte(key))},
			sign:     func(key, body string) headers { return signStandard(key, body, time.Now()) },
			plain:    headers{"webhook-id": "d1"}, body: `{"type":"host.added"}`, kind: "host.added", bodySigned: true,
		},
		"bearer": {
			sign:  func(key, _ string) headers { return headers{"Authorization": "bearer " + key} },
			plain: once, body: `{}`, kind: "a/b",
		},
		"basic": {
			endpoint: webhook.Endpoint{User: "am"},
			sign:     func(key, _ string) headers { return headers{"Authorization": "Basic " + b64([]byte("am:"+key))} },
			body:     `{}`, kind: "a/b",
		},
		"hmac": {
			sign:  func(key, body string) headers { return headers{"X-Signature": hexMAC(sha256.New, key, body)} },
			plain: once, body: `{}`, kind: "a/b", bodySigned: true,
		},
		"hmac with settings": {
			endpoint: webhook.Endpoint{Header: "x-proof", Algorithm: "sha512", Prefix: "v0=", Encoding: "base64"},
			sign:     func(key, body string) headers { return headers{"X-Proof": "v0=" + b64(mac(sha512.New, key, body))} },
			body:     `{}`, kind: "a/b", bodySigned: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := tc.endpoint
			if e.Scheme = strings.Fields(name)[0]; e.Secret == "" {
				e.Secret = key
			}
			r := newRig(t, e)
			signed := func(key string) headers {
				h := tc.sign(key, tc.body)
				maps.Copy(h, tc.plain)
				h["Cookie"], h["X-Api-Key"], h["X-Custom"] = "hide", "hide", "key="+e.Secret
				return h
			}
			const path = "/hook/in/a/b/"
			r.refuse(http.StatusUnauthorized, "missing", path, tc.plain, tc.body)
			r.refuse(http.StatusUnauthorized, "", path, signed(key+"!"), tc.body)
			r.refuse(http.StatusUnauthorized, "", path, signed(""), tc.body)
			if tc.bodySigned {
				r.refuse(http.StatusUnauthorized, "does not match", path, signed(key), tc.body+" ")
			}

			event := r.accept(path, signed(key), tc.body)
			equal(t, "tag", event.Tag, "webhook/in/"+tc.kind)
			equal(t, "source", event.Source, bus.SourceWebhook)
			equal(t, "minion", event.Minion, "")
			kept := dataOf(t, event).Headers
			delete(kept, "Webhook-Timestamp")
			delete(kept, "X-Grafana-Alerting-Timestamp")
			equal(t, fmt.Sprint("headers kept of ", kept), len(kept), len(tc.plain)+1) // and Host

			repeat := r.accept(path, signed(key), tc.body)
			equal(t, "a repeat is the same event", repeat.ID == event.ID, tc.plain != nil)
			equal(t, "the id is derived", event.ID == bus.DeriveID("in", "d1"), tc.plain != nil)
		})
	}
}

// The examples of GitHub's documentation and of Standard Webhooks.
func TestPublishedSignatures(t *testing.T) {
	newRig(t, webhook.Endpoint{Scheme: "github", Secret: "It's a Secret to Everybody"}).accept("/hook/in",
		headers{"X-Hub-Signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}, "Hello, World!")

	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, webhook.Endpoint{Scheme: "standard", Secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"})
		const body, sent = `{"test": 2432232314}`, 1614265330
		h := headers{"webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek", "webhook-timestamp": fmt.Sprint(sent), "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="}
		for _, age := range []int64{-301, -300, 300, 301} {
			time.Sleep(time.Until(time.Unix(sent+age, 0)))
			if age == -301 || age == 301 {
				r.refuse(http.StatusUnauthorized, "within 5 minutes", "/hook/in", h, body)
			} else {
				r.accept("/hook/in", h, body)
			}
		}
	})
}

func TestHeadersDoNotChooseTheScheme(t *testing.T) {
	r := newRig(t, webhook.Endpoint{Scheme: "github", Secret: "k"})
	r.refuse(http.StatusUnauthorized, "X-Hub-Signature-256 is missing", "/hook/in",
		headers{"X-Hub-Signature": "sha1=" + hexMAC(sha1.New, "k", "{}"), "X-Gitlab-Token": "k", "Authorization": "Bearer k"}, "{}")
	r.refuse(http.StatusUnauthorized, "must be sha256=", "/hook/in", headers{"X-Hub-Signature-256": hexMAC(sha256.New, "k", "{}")}, "{}")
	newRig(t, open).refuse(http.StatusUnauthorized, "web page", "/hook/in", headers{"Sec-Fetch-Site": "cross-site"}, "{}")
}

func TestValidate(t *testing.T) {
	for want, e := range map[string]webhook.Endpoint{
		"needs a scheme":              {},
		`unknown scheme "githb"`:      {Scheme: "githb"},
		"needs a secret":              {Scheme: "github"},
		"checks no secret":            {Scheme: "none", Secret: "k"},
		"needs a user":                {Scheme: "basic", Secret: "k"},
		"only for the scheme basic":   {Scheme: "bearer", Secret: "k", User: "u"},
		"only for the scheme hmac":    {Scheme: "gitea", Secret: "k", Header: "X"},
		"only for the scheme grafana": {Scheme: "hmac", Secret: "k", TimestampHeader: "X"},
		"not the name of a header":    {Scheme: "grafana", Secret: "k", TimestampHeader: "a b"},
		"unknown algorithm":           {Scheme: "hmac", Secret: "k", Algorithm: "md5"},
		"unknown encoding":            {Scheme: "hmac", Secret: "k", Encoding: "raw"},
		"whsec_":                      {Scheme: "standard", Secret: "not base64"},
		"line break":                  {Scheme: "gitlab", Secret: "k\n"},
		"words between slashes":       {Scheme: "none", TagPrefix: "salt/*"},
		"Natron's own":                {Scheme: "none", TagPrefix: "natron"},
	} {
		_, newErr := webhook.New(map[string]webhook.Endpoint{"in": e}, nil, nil)
		for _, err := range []error{e.Validate("in"), newErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		}
	}
	equal(t, "a name with a slash is valid", open.Validate("a/b") == nil, false)
}

func TestTagPrefix(t *testing.T) {
	old := webhook.Endpoint{Scheme: "none", TagPrefix: "salt/netapi/hook/"}
	equal(t, "tag", newRig(t, old).accept("/hook/in/build", nil, "").Tag, "salt/netapi/hook/in/build")
	equal(t, "reserved", fmt.Sprint(webhook.ReservedTags(map[string]webhook.Endpoint{"a": open, "in": old})), "[salt/netapi/hook/in webhook/a]")
}
