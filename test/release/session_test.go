package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

// A session is one user at a running service, who writes down each answer.
type session struct {
	*natrontest.Natron
	t     *testing.T
	facts facts
}

// command runs natron with args and --json, and notes the answer under name.
func (s session) command(name string, args ...string) {
	s.t.Helper()
	about := "natron " + name + " --json "
	out, code := run(s.t, s.Natron, slices.Concat(strings.Fields(name), args, []string{"--json"})...)
	s.facts.add(about, "exits with %d", code)
	s.note(about, out)
}

// A request is an HTTP request to the service.
type request struct {
	// route is the method and the path, as in "GET /runs/{id}".
	route string
	id    string // takes the place of {id}
	body  string
	// These default to the admin listener, the admin token and JSON.
	origin, token, contentType string
	// variant tells the request from others to the same route.
	variant string
}

// call makes a request, notes the answer, and returns its body.
func (s session) call(r request) string {
	s.t.Helper()
	method, path, _ := strings.Cut(r.route, " ")
	url := cmp.Or(r.origin, s.Client().URL) + strings.ReplaceAll(path, "{id}", r.id)
	req, err := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(r.body))
	must(s.t, err)
	req.Header.Set("Authorization", "Bearer "+cmp.Or(r.token, s.Client().Token))
	req.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))

	resp, err := http.DefaultTransport.RoundTrip(req) // a client would follow redirects
	must(s.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(s.t, err)

	about := r.route + " "
	if r.variant != "" {
		about += "(" + r.variant + ") "
	}
	s.facts.add(about, "answers %d", resp.StatusCode)
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")) // an empty answer has none
	if resp.StatusCode/100 != 3 && mediaType != "" {
		s.facts.add(about, "is %s", mediaType)
	}
	if strings.Contains(mediaType, "json") {
		s.note(about, string(body))
	}
	return string(body)
}

func (s session) note(about, text string) {
	s.t.Helper()
	for _, v := range decodeLines(s.t, text) {
		s.facts.addShape(about, v)
	}
}

// changing notes the answers of change, each of which shows a run that may still
// be on the move. It leaves out the fields that depend on how far that has come.
func (s session) changing(change func(session)) {
	scratch := s
	scratch.facts = facts{}
	change(scratch)
	for fact := range scratch.facts {
		mentions := func(field string) bool { return strings.Contains(fact.about, field) }
		if !slices.ContainsFunc([]string{".steps[]", ".caused", ".started", ".ended"}, mentions) {
			s.facts[fact] = true
		}
	}
}

// idOf returns the id in a JSON object.
func (s session) idOf(text string) string {
	s.t.Helper()
	var object struct{ ID string }
	if err := json.Unmarshal([]byte(text), &object); err != nil || object.ID == "" {
		s.t.Fatalf("there is no id in %q", text)
	}
	return object.ID
}

// startRun sends an event, and returns the id of its run once that has the status.
func (s session) startRun(tag, status string) string {
	s.t.Helper()
	event := strings.TrimSpace(s.MustRun("send", tag))
	return s.idOf(s.awaitOutput(`"id"`, "runs", "--json", "--event", event, "--status", status))
}

// awaitOutput repeats a command until it prints text, and returns all that it printed.
func (s session) awaitOutput(text string, args ...string) string {
	s.t.Helper()
	var out string
	s.Eventually(func() error {
		out = s.MustRun(args...)
		if !strings.Contains(out, text) {
			return fmt.Errorf("natron %q does not print %s:\n%s", args, text, out)
		}
		return nil
	})
	return out
}
