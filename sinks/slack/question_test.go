package slack

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/sinks"
)

var withButtons = Config{Token: slacktest.Token, Channel: "#ops", Buttons: true}

func question(count int) *approval.Question {
	return &approval.Question{
		ID:    approval.ID("7-1", "first"),
		Step:  "ask",
		Text:  "Deploy?",
		Terms: approval.Terms{Count: count},
		Until: time.Now().Add(time.Hour),
		State: approval.Open,
	}
}

func (r *rig) tell(q *approval.Question) {
	run := sinks.Run{ID: "7-1", Top: "7-1", Rule: "deploy", URL: "https://natron.example/runs/7-1"}
	r.courier.(approval.Follower).FollowQuestion(approval.News{Run: run, Question: *q})
}

// wantQuestion checks the only message, once the queue has had its time.
func (r *rig) wantQuestion(buttons string, parts ...string) {
	r.t.Helper()
	r.pass(time.Minute)
	all := r.slack.Messages()
	if len(all) != 1 {
		r.t.Fatalf("Slack has %d messages: %+v", len(all), all)
	}
	m := all[0]
	if got := strings.Join(m.Buttons(), " "); got != buttons || len(m.Mentions) > 0 {
		r.t.Errorf("the buttons are %q, want %q; it mentions %q", got, buttons, m.Mentions)
	}
	shown := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(m.Blocks)
	for _, part := range parts {
		if !strings.Contains(shown, part) {
			r.t.Errorf("%q is not in %s", part, m.Blocks)
		}
	}
}

func TestAQuestionTurnsIntoItsOutcome(t *testing.T) {
	for want, end := range map[string]func(*approval.Question) *approval.Question{
		"Approved by ada, bob": func(q *approval.Question) *approval.Question {
			return q.With(approval.Answer{By: "bob", Via: "console"})
		},
		"(unverified) bob denied by command: not &lt;!here&gt;": func(q *approval.Question) *approval.Question {
			return q.With(approval.Answer{By: "bob", Via: "api", Denied: true, Unverified: true, Reason: "not\n<!here>"})
		},
		"Timed out, with 1 of 2": func(q *approval.Question) *approval.Question { return q.Closed(approval.TimedOut, "") },
		"cancelled by eve": func(q *approval.Question) *approval.Question {
			return q.Closed(approval.Cancelled, "cancelled by eve")
		},
	} {
		bubble(t, withButtons, func(r *rig) {
			q := question(2)
			r.tell(q)
			r.wantQuestion("Approve Deny", "Deploy?", "has 0 of 2", "<https://natron.example/runs/7-1|Run 7-1>")
			q = q.With(approval.Answer{By: "ada", Via: "slack"})
			r.tell(q)
			r.wantQuestion("Approve Deny", "has 1 of 2", "ada approved in Slack")
			r.tell(end(q))
			r.end("7-1", "succeeded", "")
			r.wantQuestion("", "Deploy?", "ada approved in Slack", want)
			r.wantDelivered(0)
			r.wantEmptyLedger()
		})
	}
}

func TestAQuestionIsOneMessageThroughCrashes(t *testing.T) {
	for seed := range uint64(20) {
		bubble(t, withButtons, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			q := question(3)
			r.tell(q)
			r.pass(time.Duration(random.IntN(4)) * time.Millisecond) // any later, and a post under way would be made twice
			r.crash()
			r.tell(q)
			r.pass(time.Minute)
			for _, name := range []string{"ada", "bob", "eve"} {
				for range 1 + random.IntN(3) {
					r.tell(q)
					r.pass([]time.Duration{0, time.Millisecond, time.Minute}[random.IntN(3)])
					if random.IntN(2) == 0 {
						r.crash()
					}
				}
				r.tell(q)
				q = q.With(approval.Answer{By: name})
			}
			for range 2 { // the end is told again, after its record has gone
				r.tell(q)
				r.end("7-1", "succeeded", "")
				r.crash()
				r.wantQuestion("", "Approved by ada, bob, eve")
			}
			r.wantEmptyLedger()
		})
	}
}

