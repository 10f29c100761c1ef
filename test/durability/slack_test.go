package durability

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/reactor"
)

// A workspace is a Slack in which ada may answer the rule ask.
type workspace struct {
	*slacktest.Server
	t        *testing.T
	url      string
	channels []string
}

var ada = slacktest.Member("UADA")

// newWorkspace has a channel for each question, as Slack takes one post a second in each.
func newWorkspace(t *testing.T, questions int) *workspace {
	w := &workspace{t: t}
	for i := range questions {
		w.channels = append(w.channels, fmt.Sprint("#q", i))
	}
	w.Server = slacktest.New("#ops", w.channels...)
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func (w *workspace) newInstance(config string) *natrontest.Natron {
	n := natrontest.New(w.t, config+fmt.Sprintf(`
admin: {listen: "127.0.0.1:0", users: {ada: {role: operator, slack: UADA}}}
slack: {token: %s, app_token: %s, api_url: %s}`, slacktest.Token, slacktest.AppToken, w.url+slacktest.APIPath))
	n.Write("rules/ask.yaml", `
rules:
  - name: ask
    on: ask
    for_each: data.channels
    key: ${{ item }}
    steps:
      - approve: {text: "Go on?", slack: "${{ item }}"}
`)
	return n
}

func (w *workspace) until(what string, done func() bool) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), natrontest.Patience)
	defer cancel()
	if w.Until(ctx, done) != nil {
		w.t.Fatalf("never came to pass: %s; Slack has %+v", what, w.Messages())
	}
}

func (w *workspace) awaitConnections(count int) {
	w.t.Helper()
	w.until(fmt.Sprint(count, " connections"), func() bool { return w.Connections() == count })
}

// ask returns a message with buttons from each channel.
func (w *workspace) ask(n *natrontest.Natron) []slacktest.Message {
	w.t.Helper()
	n.MustRun("send", "ask", `{"channels": ["`+strings.Join(w.channels, `", "`)+`"]}`)
	w.until("all have been asked", func() bool { return len(w.Messages()) == len(w.channels) })
	n.AwaitRuns(reactor.Query{Status: "waiting"}, len(w.channels))
	return w.Messages()
}

func (w *workspace) approve(m slacktest.Message) *slacktest.Interaction {
	w.t.Helper()
	click, err := w.Click(ada, m, "Approve")
	must(w.t, err)
	return click
}

// awaitApproved waits for the run that asked in a message to succeed, which nothing but a click can bring about.
func awaitApproved(n *natrontest.Natron, m slacktest.Message) {
	n.Eventually(func() error {
		isIts := func(run reactor.Run) bool { return run.Key == m.Channel }
		if !slices.ContainsFunc(n.Runs(reactor.Query{Status: "succeeded"}), isIts) {
			return fmt.Errorf("the click in %s was acknowledged, and has not taken effect", m.Channel)
		}
		return nil
	})
}

func TestAnAcknowledgedClickSurvivesACrash(t *testing.T) {
	mostlyWaits(t)
	const perRound = 3
	rounds := natrontest.Length(4, 30)
	w := newWorkspace(t, rounds*perRound)
	n := w.newInstance("")
	n.Start()
	random := rand.New(rand.NewPCG(1, 2))
	questions := w.ask(n)

	var acknowledged, lost int
	for round, batch := range slices.Collect(slices.Chunk(questions, perRound)) {
		w.awaitConnections(1)
		var clicks []*slacktest.Interaction
		for _, m := range batch {
			clicks = append(clicks, w.approve(m))
		}
		if round%2 == 0 {
			w.until("an ack", func() bool { return clicks[0].Outcome().Acked })
		} else {
			time.Sleep(time.Duration(random.IntN(4_000)) * time.Microsecond) // any moment will do
		}
		n.Kill()
		w.awaitConnections(0)
		n.Start()
		w.awaitConnections(1)

		for i, click := range clicks {
			if click.Outcome().Acked {
				acknowledged++
			} else { // its user has seen an error, and clicks again
				lost++
				again := w.approve(batch[i])
				w.until("an ack", func() bool { return again.Outcome().Acked })
			}
			awaitApproved(n, batch[i])
		}
	}
	t.Logf("%d clicks were acknowledged before a crash, and %d were not", acknowledged, lost)
	if got := strings.Count(n.MustRun("audit", "--json"), `"action":"approve"`); got != len(questions) {
		t.Errorf("the audit record has %d approvals for %d questions", got, len(questions))
	}
}

func TestAClickMayReachAStandby(t *testing.T) {
	mostlyWaits(t)
	server := natrontest.StartNATS(t, 1, "")[0]
	w := newWorkspace(t, 4)
	c := &cluster{}
	for i := range instanceNames {
		c.instances = append(c.instances, w.newInstance("bus: {url: nats://"+server.Address+", replicas: 1}"))
		c.instances[i].Start()
		w.awaitConnections(i + 1)
	}
	owner, standby := c.roles()
	questions := w.ask(owner)

	t.Log("each instance gets a click, and the owner dies once both are acknowledged")
	first := w.approve(questions[0])
	second := w.approve(questions[1])
	w.until("two acks", func() bool { return first.Outcome().Acked && second.Outcome().Acked })
	owner.Kill()
	if first.Outcome().Connection == second.Outcome().Connection {
		t.Fatal("both clicks went to one instance")
	}
	w.awaitConnections(1)

	t.Log("a click waits out the takeover")
	duringTakeover := w.approve(questions[3])
	w.until("an ack, and after an error a word that it counts", func() bool {
		got := duringTakeover.Outcome()
		return got.Acked && (!got.Late || len(got.Replies) > 0 && strings.Contains(got.Replies[0].Text, "The click counts"))
	})
	for _, i := range []int{0, 1, 3} {
		awaitApproved(standby, questions[i])
	}
	w.until("only the third still has buttons", func() bool {
		return !slices.ContainsFunc(w.Messages(), func(m slacktest.Message) bool {
			return m.Channel != questions[2].Channel && m.Buttons() != nil
		})
	})

	t.Log("a click that cannot be stored is not acknowledged, and its user is told")
	server.Kill()
	click := w.approve(questions[2])
	command, err := w.Command(ada, "/natron silence add ask")
	must(t, err)
	w.until("the command is answered", func() bool {
		return slices.ContainsFunc(command.Outcome().Replies, func(r slacktest.Reply) bool { return strings.Contains(r.Text, "may or may not") })
	})
	if got := command.Outcome(); len(got.Replies) > 1 && !strings.Contains(got.Replies[0].Text, "not done yet") {
		t.Errorf("the command came to %+v", got)
	}
	w.until("a reply", func() bool { return len(click.Outcome().Replies) > 0 })
	standby.AwaitLog("may not have been stored", 1)
	if got := click.Outcome(); got.Acked || got.Replies[0].InChannel || !strings.Contains(got.Replies[0].Text, "That failed") {
		t.Errorf("the click came to %+v", got)
	}
}
