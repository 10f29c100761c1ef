package access

import (
	"context"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/chat"
)

const rulesWithButtons = `
rules:
  - name: asks-in-slack
    on: slack/ask
    steps: [approve: {slack: "${{ data.channel }}"}]
  - name: offers-buttons
    on: slack/offer
    steps: [slack: {channel: "${{ data.channel }}", text: Failed, buttons: "${{ data.run }}"}]
`

// A workspace has a channel for each message, as Slack takes one a second in each.
type workspace struct {
	*slacktest.Server
	unused []string
}

// startSiteInSlack is startSite for a service that is connected to a workspace.
func startSiteInSlack(t *testing.T, config string) *site {
	w := &workspace{}
	for i := range 100 {
		w.unused = append(w.unused, fmt.Sprint("#c", i))
	}
	w.Server = slacktest.New("#ops", w.unused...)
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)

	const section = "slack: {token: %s, app_token: %s, api_url: %s}\n"
	s := newSite(t, config+fmt.Sprintf(section, slacktest.Token, slacktest.AppToken, server.URL+slacktest.APIPath))
	s.slack = w
	s.Write("rules/slack.yaml", rulesWithButtons)
	s.Start()
	s.untilSlack(func() bool { return w.Connections() == 1 })
	return s
}

func (s *site) untilSlack(done func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), natrontest.Patience)
	defer cancel()
	if err := s.slack.Until(ctx, done); err != nil {
		s.t.Fatal(err)
	}
}

// postButtons has a rule post to a new channel, and returns that.
func (s *site) postButtons(tag, run string) string {
	channel := s.slack.unused[0]
	s.slack.unused = s.slack.unused[1:]
	data := fmt.Appendf(nil, `{"channel": %q, "run": %q}`, channel, run)
	if _, err := s.Client().Send(s.t.Context(), []api.Submission{{Tag: tag, Data: data}}); err != nil {
		s.t.Fatal(err)
	}
	return channel
}

func (s *site) messageIn(channel string) slacktest.Message {
	isThere := func(m slacktest.Message) bool { return m.Channel == channel }
	s.untilSlack(func() bool { return slices.ContainsFunc(s.slack.Messages(), isThere) })
	all := s.slack.Messages()
	return all[slices.IndexFunc(all, isThere)]
}

// askInSlack makes a request such as "command runs", or "button retry #c1".
func (s *site) askInSlack(user slacktest.User, request string) (*slacktest.Interaction, error) {
	if text, isCommand := strings.CutPrefix(request, "command "); isCommand {
		return s.slack.Command(user, "/natron "+text)
	}
	words := strings.Fields(request)
	label := strings.ToUpper(words[1][:1]) + words[1][1:]
	return s.slack.Click(user, s.messageIn(words[2]), label)
}

func trySlack(s *site, who person, r rule, request string) error {
	if who.slack == "" {
		return nil
	}
	sent, err := s.askInSlack(slacktest.Member(who.slack), request)
	if err != nil {
		return err
	}
	var answers []slacktest.Reply
	s.untilSlack(func() bool { // a click's refusal comes before its ack
		outcome := sent.Outcome()
		answers = slices.DeleteFunc(outcome.Replies, func(r slacktest.Reply) bool { return strings.Contains(r.Text, "not done yet") })
		return outcome.Acked && (len(answers) > 0 || strings.HasPrefix(request, "button "))
	})
	var answer slacktest.Reply
	if len(answers) > 0 {
		answer = answers[0]
	}

	isRight := !strings.Contains(answer.Text, "Nothing was done") && !strings.Contains(answer.Text, "That failed")
	if who.level < r.needs {
		isRight = namesARoleAbove(answer.Text, who.level) && !answer.InChannel
	}
	if !isRight {
		return fmt.Errorf("it needs %s, and got %+v", r.needs, answer)
	}
	return nil
}

// actionsOutside returns Slack's unruled. A request covers the action with the longest name that it begins with.
func actionsOutside(actions []string) func([]rule) []string {
	return func(rules []rule) []string {
		unruled := slices.Clone(actions)
		for _, r := range rules {
			var covered string
			for _, action := range actions {
				if strings.HasPrefix(r.request+" ", action+" ") && len(action) > len(covered) {
					covered = action
				}
			}
			unruled = slices.DeleteFunc(unruled, func(action string) bool { return action == covered })
		}
		return unruled
	}
}

func TestASlackActionWithoutARuleShows(t *testing.T) {
	added := []string{"button cancel", "command runs cancel"}
	if unruled := actionsOutside(append(chat.Actions(), added...))(slackRules); !slices.Equal(unruled, added) {
		t.Errorf("the actions without a rule are %q", unruled)
	}
}
