package console

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/reactor"
)

func providerFolder(t *testing.T) string {
	folder := os.Getenv("NATRON_TEST_OIDC_PROVIDER")
	if folder == "" {
		const how = "needs an OIDC provider: export NATRON_TEST_OIDC_PROVIDER=$(.ci/install-oidc-provider)"
		if os.Getenv("NATRON_TEST_REQUIRE") == "1" {
			t.Fatal(how)
		}
		t.Skip(how)
	}
	return folder
}

// startProvider runs testdata/provider.mjs until stop is called, or the test ends.
func startProvider(t *testing.T, folder, redirectURI string) (issuer string, stop func()) {
	t.Helper()
	node := exec.CommandContext(t.Context(), "node", "testdata/provider.mjs", folder, redirectURI)
	node.Stderr = t.Output()
	input := must(node.StdinPipe())
	output := bufio.NewScanner(must(node.StdoutPipe()))
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	stop = func() {
		input.Close()
		_ = node.Wait() // it may have been stopped already
	}
	t.Cleanup(stop)
	for output.Scan() {
		if issuer, isReady := strings.CutPrefix(output.Text(), "issuer "); isReady {
			return issuer, stop
		}
	}
	t.Fatal("the provider did not start")
	return "", nil
}

const configWithProvider = `
admin:
  listen: 127.0.0.1:0
  users:
    ada: {role: admin, email: ada@example.com}
  oidc:
    issuer: %s
    client_id: natron
    client_secret: the-secret-of-the-client
    scopes: [groups]
    roles: {sre: operator}
`

func TestSigningInAtARealProvider(t *testing.T) {
	folder := providerFolder(t)
	n := natrontest.New(t, "")
	n.Write("rules/app.yaml", testRules)
	n.Start()
	issuer, stopProvider := startProvider(t, folder, n.Client().URL+callbackPath)
	n.Write("natron.yaml", fmt.Sprintf(configWithProvider, issuer))
	n.AwaitLog("users reloaded", 1)

	b := newBrowser(t, n)
	signInAs := func(login string) {
		t.Helper()
		b.follow("#provider")
		b.see("h1", "Sign-in")
		b.fill("[name=login]", login)
		b.fill("[name=password]", "any")
		b.follow("[type=submit]")
		b.see("h1", "Authorize")
		b.follow("[type=submit]")
	}
	signOut := func() {
		t.Helper()
		b.follow("[action='/logout'] button")
		b.see("#login", "Sign in at")
	}

	t.Log("a link leads through the provider and back; sam is known by address, whatever name he has chosen there")
	n.MustRun("send", "app/deploy", `{"env": "prod", "version": "1.4"}`)
	run := n.AwaitRuns(reactor.Query{Rule: "deploy", Status: "waiting"}, 1)[0]
	b.open("/runs/" + run.ID)
	b.look("login-provider")
	signInAs("sam")
	b.see("header", "sam@example.com", "operator")
	b.look("signed-in")
	b.follow("[formaction*='/approve']")
	approved := n.AwaitRuns(reactor.Query{Rule: "deploy", Status: "succeeded"}, 1)[0]
	mustHave(t, string(approved.Steps[0].Result), `"by":"sam@example.com"`)
	signOut()

	t.Log("ada's address makes her the user, but only if it is verified")
	signInAs("eve")
	b.see("#login", "has not verified")
	b.shoot("login-refused")
	signInAs("ada")
	b.see("header", "ada", "admin")

	t.Log("without the provider her session goes on, rules run, and the admin token gets in")
	stopProvider()
	b.open("/rules")
	signOut()
	n.MustRun("send", "app/quick", "--wait")
	b.fill("[name=token]", n.Client().Token)
	b.follow("#login button")
	b.see("header", "admin", "unverified")
	b.look("signed-in-unverified")
}
