package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

const (
	oldSecret = "the-old-value-1234"
	newSecret = "the-new-value-5678"

	secretReloaded = "secret reloaded"
	secretFailed   = "reload failed; the last good secret stays in use"
)

// A vault is a service whose rule "call" sends the secret in secrets/api to a server.
type vault struct {
	*natrontest.Natron
	t    *testing.T
	sent chan string
}

func newVault(t *testing.T) *vault {
	v := &vault{
		Natron: natrontest.New(t, "secrets: {api: {file: secrets/api}}"),
		t:      t,
		sent:   make(chan string, 16),
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		v.sent <- r.Header.Get("X-Key")
	}))
	t.Cleanup(server.Close)
	v.Write("rules/a.yaml", fmt.Sprintf(`
rules:
  - name: call
    on: call/*
    steps:
      - if: tag == "call/later"
        approve: {}
      - http:
          url: %s
          headers:
            X-Key: ${{ secret("api") }}
`, server.URL))
	return v
}

func (v *vault) wantSent(want string) {
	v.t.Helper()
	v.MustRun("send", "call/now", "--wait")
	wantEqual(v.t, "the secret that was sent", <-v.sent, want)
}

// link makes or replaces a symlink in one step.
func (v *vault) link(name, target string) {
	path := filepath.Join(v.Dir, name)
	must(v.t, os.Symlink(target, path+".new"))
	must(v.t, os.Rename(path+".new", path))
}

func TestEveryWayOfChangingASecretIsSeen(t *testing.T) {
	t.Parallel()
	ways := map[string]func(v *vault, value string){
		"written in place": func(v *vault, value string) {
			v.Write("secrets/api", value)
		},
		"renamed into place": func(v *vault, value string) {
			path := v.Write("secrets/next", value)
			must(v.t, os.Rename(path, filepath.Join(v.Dir, "secrets/api")))
		},
		"swapped as Kubernetes does": func(v *vault, value string) {
			v.Write("secrets/.."+value+"/api", value)
			v.link("secrets/..data", ".."+value)
			if value == oldSecret {
				v.link("secrets/api", "..data/api")
			}
		},
		"in a folder that is a symlink": func(v *vault, value string) {
			v.Write(value+"/api", value)
			v.link("secrets", value)
		},
		"with no trace but a SIGHUP": func(v *vault, value string) {
			path := v.Write("secrets/api", value)
			must(v.t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
			if value == newSecret {
				v.Signal(syscall.SIGHUP)
			}
		},
	}
	for name, put := range ways {
		t.Run(name, func(t *testing.T) {
			v := newVault(t)
			put(v, oldSecret)
			v.Start()
			v.wantSent(oldSecret)

			put(v, newSecret)
			v.AwaitLog(secretReloaded, 1)
			v.wantSent(newSecret)
		})
	}
}

func TestOpenRunsGetTheNewSecretAndBothAreScrubbed(t *testing.T) {
	t.Parallel()
	v := newVault(t)
	v.Write("secrets/api", oldSecret)
	v.Start()
	v.MustRun("send", "call/later")
	open := v.AwaitRuns(reactor.Query{Status: "waiting"}, 1)[0]

	// After a restart, the run's rule is in no file, and comes from the journal.
	v.Stop()
	v.Write("rules/a.yaml", "rules: [{name: other, on: other, steps: [{sleep: 0s}]}]")
	v.Start()
	v.Write("rules/a.yaml", "rules: [broken")
	v.Write("secrets/api", newSecret)
	v.AwaitLog(secretReloaded, 1)

	v.MustRun("runs", "approve", open.ID)
	wantEqual(t, "the secret that was sent", <-v.sent, newSecret)

	v.MustRun("send", "leak", fmt.Sprintf(`{"a": %q, "b": %q}`, oldSecret, newSecret))
	wantEqual(t, "the stored event", string(v.Events("leak")[0].Data), `{"a":"********","b":"********"}`)
}

func TestABadSecretFileKeepsTheLastGoodValue(t *testing.T) {
	t.Parallel()
	v := newVault(t)
	path := v.Write("secrets/api", oldSecret)
	v.Start()

	wantFailure := func(count int, cause string) {
		t.Helper()
		v.AwaitLog(secretFailed, count)
		status, code := v.Run("status")
		wantEqual(t, "the exit code of status", code, 1)
		wantText(t, status, "the last reload failed", cause)
		v.wantSent(oldSecret)
	}
	v.Write("secrets/api", "\n")
	wantFailure(1, "secrets/api is empty")
	must(t, os.Remove(path))
	wantFailure(2, "no such file")

	v.Write("secrets/api", newSecret)
	v.AwaitLog(secretReloaded, 1)
	v.MustRun("status")
	v.wantSent(newSecret)
}

func TestANewAdminTokenEndsSessionsAndFeeds(t *testing.T) {
	t.Parallel()
	configs := map[string]string{
		"generated":  "",
		"configured": `admin: {listen: "127.0.0.1:0", token: {file: data/admin.token}}`,
	}
	for name, config := range configs {
		t.Run(name, func(t *testing.T) {
			n := natrontest.New(t, config)
			n.Write("data/admin.token", oldSecret)
			n.Start()
			old := n.Client()
			isSignedIn := signIn(t, old)
			wantEqual(t, "signed in at first", isSignedIn(), true)

			n.MustRun("send", "first")
			var feedErr error
			for _, feedErr = range old.Events(t.Context(), api.EventQuery{Tag: "first", Follow: true}) {
				if feedErr == nil {
					n.Write("data/admin.token", newSecret)
				}
			}
			wantText(t, fmt.Sprint(feedErr), "the admin token has been replaced")

			wantEqual(t, "signed in afterwards", isSignedIn(), false)
			if _, err := old.Status(t.Context()); err == nil {
				t.Error("the old token still opens the API")
			}
			n.MustRun("status")
		})
	}
}

// signIn opens a session of the console, and returns a check that it still holds.
func signIn(t *testing.T, client *api.Client) func() bool {
	jar, err := cookiejar.New(nil)
	must(t, err)
	browser := &http.Client{Jar: jar}
	resp, err := browser.PostForm(client.URL+"/login", url.Values{"token": {client.Token}})
	must(t, err)
	resp.Body.Close()

	return func() bool {
		resp, err := browser.Get(client.URL + "/runs")
		must(t, err)
		resp.Body.Close()
		return resp.Request.URL.Path == "/runs"
	}
}

func TestSlackGetsTheNewCredential(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"token", "webhook_url"} {
		t.Run(key, func(t *testing.T) {
			workspace := slacktest.New("ops")
			server := httptest.NewServer(workspace)
			t.Cleanup(server.Close)
			good := map[string]string{"token": slacktest.Token, "webhook_url": server.URL + slacktest.WebhookPath}[key]

			config := fmt.Sprintf("slack: {%s: {file: slack}, channel: ops, api_url: %q}", key, server.URL+slacktest.APIPath)
			n := natrontest.New(t, config)
			n.Write("rules/a.yaml", "rules: [{name: say, on: say, steps: [{slack: {text: hello}}]}]")
			n.Write("slack", good+"-revoked")
			n.Start()

			n.Write("slack", good)
			n.AwaitLog(secretReloaded, 1)
			if key == "webhook_url" {
				n.Write("slack", "not a URL")
				n.AwaitLog("slack.webhook_url is not an http or https URL", 1)
			}
			n.MustRun("send", "say")
			n.Eventually(func() error {
				if len(workspace.Messages()) == 0 {
					return errors.New("no message has reached Slack")
				}
				return nil
			})
		})
	}
}

