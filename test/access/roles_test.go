package access

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/chat"
	"github.com/natron/natron/internal/ui/console"
	"github.com/natron/natron/reactor"
)

// A person is someone who tries each request.
type person struct {
	name  string
	level level
	token string // empty for nobody
	slack string // empty for the admin token, which has no way into Slack
}

func (s *site) everyone() []person {
	return []person{
		{"nobody", nobody, "", "USTRANGER"},
		{"viewer", viewer, tokenOf("viewer"), "UVIEWER"},
		{"operator", operator, tokenOf("operator"), "UOPERATOR"},
		{"root", admin, tokenOf("root"), "UROOT"},
		{"the admin token", admin, s.Client().Token, ""},
	}
}

// A door is a way to the service, with a rule for all that can be asked there.
type door struct {
	name  string
	rules []rule
	// unruled returns what the door takes and no rule covers. It goes by the door's own tables.
	unruled func([]rule) []string
	// try makes a request. It returns a mistake unless that is carried out, or is
	// refused, as the rule says.
	try func(s *site, who person, r rule, request string) error
}

// doors is where a new door is added.
var doors = []door{
	{name: "api", rules: apiRules, unruled: routesOutside(api.Routes()), try: tryAPI},
	{name: "console", rules: consoleRules, unruled: routesOutside(console.Routes()), try: tryConsole},
	{name: "slack", rules: slackRules, unruled: actionsOutside(chat.Actions()), try: trySlack},
}

func TestEveryRouteAsEveryRole(t *testing.T) {
	s := startSiteInSlack(t, team)
	for _, d := range doors {
		if unruled := d.unruled(d.rules); len(unruled) > 0 {
			t.Errorf("%s: there is no rule on who may use %q: add one to rules_test.go", d.name, unruled)
		}
		for _, r := range d.rules {
			s.tryAsEveryone(d, r)
		}
	}
}

// tryAsEveryone goes up the roles. The first who may is given the same run or
// silence as those who were refused, so that fails if a refusal has changed it.
func (s *site) tryAsEveryone(d door, r rule) {
	request := s.filledIn(r.request)
	for _, who := range s.everyone() {
		if err := d.try(s, who, r, request); err != nil {
			s.t.Errorf("%s: %s, as %s: %v", d.name, r.request, who.name, err)
		}
		if who.level >= r.needs && !strings.HasPrefix(request, "GET") {
			request = s.filledIn(r.request)
		}
	}
}

func (s *site) filledIn(request string) string {
	for placeholder, create := range map[string]func() string{
		"FAILED":     func() string { return s.runOf("app/fail", "failed") },
		"ASKING":     func() string { return s.runOf("app/ask", "waiting") },
		"RESERVED":   func() string { return s.failedRunByHand("reserved") },
		"SILENCE":    s.newSilence,
		"QUESTION":   func() string { return s.postButtons("slack/ask", "") },
		"OFFER":      func() string { return s.postButtons("slack/offer", s.runOf("app/fail", "failed")) },
		"OFF_LIMITS": func() string { return s.postButtons("slack/offer", s.failedRunByHand("reserved")) },
		"MINION":     s.newMinion,
	} {
		if strings.Contains(request, placeholder) {
			request = strings.ReplaceAll(request, placeholder, create())
		}
	}
	return request
}

func (s *site) newSilence() string {
	silence, err := s.Client().AddSilence(s.t.Context(), reactor.Silence{Rule: "other", Until: time.Now().Add(time.Hour)})
	if err != nil {
		s.t.Fatal(err)
	}
	return silence.ID
}

func (s *site) newMinion() string {
	s.MustRun("send", "salt/key", `{"id": "web1", "act": "accept"}`)
	return "web1"
}

func tryAPI(s *site, who person, r rule, request string) error {
	return judge(s.visitor(who.token).ask(request), who, r)
}

func tryConsole(s *site, who person, r rule, request string) error {
	if who.level == nobody {
		return judge(s.visitor("").ask(request), who, r)
	}
	return judge(s.signedIn(who.token).ask(request), who, r)
}

func judge(got answer, who person, r rule) error {
	var isRight bool
	switch {
	case who.level >= r.needs && slices.Contains(notFound, r.request):
		isRight = got.status == http.StatusNotFound
	case who.level >= r.needs:
		isRight = got.status < http.StatusBadRequest && !got.asksToSignIn()
	case who.level == nobody:
		isRight = got.asksToSignIn()
	default:
		isRight = got.status == http.StatusForbidden && namesARoleAbove(got.body, who.level)
	}
	if !isRight {
		return fmt.Errorf("it needs %s, and got %d: %.2000s", r.needs, got.status, got.body)
	}
	return nil
}

// namesARoleAbove allows for a request that needs two permissions, and is refused for the lesser.
func namesARoleAbove(text string, has level) bool {
	for needed := has + 1; needed <= admin; needed++ {
		if strings.Contains(text, "takes the role "+needed.String()) {
			return true
		}
	}
	return false
}

// routesOutside returns a door's unruled. Each action on a run counts as a route.
func routesOutside(patterns []string) func([]rule) []string {
	var routes []string
	for _, pattern := range patterns {
		if !strings.Contains(pattern, "/runs/{id}/{action}") {
			routes = append(routes, pattern)
			continue
		}
		for _, action := range control.ActionNames() {
			routes = append(routes, strings.Replace(pattern, "{action}", action, 1))
		}
	}
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route, http.NotFoundHandler())
	}
	return func(rules []rule) []string {
		unruled := slices.Clone(routes)
		for _, r := range rules {
			words := strings.Fields(r.request)
			_, covered := mux.Handler(httptest.NewRequest(words[0], words[1], nil)) //nolint:noctx // it is never sent
			unruled = slices.DeleteFunc(unruled, func(route string) bool { return route == covered })
		}
		return unruled
	}
}

func TestARouteWithoutARuleShows(t *testing.T) {
	unruled := routesOutside(append(api.Routes(), "POST /api/v1/new"))(apiRules)
	if !slices.Contains(unruled, "POST /api/v1/new") {
		t.Errorf("the routes without a rule are %q", unruled)
	}
}
