package access

import (
	"net/http"
	"strings"
	"testing"

	"github.com/natron/natron/reactor"
)

func mustLack(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

// awaitQuestion returns the id of a rule's run once that asks.
func (s *site) awaitQuestion(rule string) string {
	s.t.Helper()
	return s.AwaitRuns(reactor.Query{Rule: rule, Status: "waiting"}, 1)[0].ID
}

func TestExceptKeepsAGroupOut(t *testing.T) {
	s := newSite(t, team)
	s.Write("rules/more.yaml", "rules: [{name: more, on: a/b, steps: [approve: {except: [Leads]}]}]")
	s.Start()
	id := s.runOf("a/b", "waiting")
	s.wantAs("lead", 1, "runs approve "+id, "a group of theirs under except")
	s.wantAs("operator", 0, "runs approve "+id)
	s.wantAs("root", 1, "audit --action aprove", `did you mean "approve"?`)
}

func TestARenamedUserAnswersOnce(t *testing.T) {
	const ways = "token: the-token-that-is-for-ada, email: ada@example.com, slack: UADA"
	with := func(name, ways string) string { return team + "    " + name + ": {role: operator, " + ways + "}\n" }
	s := newSite(t, with("ada", ways))
	s.Write("rules/more.yaml", "rules: [{name: more, on: a/b, steps: [approve: {count: 2}]}]")
	s.Start()
	id := s.runOf("a/b", "waiting")
	s.wantAs("ada", 0, "runs approve "+id)
	mustLack(t, s.MustRun("runs", "show", id, "--json"), "answerers", "fingerprints")
	s.Stop()
	s.Start()

	for i, kept := range []struct{ name, token, more string }{
		{"ada.l", "ada", ""},
		{"ada.m", "m", ", email: ADA@example.com"},
		{"ada.n", "n", ", slack: UADA"},
	} {
		s.Write("natron.yaml", with(kept.name, "token: "+tokenOf(kept.token)+kept.more))
		s.AwaitLog("users reloaded", i+1)
		s.wantAs(kept.token, 1, "runs approve "+id, "you have already answered", "ada approved")
	}
	s.wantAs("lead", 0, "runs approve "+id)
}

const rulesWithCredentials = `
rules:
  - name: rotate
    run_by: [sre]
    inputs:
      host: {type: text}
      db_password: {type: text, choices: [hunter2, hunter3], pattern: "hunter[23]"}
    steps:
      - approve:
          text: "Rotate the Vault token: ${{ inputs.host }} in PRODUCTION to ${{ inputs.db_password }}, then reboot?"
`

func TestAQuestionKeepsItsWordsAndAnInputItsChoices(t *testing.T) {
	const question = "Rotate the Vault token: web01 in PRODUCTION to ********, then reboot?"
	s := newSite(t, team)
	s.Write("rules/more.yaml", rulesWithCredentials)
	s.Start()

	mustLack(t, s.visitor(tokenOf("viewer")).want(http.StatusOK, "GET /api/v1/rules", "db_password").body, "hunter")
	mustLack(t, s.signedIn(tokenOf("viewer")).want(http.StatusOK, "GET /rules", "then reboot?").body, "hunter")
	mustLack(t, s.signedIn(tokenOf("operator")).want(http.StatusOK, "GET /rules/rotate/run", `<input name="input.db_password"`).body, "hunter")
	refusal, _ := s.runAs("operator", "run", "rotate", "host=web01", "db_password=hunter")
	mustHave(t, refusal, "does not fit its choices")
	mustLack(t, refusal, "hunter")

	s.wantAs("root", 0, "run rotate host=web01 db_password=hunter2 --dry-run", question)
	s.wantAs("operator", 0, "run rotate host=web01 db_password=hunter2")
	id := s.awaitQuestion("rotate")
	shown := s.MustRun("runs", "show", id, "--json")
	mustHave(t, shown, question)
	mustLack(t, shown, "hunter", "token: ****")
	s.wantAs("lead", 0, "runs approve "+id)
	s.wantAs("viewer", 0, "audit --json", question)
}

func TestCheckWarnsOfSlipsInATeamsSetup(t *testing.T) {
	s := newSite(t, team+`    guest: {role: viewer, groups: [guests], token: a-file-beside-the-config.token}
slack: {token: xapp-1-abc, app_token: xoxb-1-abc}
`)
	s.Write("a-file-beside-the-config.token", tokenOf("guest"))
	s.Write("rules/more.yaml", "rules: [{name: more, on: a/b, run_by: [guests], steps: [approve: {except: [laeds, viewer, OP@example.com]}]}]")
	output := s.MustRun("check")
	wanted := []string{
		`except names "laeds"`,
		"guests, whose members are all viewers",
		"admin.users.guest.token is the name of a file",
		"slack.token takes the bot token",
		"slack.app_token takes an app-level token",
	}
	mustHave(t, output, wanted...)
	if got := strings.Count(output, "warning:"); got != len(wanted) {
		t.Errorf("got %d warnings:\n%s", got, output)
	}
}
