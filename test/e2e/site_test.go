// Package e2e tests the natron binary beside real Salt masters, with the examples' own rules.
package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/reactor"
)

func TestMain(m *testing.M) { natrontest.Main(m) }

// secret is every endpoint's and the bus's.
const secret = "s3cr3t-of-the-test"

// A site is a project folder whose Slack is the stand-in, and which listens on free ports.
type site struct {
	*natrontest.Natron
	t     *testing.T
	slack *slacktest.Server
}

// newSite makes a site with no master from the text of a natron.yaml.
func newSite(t *testing.T, config string) *site {
	t.Helper()
	s := &site{Natron: natrontest.New(t, config), t: t, slack: slacktest.New("#ops", "#web")}
	server := httptest.NewServer(s.slack)
	t.Cleanup(func() {
		s.Kill()
		server.Close()
	})
	s.Env = []string{"SLACK_BOT_TOKEN=" + slacktest.Token, "SLACK_APP_TOKEN=" + slacktest.AppToken}
	for _, name := range []string{"GITHUB_WEBHOOK_SECRET", "NETBOX_WEBHOOK_SECRET", "ALERTS_TOKEN", "NATRON_BUS_TOKEN"} {
		s.Env = append(s.Env, name+"="+secret)
	}
	s.set("slack", "token", map[string]string{"env": "SLACK_BOT_TOKEN"})
	s.set("slack", "channel", "#ops")
	s.set("slack", "api_url", server.URL+slacktest.APIPath)
	s.set("admin", "listen", "127.0.0.1:0")
	s.set("salt", "config", nil)
	if strings.Contains(config, "webhooks:") {
		s.set("webhooks", "listen", "127.0.0.1:0")
	}
	return s
}

// example makes a site from a copy of an example's folder.
func example(t *testing.T, name string) *site {
	t.Helper()
	return copyOf(t, filepath.Join("../../examples", name))
}

func copyOf(t *testing.T, dir string) *site {
	t.Helper()
	s := newSite(t, read(t, dir, "natron.yaml"))
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == "data" { // left by someone who ran the example in place
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() && path != "natron.yaml" {
			s.Write(path, read(t, dir, path))
		}
		return err
	}))
	return s
}

// set changes one key of the config. nil removes it.
func (s *site) set(section, key string, value any) {
	s.t.Helper()
	var config map[string]map[string]any
	must(s.t, yaml.Unmarshal([]byte(read(s.t, s.Dir, "natron.yaml")), &config))
	if config[section] == nil {
		config[section] = map[string]any{}
	}
	if config[section][key] = value; value == nil {
		delete(config[section], key)
	}
	text, err := yaml.Marshal(config)
	must(s.t, err)
	s.Write("natron.yaml", string(text))
}

func (s *site) attach(master *salttest.Master) { s.set("salt", "config", master.Config) }

// edit replaces text that must be in the file, so that a changed example cannot slip past.
func (s *site) edit(name, old, replacement string) {
	s.t.Helper()
	text := read(s.t, s.Dir, name)
	if !strings.Contains(text, old) {
		s.t.Fatalf("%s no longer holds %q", name, old)
	}
	s.Write(name, strings.ReplaceAll(text, old, replacement))
}

// awaitRun waits for the nth run, from 1, of a rule and key to reach status. If it ends otherwise, the test fails.
func (s *site) awaitRun(rule, key string, n int, status string) (run reactor.Run) {
	s.t.Helper()
	s.Eventually(func() error {
		runs := slices.DeleteFunc(s.Runs(reactor.Query{Rule: rule}), func(r reactor.Run) bool { return r.Key != key })
		if len(runs) < n {
			return fmt.Errorf("%s has %d runs with the key %q, not %d", rule, len(runs), key, n)
		}
		slices.SortStableFunc(runs, func(a, b reactor.Run) int { return a.Created.Compare(b.Created) })
		if run = runs[n-1]; run.Status != status && !run.Over() {
			return fmt.Errorf("the run is not %s:\n%s", status, encode(s.t, run))
		}
		return nil
	})
	if run.Status != status {
		s.t.Fatalf("the run is not %s:\n%s", status, s.MustRun("runs", "show", run.ID))
	}
	return run
}

// awaitMessage waits for a Slack message that holds all of parts.
func (s *site) awaitMessage(parts ...string) slacktest.Message {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), natrontest.Patience)
	defer cancel()
	fits := func(m slacktest.Message) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(m.Text, part) })
	}
	all, err := s.slack.Wait(ctx, func(all []slacktest.Message) bool { return slices.ContainsFunc(all, fits) })
	if err != nil {
		s.t.Fatalf("no message holds %q: %+v", parts, all)
	}
	return all[slices.IndexFunc(all, fits)]
}

// countMessages counts the messages that hold text, once every run so far has delivered its own.
func (s *site) countMessages(text string) (n int) {
	s.t.Helper()
	s.Eventually(func() error {
		for _, run := range s.Runs(reactor.Query{}) {
			if slices.ContainsFunc(run.Steps, func(step reactor.Step) bool { return step.Delivery == "pending" }) {
				return fmt.Errorf("run %s has a message pending", run.ID)
			}
		}
		return nil
	})
	for _, m := range s.slack.Messages() {
		if strings.Contains(m.Text, text) {
			n++
		}
	}
	return n
}

// catchUp returns once the rules have seen every event stored so far.
func (s *site) catchUp() { s.MustRun("send", "test/catch-up", "--wait") }

// jobs counts the jobs of one function that the master has published.
func (s *site) jobs(fun string) int {
	jids := map[string]bool{}
	for _, event := range s.Events("salt/job/*/new") {
		var job struct{ JID, Fun string }
		if must(s.t, json.Unmarshal(event.Data, &job)); job.Fun == fun {
			jids[job.JID] = true
		}
	}
	return len(jids)
}

// awaitFile waits until a file holds exactly want.
func (s *site) awaitFile(path, want string) {
	s.t.Helper()
	s.Eventually(func() error {
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			return fmt.Errorf("%s holds %q, not %q", path, got, want)
		}
		return nil
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// output runs one of the rig's Salt commands, which must succeed.
func output(t *testing.T, command func(...string) (string, error), args ...string) string {
	t.Helper()
	out, err := command(args...)
	must(t, err)
	return out
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func encode(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	must(t, err)
	return string(text)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// need skips the test if a program is not on PATH, or fails it where nothing may be skipped.
func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("NATRON_TEST_REQUIRE") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("needs %s: apt-get install %[1]s", program)
	}
}
