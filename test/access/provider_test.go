package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

const clientSecret = "the-secret-of-the-client"

type claims = map[string]any

// A provider issues whatever token a test asks for, as no real one would.
type provider struct {
	*httptest.Server
	key    *ecdsa.PrivateKey
	isDown atomic.Bool
	grants sync.Map // by code
}

type grant struct{ challenge, idToken string }

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func startProvider(t *testing.T) *provider {
	p := &provider{key: newKey(t)}
	discovery := &oidctest.Server{
		PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: "key", Algorithm: oidc.ES256}},
		Algorithms: []string{oidc.ES256},
	}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case p.isDown.Load():
			http.Error(w, "down", http.StatusBadGateway)
		case r.URL.Path == "/token":
			p.redeem(w, r)
		default:
			discovery.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(p.Close)
	discovery.SetIssuer(p.URL)
	return p
}

func (p *provider) redeem(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	stored, _ := p.grants.LoadAndDelete(r.FormValue("code"))
	granted, isGood := stored.(grant)
	_, secret, _ := r.BasicAuth()
	if !isGood || secret != clientSecret || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != granted.challenge {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error": "invalid_grant", "error_description": "for the client with %s"}`, clientSecret)
		return
	}
	fmt.Fprintf(w, `{"access_token": "a", "token_type": "Bearer", "id_token": %q}`, granted.idToken)
}

func (p *provider) config() string {
	const format = "  oidc: {issuer: %q, client_id: natron, client_secret: %s, groups_claim: teams, roles: {sre: operator}}\n"
	return team + fmt.Sprintf(format, p.URL, clientSecret)
}

// authorize begins a sign-in, and returns the query that the provider would send the browser back with.
func (p *provider) authorize(browser *visitor, key *ecdsa.PrivateKey, changes claims) url.Values {
	sentTo, _ := url.Parse(browser.want(http.StatusSeeOther, "GET /login/oidc?next=/rules").header.Get("Location"))
	asked := sentTo.Query()
	said := claims{
		"iss": p.URL, "aud": "natron", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce"),
		"email": "sam@example.com", "email_verified": true, "teams": []string{"sre"},
	}
	maps.Copy(said, changes)
	text, _ := json.Marshal(said)
	code := rand.Text()
	p.grants.Store(code, grant{challenge: asked.Get("code_challenge"), idToken: oidctest.SignIDToken(key, "key", oidc.ES256, string(text))})
	return url.Values{"code": {code}, "state": {asked.Get("state")}}
}

func callback(answer url.Values) string { return "GET /login/callback?" + answer.Encode() }

func TestSigningInAtAProvider(t *testing.T) {
	p := startProvider(t)
	p.isDown.Store(true)
	s := startSite(t, p.config())
	wantRefused := func(browser *visitor, status int, request, why string) {
		t.Helper()
		got := browser.want(status, request, why)
		if !browser.ask("GET /runs").asksToSignIn() || strings.Contains(got.body, clientSecret) {
			t.Errorf("%s: the browser has got a session, or the client's secret", why)
		}
	}

	t.Log("a provider that is down stops no run, and the admin token gets in")
	wantRefused(s.visitor(""), http.StatusServiceUnavailable, "GET /login/oidc", "the provider gives no good answer")
	s.runOf("app/ask", "waiting")
	s.signedIn(s.Client().Token).want(http.StatusOK, "GET /runs")
	if output, code := s.Run("check", "--connect"); code != 1 || !strings.Contains(output, "the OIDC provider") {
		t.Errorf("check --connect exits with %d:\n%s", code, output)
	}
	p.isDown.Store(false)

	t.Log("good tokens")
	for name, changes := range map[string]claims{
		"sam@example.com": {"name": "root", "preferred_username": "root", "sub": "root"},
		"kim@example.com": {"email": "Kim@example.com", "email_verified": "true", "teams": "sre"},
		"operator":        {"email": "op@example.com", "teams": nil},
	} {
		browser := s.visitor("")
		got := browser.want(http.StatusSeeOther, callback(p.authorize(browser, p.key, changes)))
		mustHave(t, got.header.Get("Location"), "/rules")
		browser.want(http.StatusSeeOther, "POST /silences rule=a&for=1h")
		browser.want(http.StatusForbidden, "POST /rules/reserved/run")
		mustHave(t, s.MustRun("silence", "list", "--json"), fmt.Sprintf(`"by":%q`, name))
	}

	t.Log("bad tokens")
	for _, test := range []struct {
		changes claims
		why     string
	}{
		{claims{"aud": "another"}, "expected audience"},
		{claims{"aud": []string{"natron", "another"}, "azp": "another"}, "issued to another client"},
		{claims{"iss": "https://id.example.com"}, "different provider"},
		{claims{"nonce": "another"}, "nonce is not"},
		{claims{"nonce": nil}, "nonce is not"},
		{claims{"exp": time.Now().Add(-time.Minute).Unix()}, "token is expired"},
		{claims{"email_verified": false}, "has not verified"},
		{claims{"email_verified": "false", "email": "op@example.com"}, "has not verified"},
		{claims{"email_verified": nil}, "has not verified"},
		{claims{"email": nil}, "no e-mail address"},
	} {
		browser := s.visitor("")
		wantRefused(browser, http.StatusUnauthorized, callback(p.authorize(browser, p.key, test.changes)), test.why)
	}
	browser := s.visitor("")
	wantRefused(browser, http.StatusUnauthorized, callback(p.authorize(browser, newKey(t), nil)), "signature")
	wantRefused(browser, http.StatusForbidden, callback(p.authorize(browser, p.key, claims{"teams": "sales"})), "has no role")

	t.Log("answers that are not for this browser's sign-in")
	answer := p.authorize(browser, p.key, nil)
	answer.Set("state", "another")
	wantRefused(browser, http.StatusUnauthorized, callback(answer), "the state is not")
	anothers := p.authorize(s.visitor(""), p.key, nil)
	wantRefused(browser, http.StatusUnauthorized, callback(anothers), "has begun no sign-in")
	answer = p.authorize(browser, p.key, nil)
	answer.Set("code", anothers.Get("code"))
	wantRefused(browser, http.StatusUnauthorized, callback(answer), "does not take the code")
	answer = p.authorize(browser, p.key, nil)
	answer.Set("error", "access_denied")
	wantRefused(browser, http.StatusUnauthorized, callback(answer), "access_denied")

	s.wantAudited("sam@example.com console sign-in 127.0.0.1 true", "console sign-in 127.0.0.1 false the provider has not verified")
}

func TestAnotherProcessCanFinishASignIn(t *testing.T) {
	p := startProvider(t)
	s := startSite(t, strings.Replace(p.config(), "127.0.0.1:0", freeAddress(t), 1))
	browser := s.visitor("")
	answer := p.authorize(browser, p.key, nil)
	s.Kill()
	s.Start()
	browser.want(http.StatusSeeOther, callback(answer))
	browser.want(http.StatusOK, "GET /runs", "sam@example.com")
}
