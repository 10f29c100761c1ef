package durability

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/natron/natron/internal/testrig/certtest"
	"github.com/natron/natron/internal/testrig/natrontest"
)

// operator returns a server's config, and a credentials file for a user that has
// only the permissions which docs/clustering.md lists.
func operator(t *testing.T) (config, credsFile string) {
	identity := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		must(t, err)
		public, err := pair.PublicKey()
		must(t, err)
		return pair, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		must(t, err)
		return token
	}
	operatorKey, operatorID := identity(nkeys.PrefixByteOperator)
	accountKey, accountID := identity(nkeys.PrefixByteAccount)
	_, systemID := identity(nkeys.PrefixByteAccount)
	userKey, userID := identity(nkeys.PrefixByteUser)

	account, user := jwt.NewAccountClaims(accountID), jwt.NewUserClaims(userID)
	account.Limits.DiskStorage = jwt.NoLimit
	user.Pub.Allow.Add("natron.>", "$JS.API.STREAM.>", "$JS.API.DIRECT.GET.>", "_NATRON.>", "_INBOX.>")
	user.Sub.Allow.Add("natron.send", "natron.instances.>", "_NATRON.>")
	seed, err := userKey.Seed()
	must(t, err)
	creds, err := jwt.FormatUserConfig(sign(user, accountKey), seed)
	must(t, err)
	credsFile = filepath.Join(t.TempDir(), "natron.creds")
	must(t, os.WriteFile(credsFile, creds, 0o600))
	return fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%s: %q, %s: %q}\n",
		sign(jwt.NewOperatorClaims(operatorID), operatorKey), systemID,
		accountID, sign(account, operatorKey), systemID, sign(jwt.NewAccountClaims(systemID), operatorKey)), credsFile
}

func wantRefusal(t *testing.T, bus, want string) {
	t.Helper()
	if out, code := natrontest.New(t, "bus: {"+bus+"}").Run("serve"); code != 1 || !strings.Contains(strings.ToLower(out), want) || !strings.Contains(out, "natron.yaml:1:") {
		t.Errorf("with %s, serve exited with %d, and did not say %q: %s", bus, code, want, out)
	}
}

func wantWork(t *testing.T, bus string) *natrontest.Natron {
	t.Helper()
	r := newReceiver(t)
	n := alone(r, "bus: {retain: 1s, "+bus+"}")
	n.Start()
	n.MustRun("send", "work/a", `{"key": "a", "n": 0}`)
	n.Eventually(r.has(callsPerEvent))
	n.MustRun("backup", "natron.backup")
	if log := n.Log(); strings.Contains(log, "level=WARN") || strings.Contains(log, "level=ERROR") {
		t.Error("the service complained")
	}
	return n
}

func TestCredentialsAndTLS(t *testing.T) {
	cert, key := certtest.SelfSigned(t)
	config, creds := operator(t)
	config += fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true}", cert, key)
	url := "url: tls://" + natrontest.StartNATS(t, 1, config)[0].Address
	tls := fmt.Sprintf("tls: {ca: %s, cert: %[1]s, key: %s}", cert, key)
	wantRefusal(t, url+", creds: "+creds, "certificate")
	wantRefusal(t, url+", "+tls, "authorization")
	n := wantWork(t, url+", creds: "+creds+", "+tls)
	const want = "NATS JetStream: ok\nthe NATS account's limits: not tried, as this user may not publish to $JS.API.INFO"
	if out := n.MustRun("check", "--connect"); !strings.Contains(out, want) {
		t.Errorf("check said: %s", out)
	}
}

func TestTokenAndSmallPayloads(t *testing.T) {
	url := "url: nats://" + natrontest.StartNATS(t, 1, "authorization {token: open-sesame}")[0].Address
	wantRefusal(t, url+", token: shut-sesame", "authorization")
	n := wantWork(t, url+", token: open-sesame")
	file := n.Write("large.json", fmt.Sprintf(`{"tag": "large", "data": {"a": %q}}`, strings.Repeat("x", 2<<20)))
	if out, code := n.Run("send", "--file", file); code != 1 || !strings.Contains(out, "max_payload") {
		t.Errorf("sending 2 MiB exited with %d: %s", code, out)
	}
}

// Given a server that asks for no TLS, bus.tls must not be passed over in silence.
func TestTLSIsNotDropped(t *testing.T) {
	cert, _ := certtest.SelfSigned(t)
	wantRefusal(t, "url: nats://"+natrontest.StartNATS(t, 1, "")[0].Address+", tls: {ca: "+cert+"}", "secure connection not available")
}
