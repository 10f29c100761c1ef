package durability

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

var writeFormat = flag.Bool("write-format", false, "write testdata's data folder for the present format, if there is none")

// formatRules leave each kind of state behind. Their times are so long that the
// stored folders are the same to open in any year.
const formatRules = `
rules:
  - name: gate
    on: gate
    key: one
    steps:
      - id: first
        exec: {command: [printf, "earlier%9000s", ""]} # a large result
      - wait:
          on: open/${{ data.name }}
        timeout: 36500d
      - emit:
          tag: passed/${{ data.name }}/${{ trim(steps.first.stdout) }}
  - name: fragile
    on: fragile
    steps:
      - exec:
          command: [test, "${{ vars.state }}", "=", mended]
  - name: pair
    on: half
    threshold: {count: 2, within: 36500d}
    steps:
      - emit:
          tag: whole/${{ events[0].data.name }}/${{ data.name }}
  - name: silenced
    on: noise
    steps: [{sleep: 1s}]
  - name: announce
    on: news
    steps:
      - slack:
          text: Queued ${{ data.name }}
`

func formatArchive(version int) string { return fmt.Sprintf("testdata/format-%d.tar.gz", version) }

func formatProject(t *testing.T, state string) (*natrontest.Natron, *slacktest.Server) {
	slack := slacktest.New("ops")
	server := httptest.NewServer(slack)
	t.Cleanup(server.Close)
	n := natrontest.New(t, fmt.Sprintf("vars: {state: %s}\nbus: {retain: 36500d}\nslack: {token: %s, channel: '#ops', api_url: %s/api/}", state, slacktest.Token, server.URL))
	n.Write("rules/all.yaml", formatRules)
	return n, slack
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// After raising store.Format, run this with -write-format and commit the archive.
// An archive that has been released is never written again.
func TestWriteFormat(t *testing.T) {
	if _, err := os.Stat(formatArchive(store.Format)); err == nil || !*writeFormat {
		t.Skip("it writes a missing archive, if given -write-format")
	}
	writeArchive(t, formatArchive(store.Format))
}

// archiveOf returns the path of a format's data folder. Until a format is
// released it may still change, so a missing archive is then written afresh.
func archiveOf(t *testing.T, version int) string {
	if _, err := os.Stat(formatArchive(version)); err == nil {
		return formatArchive(version)
	}
	if version < store.Format || releaseOf(t, version) != "" {
		t.Fatalf("%s is missing", formatArchive(version))
	}
	path := filepath.Join(t.TempDir(), "format.tar.gz")
	writeArchive(t, path)
	return path
}

// releaseOf returns the commit of the first release that stored a format, if there is one.
func releaseOf(t *testing.T, version int) string {
	guarantees, err := os.ReadFile("../../docs/guarantees.md")
	must(t, err)
	row := regexp.MustCompile(fmt.Sprintf("(?m)^\\| `([0-9a-f]+)` \\| %d \\|$", version))
	found := row.FindSubmatch(guarantees)
	if found == nil {
		return ""
	}
	return string(found[1])
}

func writeArchive(t *testing.T, path string) {
	n, slack := formatProject(t, "broken")
	leaveWork(t, n, slack)
	n.Stop()
	run(t, "tar", "-czf", path, "--numeric-owner", "-C", n.Dir, "data/bus")
}

// leaveWork starts a formatProject, and brings its rules to a halt in each kind of state.
func leaveWork(t *testing.T, n *natrontest.Natron, slack *slacktest.Server) {
	slack.Outage(time.Hour)
	n.Start()
	for _, sent := range [][2]string{{"gate", "waiting"}, {"gate", "queued"}, {"fragile", ""}, {"half", "old"}, {"news", "before"}} {
		n.MustRun("send", sent[0], fmt.Sprintf(`{"name": %q, "padding": "%9000s"}`, sent[1], "")) // a large event
	}
	_, err := n.Client().AddSilence(t.Context(), reactor.Silence{Rule: "silenced", Until: time.Now().AddDate(100, 0, 0)})
	must(t, err)
	n.AwaitRuns(reactor.Query{Rule: "announce"}, 1)
	n.AwaitRuns(reactor.Query{Status: "waiting"}, 1)
	awaitStatus(n, func(s api.Status) bool { return s.Failed == 1 && s.Storage["history"] > 0 })
}

func TestEveryFormatOpens(t *testing.T) {
	for version := 1; version <= store.Format; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			n, slack := formatProject(t, "mended")
			run(t, "tar", "-xzf", archiveOf(t, version), "--no-same-owner", "-C", n.Dir)
			finishWork(n, slack)
		})
	}
}

// finishWork starts a formatProject on what leaveWork stored, and sees all of that through.
func finishWork(n *natrontest.Natron, slack *slacktest.Server) {
	n.Start()
	n.MustRun("runs", "retry", n.AwaitRuns(reactor.Query{Status: "failed", Rule: "fragile"}, 1)[0].ID)
	n.MustRun("send", "open/waiting")
	n.AwaitRuns(reactor.Query{Rule: "gate", Status: "succeeded"}, 1)
	n.AwaitRuns(reactor.Query{Rule: "gate", Status: "waiting"}, 1)
	for _, tag := range []string{"open/queued", "half", "noise"} {
		n.MustRun("send", tag, `{"name": "new"}`, "--wait")
	}
	n.Eventually(func() error {
		var got []string
		for _, run := range n.Runs(reactor.Query{}) {
			got = append(got, run.Rule+" "+run.Status)
		}
		for _, e := range append(n.Events("passed/*"), n.Events("whole/*")...) {
			got = append(got, e.Tag)
		}
		for _, m := range slack.Messages() {
			got = append(got, m.Text)
		}
		want := []string{
			"Queued before", "announce succeeded", "fragile succeeded", "gate succeeded", "gate succeeded", "pair succeeded",
			"passed/queued/earlier", "passed/waiting/earlier", "silenced skipped", "whole/old/new",
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	n := natrontest.New(t, "")
	n.Write("rules/none.yaml", "rules: []")
	server, err := embedded.Start(embedded.Config{Dir: filepath.Join(n.Dir, "data", "bus")})
	must(t, err)
	conn, err := server.Connect()
	must(t, err)
	js, err := jetstream.New(conn)
	must(t, err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "NATRON_EVENTS", Metadata: map[string]string{"natron_format": fmt.Sprint(store.Format + 1)}})
	must(t, err)
	conn.Close()
	server.Close()
	if out, code := n.Run("serve"); code != 1 || !strings.Contains(out, fmt.Sprintf("it has format %d", store.Format+1)) || !strings.Contains(out, "run a newer natron") {
		t.Errorf("serve exited with %d: %s", code, out)
	}
}