func TestWebhooksAreCheckedWithTheNewSecret(t *testing.T) {
	t.Parallel()
	n := natrontest.New(t, `webhooks: {listen: "127.0.0.1:0", endpoints: {alerts: {scheme: bearer, secret: {file: hook}}}}`)
	n.Write("hook", oldSecret)
	n.Start()
	statusWith := func(token string) int {
		a, err := post(n.HookURL("alerts"), "{}", headers{"Authorization": "Bearer " + token})
		must(t, err)
		return a.Status
	}

	n.Write("hook", newSecret)
	n.AwaitLog(secretReloaded, 1)
	wantEqual(t, "the old secret's status", statusWith(oldSecret), http.StatusUnauthorized)
	wantEqual(t, "the new secret's status", statusWith(newSecret), http.StatusAccepted)

	n.Write("hook", "two lines\nfit no header")
	n.AwaitLog(secretFailed, 1)
	wantEqual(t, "the last good secret's status", statusWith(newSecret), http.StatusAccepted)
}

func TestANewBusTokenDisconnectsOldClients(t *testing.T) {
	t.Parallel()
	address := natrontest.FreeAddresses(t, 1)[0]
	n := natrontest.New(t, fmt.Sprintf("bus: {listen: %q, token: {file: bus}}", address))
	n.Write("bus", oldSecret)
	n.Start()
	old, err := nats.Connect(address, nats.Token(oldSecret), nats.NoReconnect())
	must(t, err)
	defer old.Close()

	n.Write("bus", newSecret)
	n.Eventually(func() error {
		if !old.IsClosed() {
			return errors.New("the client with the old token is still connected")
		}
		return nil
	})
	if conn, err := nats.Connect(address, nats.Token(oldSecret)); err == nil {
		conn.Close()
		t.Error("the old token still connects")
	}
	conn, err := nats.Connect(address, nats.Token(newSecret))
	must(t, err)
	defer conn.Close()
	_, err = conn.Request("natron.send", []byte(`{"tag": "hello"}`), natrontest.Patience)
	must(t, err)
	wantEqual(t, "stored events", len(n.Events("hello")), 1)
}

func TestAClusterIsJoinedAgainWithTheNewToken(t *testing.T) {
	t.Parallel()
	authorization := func(token string) string { return fmt.Sprintf("authorization {token: %q}", token) }
	server := natrontest.StartNATS(t, 1, authorization(oldSecret))[0]
	n := natrontest.New(t, fmt.Sprintf("bus: {url: %q, token: {file: bus}}", "nats://"+server.Address))
	n.Write("bus", oldSecret)
	n.Start()

	server.Kill()
	config, err := os.ReadFile(server.ConfigPath())
	must(t, err)
	must(t, os.WriteFile(server.ConfigPath(), []byte(strings.ReplaceAll(string(config), oldSecret, newSecret)), 0o600))
	server.Start()

	n.Write("bus", newSecret)
	n.AwaitLog("connected to NATS again", 1)
	n.Eventually(n.Ready)
}
