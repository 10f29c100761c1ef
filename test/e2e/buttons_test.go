package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/reactor"
)

// click presses a button that must take effect.
func (s *site) click(u slacktest.User, m slacktest.Message, label string) *slacktest.Interaction {
	s.t.Helper()
	sent, err := s.slack.Click(u, m, label)
	must(s.t, err)
	s.untilSlack("an ack", func() bool { return sent.Outcome().Acked })
	for _, reply := range sent.Outcome().Replies {
		if strings.Contains(reply.Text, "Nothing was done") {
			s.t.Fatalf("%s clicked %s: %s", u.ID, label, reply.Text)
		}
	}
	return sent
}

// wantRefusal presses a button that must do nothing.
func (s *site) wantRefusal(u slacktest.User, m slacktest.Message, label string, parts ...string) {
	s.t.Helper()
	wantText(s.t, s.privately(s.slack.Click(u, m, label)), append(parts, "Nothing was done")...)
}

// awaitOutcome waits until a question's own message says how it has ended.
func (s *site) awaitOutcome(asked slacktest.Message, outcome string) {
	s.t.Helper()
	s.untilSlack(outcome, func() bool {
		return slices.ContainsFunc(s.slack.Messages(), func(m slacktest.Message) bool {
			return m.TS == asked.TS && strings.Contains(m.Blocks, outcome) && m.Buttons() == nil
		})
	})
}

// awaitAudit waits until the audit record has count entries of a user's that hold text.
func (s *site) awaitAudit(user, text string, count int) {
	s.t.Helper()
	s.Eventually(func() error {
		if record := s.MustRun("audit", "--json", "--user", user); strings.Count(record, text) != count {
			return fmt.Errorf("the record does not have %s %d times:\n%s", text, count, record)
		}
		return nil
	})
}

func TestApprovalsInSlack(t *testing.T) {
	t.Parallel()
	s := teamSite(t, `
rules:
  - name: deploy
    on: deploy
    steps:
      - {id: first, approve: {text: "Deploy ${{ data.what }}?", by: [leads], count: 2, slack: true}}
      - {id: second, approve: {text: "Reboot too?", slack: "#web"}}
`)
	s.startChat()
	s.MustRun("send", "deploy", `{"what": "<!channel>"}`)
	first := s.awaitMessage("Deploy &lt;!channel&gt;?", "has 0 of 2")
	run := s.awaitRun("deploy", "", 1, "waiting").ID

	t.Log("those who may not answer")
	for name, stranger := range strangers {
		s.wantRefusal(stranger, first, "Approve", name+" has no role")
		s.awaitAudit(name, `"allowed":false`, 1)
	}
	s.wantRefusal(vic, first, "Deny", "role operator")
	s.wantRefusal(eve, first, "Approve", "only leads")

	t.Log("one person counts once, across a restart")
	wantText(t, s.privately(s.click(ada, first, "Approve").Repeat()), "already answered")
	s.awaitMessage("has 1 of 2", "ada approved in Slack")
	s.Kill()
	s.startChat()
	s.wantRefusal(ada, first, "Approve", "already answered")
	s.click(bob, first, "Approve")
	s.awaitOutcome(first, "Approved by ada, bob")

	t.Log("an old button does not answer the next question, nor the same one after a retry")
	second := s.awaitMessage("Reboot too?")
	wantEqual(t, "the channel", second.Channel, "#web")
	s.wantRefusal(bob, first, "Approve", "ada, bob already answered")
	s.click(eve, second, "Deny")
	s.awaitOutcome(second, "Denied by eve")
	s.awaitRun("deploy", "", 1, "failed")
	s.MustRun("runs", "retry", run)
	again := s.awaitMessage("Reboot too?", "Needs approval")
	s.wantRefusal(ada, second, "Approve", "eve already answered")

	t.Log("an answer by another door shows too")
	s.MustRun("runs", "approve", run, "--step", "second", "--by", "zed", "--reason", "by phone")
	s.awaitOutcome(again, "(unverified) zed approved by command: by phone")
	s.awaitRun("deploy", "", 1, "succeeded")
	s.wantRefusal(ada, again, "Deny", "zed already answered")
	wantEqual(t, "messages", len(s.slack.Messages()), 3)
	s.awaitAudit("ada", `"via":"slack","action":"approve"`, 1)
}

