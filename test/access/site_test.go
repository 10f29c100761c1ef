package access

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

func TestMain(m *testing.M) { natrontest.Main(m) }

// Each user is named after their role, but for root, since "admin" is taken.
const team = `
admin:
  listen: 127.0.0.1:0
  users:
    viewer: {role: viewer, groups: [sre], token: the-token-that-is-for-viewer, slack: UVIEWER}
    operator: {role: operator, groups: [sre], token: {file: operator.token}, slack: UOPERATOR, email: op@example.com}
    root: {role: admin, token: the-token-that-is-for-root, slack: UROOT}
    lead: {role: operator, groups: [leads], token: the-token-that-is-for-lead}
`

func tokenOf(user string) string { return "the-token-that-is-for-" + user }

const rules = `
rules:
  - name: fails
    on: app/fail
    steps: [{exec: {command: ["false"]}}]
  - name: asks
    on: app/ask
    steps: [{id: ask, approve: {text: "Go?"}}]
  - name: shared
    on: app/shared
    run_by: [sre]
    window: {cron: "0 0 29 2 *", for: 1m}
    steps: [{exec: {command: ["false"]}}]
  - name: reserved
    on: app/reserved
    run_by: [leads]
    steps: [{exec: {command: ["false"]}}]
`

// A site is a running service.
type site struct {
	*natrontest.Natron
	t     *testing.T
	slack *workspace // nil unless it is in Slack
}

func newSite(t *testing.T, config string) *site {
	s := &site{Natron: natrontest.New(t, config), t: t}
	s.Write("operator.token", tokenOf("operator"))
	s.Write("rules/app.yaml", rules)
	return s
}

func startSite(t *testing.T, config string) *site {
	s := newSite(t, config)
	s.Start()
	return s
}

// runAs is Run with a user's token.
func (s *site) runAs(user string, args ...string) (output string, code int) {
	s.t.Helper()
	usual := s.Env
	defer func() { s.Env = usual }()
	s.Env = append([]string{"NATRON_TOKEN=" + tokenOf(user)}, usual...)
	return s.Run(args...)
}

// runOf sends an event, and returns the id of its run once that has a status.
func (s *site) runOf(tag, status string) string {
	s.t.Helper()
	ids, err := s.Client().Send(s.t.Context(), []api.Submission{{Tag: tag}})
	if err != nil {
		s.t.Fatal(err)
	}
	return s.AwaitRuns(reactor.Query{Event: ids[0], Status: status}, 1)[0].ID
}

// failedRunByHand has an admin start a rule, and returns the id of the run once it has failed.
func (s *site) failedRunByHand(rule string) string {
	s.t.Helper()
	started, err := s.Client().StartRule(s.t.Context(), rule, api.Start{})
	if err != nil {
		s.t.Fatal(err)
	}
	return s.AwaitRuns(reactor.Query{Event: started.Event, Status: "failed"}, 1)[0].ID
}

// A visitor is a script with a token, or a browser without scripts. It follows no redirect.
type visitor struct {
	site  *site
	token string
	http  *http.Client
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (s *site) visitor(token string) *visitor {
	jar, _ := cookiejar.New(nil)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &visitor{site: s, token: token, http: &http.Client{Jar: jar, CheckRedirect: stay}}
}

// signedIn returns a browser that has a session, and no token.
func (s *site) signedIn(token string) *visitor {
	s.t.Helper()
	v := s.visitor("")
	v.want(http.StatusSeeOther, "POST /login token="+url.QueryEscape(token))
	return v
}

// ask makes a request such as "POST /silences rule=a&for=1h", whose last part is the body.
func (v *visitor) ask(request string) answer {
	t := v.site.t
	t.Helper()
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, v.site.Client().URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if !json.Valid([]byte(body)) {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if v.token != "" {
		req.Header.Set("Authorization", "Bearer "+v.token)
	}
	resp, err := v.http.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{status: resp.StatusCode, header: resp.Header, body: string(text)}
}

// want is ask for an answer that must have a status, and hold some texts.
func (v *visitor) want(status int, request string, parts ...string) answer {
	t := v.site.t
	t.Helper()
	got := v.ask(request)
	if got.status != status {
		t.Fatalf("%s: got %d, want %d:\n%s", request, got.status, status, got.body)
	}
	mustHave(t, got.body, parts...)
	return got
}

func (a answer) asksToSignIn() bool {
	return a.status == http.StatusUnauthorized || strings.HasPrefix(a.header.Get("Location"), "/login?next=")
}

func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}
