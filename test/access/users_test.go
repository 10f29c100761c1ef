package access

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/natron/natron/internal/ui/api"
)

func (s *site) wantAs(user string, wantCode int, command string, parts ...string) {
	s.t.Helper()
	output, code := s.runAs(user, strings.Fields(command)...)
	if code != wantCode {
		s.t.Fatalf("as %s, natron %s exited with %d:\n%s", user, command, code, output)
	}
	mustHave(s.t, output, parts...)
}

func TestCommandsKnowWhoAsks(t *testing.T) {
	s := startSite(t, team)
	s.Env = []string{"SUDO_USER=lead"}
	s.wantAs("operator", 0, "whoami", "name:   operator\nrole:   operator\ngroups: sre\n")
	mustHave(t, s.MustRun("whoami"), "lead (unverified", "role:   admin")

	s.wantAs("operator", 1, "silence add --rule a --for 1h --by lead", "only the admin token")
	s.wantAs("operator", 0, "silence add --rule a --for 1h")
	mustHave(t, s.MustRun("silence", "list", "--json"), `"by":"operator"`)

	s.wantAs("operator", 1, "run reserved", "takes the role admin", "its run_by names leads")
	s.wantAudited("its run_by names leads")
	s.wantAs("operator", 1, "run sharde", `did you mean "shared"`)
	s.wantAs("lead", 0, "run reserved")
	s.wantAs("lead", 0, "runs retry "+s.failedRunByHand("reserved"))
	s.wantAs("operator", 0, "runs retry "+s.runOf("app/reserved", "failed"))

	s.wantAs("viewer", 1, "backup copy.gz", "takes the role admin")
	if _, err := os.Stat(filepath.Join(s.Dir, "copy.gz")); err == nil {
		t.Error("a backup that was refused has left a file")
	}
	s.wantAs("root", 0, "backup copy.gz")
	s.visitor(tokenOf("root")).want(http.StatusOK, "GET /api/v1/events?unmasked=true&tag=app/*")
	s.visitor(tokenOf("viewer")).want(http.StatusForbidden, "GET /api/v1/events?unmasked=true&follow=true")

	s.wantAudited(
		"operator api start-any reserved false",
		"viewer api backup  false",
		"root api backup  true",
		"root api read-unmasked app/* true",
		"viewer api read-unmasked * false",
	)
}

// follow opens a feed of events, and returns where the error that ends it will come.
func (s *site) follow(token string) <-chan error {
	client := s.Client()
	client.Token = token
	s.MustRun("send", "app/first")
	opened := make(chan struct{})
	ended := make(chan error, 1)
	go func() {
		open := sync.OnceFunc(func() { close(opened) })
		defer open()
		for _, err := range client.Events(s.t.Context(), api.EventQuery{Follow: true}) {
			open()
			if err != nil {
				ended <- err
			}
		}
	}()
	<-opened
	return ended
}

func TestUsersFollowTheirFiles(t *testing.T) {
	s := startSite(t, team)
	leadsFeed := s.follow(tokenOf("lead"))
	leadsBrowser := s.signedIn(tokenOf("lead"))
	rootsBrowser := s.signedIn(tokenOf("root"))
	operatorsBrowser := s.signedIn(tokenOf("operator"))

	t.Log("one user is removed and another lowered, while a rule is broken")
	s.Write("rules/broken.yaml", "rules: [{name: broken}]")
	edited := strings.NewReplacer("lead: {", "#", "role: admin", "role: viewer").Replace(team)
	s.Write("natron.yaml", edited)
	s.AwaitLog("users reloaded", 1)
	mustHave(t, fmt.Sprint(<-leadsFeed), "your access has ended: the user lead has been changed or removed")
	s.wantAs("lead", 1, "whoami", "token is wrong")
	if !leadsBrowser.ask("GET /runs").asksToSignIn() {
		t.Error("a session has outlived its user")
	}
	rootsBrowser.want(http.StatusForbidden, "POST /silences rule=a&for=1h")
	operatorsBrowser.want(http.StatusOK, "GET /runs")

	t.Log("a token is replaced, and the new one is kept out of events")
	s.Write("operator.token", tokenOf("the-new-operator"))
	s.AwaitLog("users reloaded", 2)
	s.wantAs("operator", 1, "whoami")
	s.wantAs("the-new-operator", 0, "whoami", "operator")
	if !operatorsBrowser.ask("GET /runs").asksToSignIn() {
		t.Error("a session has outlived its token")
	}
	s.MustRun("send", "app/leak", fmt.Sprintf(`{"text": %q}`, tokenOf("the-new-operator")))
	s.visitor(s.Client().Token).want(http.StatusOK, "GET /api/v1/events?unmasked=true&tag=app/leak", `"text":"********"`)

	t.Log("a token whose file is gone is nobody's, and a config with a mistake changes nothing")
	if err := os.Remove(filepath.Join(s.Dir, "operator.token")); err != nil {
		t.Fatal(err)
	}
	s.Write("natron.yaml", strings.Replace(edited, "role: viewer", "role: king", 1))
	s.Signal(syscall.SIGHUP)
	s.AwaitLog("users reloaded", 3)
	s.wantAs("the-new-operator", 1, "whoami")
	s.visitor(s.Client().Token).want(http.StatusOK, "GET /api/v1/status", "operator.token")
	s.wantAs("viewer", 0, "whoami")

	s.AwaitLog("the last good rules stay in use", 1)

	s.wantAudited(
		"natron natron reload admin.users true changed root from admin to viewer, removed lead",
		"natron natron reload admin.users false",
		"natron natron reload rules false",
	)
}