func TestQuestionsThatNobodyAnswers(t *testing.T) {
	t.Parallel()
	s := teamSite(t, `
rules:
  - {name: brief, on: ask, steps: [{approve: {text: "Brief?", slack: true}, timeout: 1s}]}
  - {name: astray, on: ask, steps: [{approve: {text: "Astray?", slack: "#gone"}}]}
  - name: parts
    on: ask
    steps:
      - each: {items: [a, b], batch: 2, steps: [{approve: {text: "Part ${{ item }}?", slack: "#web"}}]}
`)
	s.startChat()
	s.MustRun("send", "ask")
	brief := s.awaitMessage("Brief?")
	s.awaitOutcome(brief, "Timed out")
	s.wantRefusal(ada, brief, "Approve", "has run out")

	t.Log("the items of a rollout ask each for itself")
	partA := s.awaitMessage("Part a?")
	partB := s.awaitMessage("Part b?")
	s.click(ada, partB, "Approve")
	s.awaitOutcome(partB, "Approved by ada")
	s.MustRun("runs", "cancel", s.awaitRun("parts", "", 1, "waiting").ID, "--by", "zed")
	s.Kill()
	s.startChat()
	s.awaitOutcome(partA, "No longer asked")
	s.wantRefusal(ada, partA, "Approve", "no longer asks")

	t.Log("a question that Slack refuses is a failed run, and can still be answered")
	lost := s.AwaitRuns(reactor.Query{Rule: "astray", Status: "failed"}, 1)[0]
	wantText(t, lost.Reason, "channel_not_found")
	asker, _, _ := strings.Cut(lost.ID, ".")
	refusal, _ := s.Run("runs", "retry", lost.ID)
	wantText(t, refusal, "answer run "+asker)
	s.MustRun("runs", "approve", asker)
	s.AwaitRuns(reactor.Query{Rule: "astray", Status: "succeeded"}, 1)
}

const failingRules = `
rules:
  - name: flaky
    on: flaky
    steps: [{fail: no luck}]
    on_failure:
      - slack: {channel: "#web", text: It broke, buttons: "${{ run.id }}"}
  - name: report
    on: natron/run/flaky/failed
    steps:
      - slack: {text: "${{ data.rule }} failed", buttons: "${{ data.run }}"}
`

func TestRetryAndDismissInSlack(t *testing.T) {
	t.Parallel()
	s := teamSite(t, failingRules)
	s.startChat()
	offers := func(failures int) []slacktest.Message {
		s.untilSlack("both messages", func() bool { return len(s.slack.Messages()) == 2*failures })
		s.awaitRun("flaky", "", 1, "failed")
		return s.slack.Messages()[2*failures-2:]
	}
	s.MustRun("send", "flaky")
	run := s.awaitRun("flaky", "", 1, "failed").ID

	for failure, channel := range []string{"#ops", "#web"} {
		old := offers(failure + 1)
		chosen := old[slices.IndexFunc(old, func(m slacktest.Message) bool { return m.Channel == channel })]
		s.wantRefusal(vic, chosen, "Retry", "role operator")
		reply := s.reply(s.click(ada, chosen, "Retry"), nil)
		wantText(t, reply.Text, "ada has retried run "+run)

		offers(failure + 2)
		for _, m := range old {
			s.wantRefusal(bob, m, "Retry", "ada has retried")
			s.wantRefusal(bob, m, "Dismiss", "ada has retried")
		}
	}
	latest := offers(3)
	wantEqual(t, "whether everybody is told", s.reply(s.click(bob, latest[0], "Dismiss"), nil).InChannel, true)
	wantText(t, s.awaitRun("flaky", "", 1, "cancelled").Reason, "dismissed by bob")
	s.wantRefusal(ada, latest[1], "Retry", "bob has dismissed")
}

func TestCheckSaysWhatButtonsNeed(t *testing.T) {
	t.Parallel()
	s := teamSite(t, failingRules+"  - {name: ask, on: ask, steps: [approve: {slack: true}]}\n")
	wantEqual(t, "warnings", strings.Count(s.MustRun("check"), "warning:"), 0)
	s.set("slack", "app_token", nil)
	wantEqual(t, "warnings", strings.Count(s.MustRun("check"), "no buttons will be posted: set slack.app_token"), 3)

	s.Write("rules/a.yaml", "rules: [{name: ask, on: ask, steps: [approve: {slack: true}]}]")
	s.set("slack", "channel", nil)
	wantText(t, s.MustRun("check"), "set slack.channel")
	s.set("slack", "app_token", slacktest.AppToken)
	s.set("slack", "token", nil)
	refusal, _ := s.Run("check")
	wantText(t, refusal, "slack.app_token needs slack.token")
}
