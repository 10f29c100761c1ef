package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/reactor"
)

const team = `
admin:
  users:
    ada: {role: operator, groups: [leads], slack: UADA}
    bob: {role: operator, groups: [leads], slack: UBOB}
    eve: {role: operator, slack: UEVE}
    vic: {role: viewer, slack: UVIC}
`

var (
	ada = slacktest.Member("UADA")
	bob = slacktest.Member("UBOB")
	eve = slacktest.Member("UEVE")
	vic = slacktest.Member("UVIC")
	// strangers have Ada's name, and one has her id in a workspace of his own.
	strangers = map[string]slacktest.User{
		"slack:UOTHER":      {ID: "UOTHER", Team: slacktest.TeamID, Name: "ada"},
		"slack:TOTHER/UADA": {ID: "UADA", Team: "TOTHER", Name: "ada"},
	}
)

// teamSite makes a site whose people are in Slack.
func teamSite(t *testing.T, rules string) *site {
	t.Helper()
	s := newSite(t, team)
	s.Write("rules/a.yaml", rules)
	s.set("slack", "app_token", map[string]string{"file": s.Write("app.token", slacktest.AppToken)})
	return s
}

// startChat starts the service, and waits until it takes clicks.
func (s *site) startChat() {
	s.t.Helper()
	s.untilSlack("the old connection has closed", func() bool { return s.slack.Connections() == 0 })
	s.Start()
	s.untilSlack("the service has connected", func() bool { return s.slack.Connections() == 1 })
}

func (s *site) untilSlack(what string, done func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), natrontest.Patience)
	defer cancel()
	if s.slack.Until(ctx, done) != nil {
		s.t.Fatalf("never came to pass: %s; Slack has %+v", what, s.slack.Messages())
	}
}

// reply waits for the ack and the final reply.
func (s *site) reply(sent *slacktest.Interaction, err error) slacktest.Reply {
	s.t.Helper()
	must(s.t, err)
	isFinal := func(r slacktest.Reply) bool { return !strings.Contains(r.Text, "not done yet") }
	s.untilSlack("a reply", func() bool { return sent.Outcome().Acked && slices.ContainsFunc(sent.Outcome().Replies, isFinal) })
	replies := sent.Outcome().Replies
	reply := replies[slices.IndexFunc(replies, isFinal)]
	wantEqual(s.t, "the mentions in "+reply.Text, len(reply.Mentions), 0)
	return reply
}

// privately returns the text of a reply that must be for its user alone.
func (s *site) privately(sent *slacktest.Interaction, err error) string {
	s.t.Helper()
	reply := s.reply(sent, err)
	wantEqual(s.t, "whether everybody sees "+reply.Text, reply.InChannel, false)
	return reply.Text
}

func (s *site) command(u slacktest.User, text string) string {
	s.t.Helper()
	return s.privately(s.slack.Command(u, "/natron "+text))
}