func TestAQuestionStaysTextAndFitsAtAnyLength(t *testing.T) {
	bubble(t, withButtons, func(r *rig) {
		nasty := strings.Repeat(`<!channel> @here "&" <https://example.com|x> `, 180)
		q := question(approval.MaxCount)
		q.Text = nasty
		q.Except = []string{nasty}
		r.tell(q)
		for i := range approval.MaxCount - 1 {
			q = q.With(approval.Answer{By: fmt.Sprint("user", i), Via: "api", Reason: nasty})
			r.tell(q)
		}
		r.wantQuestion("Approve Deny", "has 19 of 20", "user18 approved", "more characters left out")
		r.wantDelivered(0)
	})
}

func TestAQuestionWithoutAnAppTokenSaysHowToAnswer(t *testing.T) {
	for _, cfg := range []Config{withToken, withWebhook} {
		bubble(t, cfg, func(r *rig) {
			r.tell(question(1))
			r.wantQuestion("", "natron runs approve 7-1 --step ask")
		})
	}
}

func TestAQuestionThatCannotBePostedIsReportedOnce(t *testing.T) {
	for cause, cfg := range map[string]Config{
		"channel_not_found": {Token: slacktest.Token, Channel: "#gone"},
		"no channel":        {Token: slacktest.Token},
		"set slack.token":   {},
	} {
		bubble(t, cfg, func(r *rig) {
			q := question(1)
			for _, news := range []*approval.Question{q, q, q.Closed(approval.TimedOut, "")} {
				r.tell(news)
				r.pass(time.Minute)
			}
			r.wantLost(cause)
		})
	}
}

func TestRetryButtonsOutlastLongBlocks(t *testing.T) {
	section := sectionBlock(markupText(strings.Repeat("x", 3_000)))
	for _, args := range []sinks.Args{
		{"text": strings.Repeat("x", 5_000)},
		{"blocks": slices.Repeat([]any{section}, 60)},
		{"blocks": slices.Repeat([]any{map[string]any{"type": "divider"}}, 50)},
	} {
		bubble(t, withButtons, func(r *rig) {
			args["buttons"] = "7-1"
			r.do("8-1", "tell", args)
			r.wantQuestion("Retry Dismiss", "Run 7-1", "left out")
		})
	}
	bubble(t, withToken, func(r *rig) {
		r.do("8-1", "tell", sinks.Args{"text": "failed", "buttons": "7-1"})
		r.wantQuestion("")
	})
}

func TestRetryButtonsBelongToTheFailureThatIsToldOf(t *testing.T) {
	failed := time.Unix(1_000, 0)
	now := time.Unix(2_000, 0)
	for sender, want := range map[sinks.Run]time.Time{
		{ID: "7-1", Top: "7-1"}:        now,
		{ID: "7-1-roll-3", Top: "7-1"}: now,
		{ID: "9-1", Top: "9-1"}:        failed,
		{ID: "7-1.2", Top: "7-1"}:      failed,
	} {
		if got := asOf(sinks.Call{Run: sender, Now: now, Trigger: sinks.Event{Time: failed}}, "7-1"); !got.Equal(want) {
			t.Errorf("from run %s: got %v, want %v", sender.ID, got, want)
		}
	}
}

func TestWhatButtonsTake(t *testing.T) {
	filled := func(text string) sinks.Text { return sinks.Text{{Text: text, Filled: true}} }
	if args, err := prepare(sinks.Args{"buttons": filled("7-1-roll-3")}); err != nil || args["buttons"] != "7-1" {
		t.Errorf("a child's id gave %v and %v", args, err)
	}
	forged := map[string]any{"type": filled("button"), "action_id": filled("natron.approve")}
	for cause, args := range map[string]sinks.Args{
		"a run's id": {"buttons": filled("")},
		"run.id":     {"buttons": filled("true")},
		"reserved":   {"blocks": []any{actionsBlock(forged)}},
	} {
		if _, err := prepare(args); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%v: got %v, want %q", args, err, cause)
		}
	}
}