func TestSigningOutOutlastsARestart(t *testing.T) {
	s := startSite(t, strings.Replace(team, "127.0.0.1:0", freeAddress(t), 1))
	staying := s.signedIn(tokenOf("viewer"))
	leaving := s.signedIn(tokenOf("viewer"))
	copied := leaving.twin()
	copied.want(http.StatusOK, "GET /runs")
	leaving.want(http.StatusSeeOther, "POST /logout")
	if !copied.ask("GET /runs").asksToSignIn() {
		t.Error("a copy of the cookie is still good")
	}

	s.Kill()
	s.Start()
	staying.want(http.StatusOK, "GET /runs")
	if !copied.ask("GET /runs").asksToSignIn() {
		t.Error("a copy of the cookie is good again")
	}

	t.Log("wrong tokens are limited, and lock out no strong one")
	for i := range 10 {
		s.visitor("").want(http.StatusUnauthorized, fmt.Sprint("POST /login token=wrong", i))
	}
	s.Eventually(func() error { // a period may have ended meanwhile
		if got := s.visitor(rand.Text()).ask("GET /api/v1/status"); got.status != http.StatusTooManyRequests {
			return fmt.Errorf("got %d", got.status)
		}
		return nil
	})
	s.signedIn(s.Client().Token).want(http.StatusOK, "GET /runs")

	s.wantAudited("viewer console sign-in 127.0.0.1 true", "viewer console sign-out  true", " console sign-in 127.0.0.1 false")
}

// twin returns another browser with the same cookies.
func (v *visitor) twin() *visitor {
	address, _ := url.Parse(v.site.Client().URL)
	twin := v.site.visitor("")
	twin.http.Jar.SetCookies(address, v.http.Jar.Cookies(address))
	return twin
}

// freeAddress is for a service that must keep its port, and so its cookies' name, over a restart.
func freeAddress(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestCheckWarnsOfNamesThatNobodyHas(t *testing.T) {
	s := newSite(t, strings.Replace(team, tokenOf("lead"), "short", 1))
	s.Write("rules/more.yaml", "rules: [{name: more, on: a/b, run_by: [laeds, viewer, root, sre], steps: [{sleep: 1s}]}]")
	output := s.MustRun("check")
	mustHave(t, output, `run_by names "laeds"`, `did you mean "leads"?`, "viewer, who is a viewer", "admin.users.lead.token has fewer than 20")
	if got := strings.Count(output, "warning:"); got != 3 {
		t.Errorf("got %d warnings:\n%s", got, output)
	}
}

func TestWithoutUsersAllIsAsBefore(t *testing.T) {
	s := newSite(t, "admin: {listen: '127.0.0.1:0', token: {file: data/admin.token}}")
	s.Write("data/admin.token", "sesame")
	if output := s.MustRun("check"); strings.Contains(output, "warning:") {
		t.Errorf("check has new things to say:\n%s", output)
	}
	s.Start()
	holder := person{name: "the admin token", level: admin, token: "sesame"}
	for _, r := range apiRules {
		if err := tryAPI(s, holder, r, s.filledIn(r.request)); err != nil {
			t.Errorf("%s: %v", r.request, err)
		}
	}

	s.Env = []string{"SUDO_USER=Zoë O'Neil"}
	s.MustRun("silence", "add", "--rule", "a", "--for", "1h")
	s.MustRun("silence", "add", "--rule", "b", "--for", "1h", "--by", "ada")
	browser := s.visitor("")
	browser.want(http.StatusOK, "GET /login", "Admin token", "Your name")
	browser.want(http.StatusSeeOther, "POST /login token=sesame&name=Bob")
	browser.want(http.StatusSeeOther, "POST /silences rule=c&for=1h")
	mustHave(t, s.MustRun("silence", "list", "--json"), `"by":"Zoë O'Neil"`, `"by":"ada"`, `"by":"Bob"`, `"by":"admin"`)
}