func (s *site) scrape() string {
	s.t.Helper()
	resp, err := http.Get(s.Client().URL + "/metrics")
	must(s.t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(s.t, err)
	return string(text)
}

func (s *site) awaitOutput(command string, text string) {
	s.t.Helper()
	s.Eventually(func() error {
		if out := s.MustRun(strings.Fields(command)...); !strings.Contains(out, text) {
			return fmt.Errorf("%q is not in:\n%s", text, out)
		}
		return nil
	})
}

const commandRules = `
rules:
  - name: greet
    inputs: {note: {type: text}}
    run_by: [leads]
    steps:
      - slack: {text: "Note: ${{ inputs.note }}"}
      - fail: ${{ inputs.note }}
  - name: restart
    on: restart
    run_by: [leads]
    steps:
      - fail: cannot restart ${{ minion }} at https://root:hunter2@db.example.com/
`

func TestTheSlashCommand(t *testing.T) {
	t.Parallel()
	s := teamSite(t, commandRules)
	s.startChat()
	wantText(t, s.command(vic, ""), "You are vic, with the role viewer", "/natron silence add")
	wantText(t, s.command(vic, "runs"), "No runs")

	t.Log("what is typed is filled-in text, and a repeated envelope starts nothing")
	sent, err := s.slack.Command(ada, `/natron run greet note="<!channel> & ${{ 1 + 1 }}, it's"`)
	const escaped = "&lt;!channel&gt; &amp; ${{ 1 + 1 }}, it’s"
	started := s.privately(sent, err)
	run := s.AwaitRuns(reactor.Query{Rule: "greet"}, 1)[0]
	wantText(t, started, run.ID)
	wantText(t, s.privately(sent.Repeat()), run.ID)
	wantEqual(t, "mentions", len(s.awaitMessage("Note: "+escaped).Mentions), 0)
	wantText(t, s.command(vic, "runs --status failed"), run.ID, escaped)
	wantText(t, s.command(vic, "runs show "+run.ID), "fail_2 · failed", escaped)

	t.Log("answers are masked")
	s.command(ada, "run restart —minion web01")
	s.awaitRun("restart", "web01", 1, "failed")
	if answer := s.command(vic, "minion web01"); strings.Contains(answer, "hunter2") || !strings.Contains(answer, "cannot restart web01") {
		t.Errorf("the answer is:\n%s", answer)
	}

	wantText(t, s.command(vic, "minion web02"), `no minion "web02" is known`)
	s.MustRun("send", "salt/key", `{"id": "web02", "act": "accept"}`)
	wantText(t, s.command(vic, "minion web02"), "key accepted", "Highstate: never", "No runs")

	t.Log("silences")
	sent, err = s.slack.Command(ada, `/natron silence add --minion web* --for 2h --reason "disk <swap>"`)
	added := s.privately(sent, err)
	wantText(t, added, "leaves out web*", "by ada", "disk &lt;swap&gt;")
	id := strings.Fields(added)[3]
	wantText(t, s.privately(sent.Repeat()), id)
	wantEqual(t, "silences", strings.Count(s.command(vic, "silence list"), "by ada"), 1)
	wantText(t, s.command(vic, "minion web01"), id)
	wantText(t, s.command(eve, "silence remove "+id), "Lifted")
	mistyped := s.command(ada, "silence add gret")
	wantText(t, mistyped, `no rule fits "gret"`)
	s.command(ada, "silence remove "+strings.Fields(mistyped)[3])
	s.awaitAudit("ada", `"action":"silence"`, 2)

	t.Log("mistakes and refusals")
	for text, want := range map[string]string{
		"frobnicate":                   `no command "frobnicate"`,
		"run":                          "/natron run RULE",
		"run gret":                     "greet",
		"run greet":                    "note",
		"run greet note=two words":     "NAME=VALUE",
		`run greet note="open`:         "quote is not closed",
		"run greet note=a --now":       "role admin",
		"run greet note=a --by bob":    "unknown flag",
		"runs --status faild":          "failed",
		"runs show 9999-9":             "9999-9",
		"silence greet":                "silence add",
		"silence add":                  "give a rule",
		`silence add greet --minion=`:  "--minion is empty",
		"silence add greet --for soon": "not a duration",
		"silence add greet --for 2s --reason kernel upgrade": `"upgrade" stands after a flag`,
		"runs approve 6-1":       "approvals go by the buttons",
		"silence add a --rule b": "both",
	} {
		wantText(t, s.command(ada, text), "Nothing was done", want)
	}
	wantEqual(t, "a suggestion ends in ?.", strings.Contains(s.command(ada, "run gret"), "?."), false)
	wantText(t, s.command(eve, "run greet note=a"), "run_by")
	for name, stranger := range strangers {
		for _, text := range []string{"run greet note=a", "silence add greet", "help", "run --typo"} {
			wantText(t, s.command(stranger, text), "Nothing was done", name+" has no role")
		}
		s.awaitAudit(name, `"allowed":false`, 4)
	}
	s.catchUp()
	wantEqual(t, "runs", len(s.Runs(reactor.Query{})), 2)
	wantText(t, s.command(vic, "silence"), "No silences")
}

func TestTheConnectionToSlack(t *testing.T) {
	t.Parallel()
	s := teamSite(t, commandRules)
	wantText(t, s.MustRun("check", "--connect"), "Socket Mode")
	s.Start("--dry-run")
	s.catchUp()
	s.Stop()
	wantEqual(t, "connections of a check and a dry run", s.slack.Stats().Hellos, 0)
	wantEqual(t, "URLs asked for", s.slack.Stats().Opens, 1)

	t.Log("a wrong token stops no run, and is mended without a restart")
	s.Write("app.token", "xapp-1-wrong-token")
	refusal, code := s.Run("check", "--connect")
	wantEqual(t, "exit code", code, 1)
	wantText(t, refusal, "invalid_auth", "slack.app_token")
	s.Start()
	s.awaitOutput("status", "invalid_auth")
	wantText(t, s.MustRun("status"), "slack:   not connected")
	wantText(t, s.scrape(), "natron_slack_connected 0", "natron_slack_last_failure_timestamp_seconds")
	s.Write("app.token", slacktest.AppToken)
	s.awaitOutput("status", "slack:   connected")
	wantText(t, s.scrape(), "natron_slack_connected 1")

	s.slack.Disconnect(slacktest.Warning)
	s.untilSlack("a second connection", func() bool { return s.slack.Stats().Hellos == 2 })
	wantText(t, s.command(ada, "help"), "You are ada")
	s.Stop()
	s.untilSlack("the connections have closed", func() bool { return s.slack.Connections() == 0 })
	for _, secret := range []string{"ticket", "xapp-1", "/actions/"} {
		wantEqual(t, "whether the log has "+secret, strings.Contains(s.Log(), secret), false)
	}
}
