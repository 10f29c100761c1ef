package webhook_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/webhook"
)

func TestGiteaSignsThePayloadOfAForm(t *testing.T) {
	r := newRig(t, webhook.Endpoint{Scheme: "gitea", Secret: "k"})
	const payload = "{\n  \"ref\": \"a+b&c 100% é\"\n}"
	form := url.Values{"payload": {payload}}.Encode()
	h := typed(formType)
	h["X-Gitea-Signature"] = hexMAC(sha256.New, "k", payload)
	equal(t, "post", string(dataOf(t, r.accept("/hook/in", h, form)).Post), `{"ref":"a+b&c 100% é"}`)

	for _, altered := range []string{form + "&payload=%7B%7D", form + "&more=1", "more=1&" + form, form + "+"} {
		r.refuse(http.StatusUnauthorized, "does not match", "/hook/in", h, altered)
	}
	h["Content-Type"] = "text/plain"
	r.refuse(http.StatusUnauthorized, "does not match", "/hook/in", h, form)
}

func TestGitLabSignatureNeedsTheSigningToken(t *testing.T) {
	h := signStandard("k", "{}", time.Now())
	h["webhook-id"] = "d1"
	newRig(t, webhook.Endpoint{Scheme: "gitlab", Secret: b64([]byte("k"))}).refuse(http.StatusUnauthorized, "signing token", "/hook/in", h, "{}")

	old := signStandard("k", "{}", time.Now().Add(-time.Hour))
	old["webhook-id"] = "d1"
	newRig(t, webhook.Endpoint{Scheme: "gitlab", Secret: "whsec_" + b64([]byte("k"))}).refuse(http.StatusUnauthorized, "within 5 minutes", "/hook/in", old, "{}")
}

func signGrafana(key, body string, at time.Time) headers {
	stamp := fmt.Sprint(at.Unix())
	return headers{"X-Grafana-Alerting-Timestamp": stamp, "X-Grafana-Alerting-Signature": hexMAC(sha256.New, key, stamp+":"+body)}
}

func TestGrafanaSignsTheTime(t *testing.T) {
	r := newRig(t, webhook.Endpoint{Scheme: "grafana", Secret: "k"})
	old := signGrafana("k", "{}", time.Now().Add(-time.Hour))
	r.refuse(http.StatusUnauthorized, "within 5 minutes", "/hook/in", old, "{}")

	stamp := old["X-Grafana-Alerting-Timestamp"]
	old["X-Grafana-Alerting-Timestamp"] = fmt.Sprint(time.Now().Unix())
	r.refuse(http.StatusUnauthorized, "does not match", "/hook/in", old, "{}")
	delete(old, "X-Grafana-Alerting-Timestamp")
	r.refuse(http.StatusUnauthorized, "timestamp header", "/hook/in", old, stamp+":{}")

	r = newRig(t, webhook.Endpoint{Scheme: "grafana", Secret: "k", Header: "X-Proof", TimestampHeader: "X-Sent"})
	signed := signGrafana("k", "{}", time.Now())
	renamed := headers{"X-Proof": signed["X-Grafana-Alerting-Signature"], "X-Sent": signed["X-Grafana-Alerting-Timestamp"]}
	event := r.accept("/hook/in/custom", renamed, "{}")
	equal(t, "tag without a status", event.Tag, "webhook/in/custom")
	equal(t, "signature kept", dataOf(t, event).Headers["X-Proof"], "")
}

// GitHub lists up to 2,048 commits in a push, each with the files that it touched.
func TestLargestPushIsTrimmedVisibly(t *testing.T) {
	files := strings.Repeat(`"vendor/github.com/example/library/internal/generated/types.go",`, 188) + `"go.mod"`
	commits := strings.Repeat(`{"id":"0d1a26e6","added":[`+files+`]},`, 2047) + `{"id":"last"}`
	body := `{"ref":"refs/heads/main","commits":[` + commits + `],"repository":{"name":"states"}}`
	equal(t, "size in MB", (len(body)+500_000)/1_000_000, 25)

	r := newRig(t, webhook.Endpoint{Scheme: "github", Secret: "k"})
	event := r.accept("/hook/in", headers{"X-Hub-Signature-256": "sha256=" + hexMAC(sha256.New, "k", body)}, body)
	data := dataOf(t, event)
	var post struct {
		Ref        string
		Repository struct{ Name string }
	}
	if err := json.Unmarshal(data.Post, &post); err != nil {
		t.Fatal(err)
	}
	equal(t, "what rules go by", post.Ref+" "+post.Repository.Name, "refs/heads/main states")
	equal(t, "fits", len(event.Data) <= bus.MaxEventSize, true)
	equal(t, "post says so", strings.Contains(string(data.Post), " items trimmed]"), true)
	equal(t, "body says so", strings.HasSuffix(data.Body, " bytes trimmed]"), true)
	equal(t, "the log says so", strings.Contains(r.log.String(), "trimmed"), true)
}
