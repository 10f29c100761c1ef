package slacktest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slack-go/slack"
)

// Tests that pass against the stand-in mean something only if it can say no.
func TestEnforcesSlacksRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New("#ops")
		connect := func(token string) *slack.Client {
			return slack.New(token, slack.OptionHTTPClient(s.Client()), slack.OptionAPIURL("http://slack.test"+APIPath))
		}
		api, text := connect(Token), slack.MsgOptionText("hi @here", false)
		post := func(api *slack.Client, channel string, option slack.MsgOption) error {
			_, _, err := api.PostMessage(channel, option)
			return err
		}
		want := func(err error, cause string) {
			t.Helper()
			if !strings.Contains(fmt.Sprint(err), cause) {
				t.Errorf("got %v, want %s", err, cause)
			}
		}
		id, ts, err := api.PostMessage("ops", text)
		want(err, "<nil>")
		update := func(channel, ts, text string) error {
			_, _, _, err := api.UpdateMessage(channel, ts, slack.MsgOptionText(text, false))
			return err
		}

		want(post(api, id, text), "retry after 1s")
		want(post(connect("other"), id, text), "invalid_auth")
		want(post(api, "#nowhere", text), "channel_not_found")
		time.Sleep(time.Second)
		header := slack.NewHeaderBlock(slack.NewTextBlockObject("plain_text", strings.Repeat("x", 151), false, false))
		want(post(api, id, slack.MsgOptionBlocks(header)), "invalid_blocks")
		want(post(api, id, slack.MsgOptionBlocks(slices.Repeat([]slack.Block{slack.NewDividerBlock()}, 51)...)), "invalid_blocks")
		want(update("#ops", ts, "x"), "channel_not_found")
		want(update(id, "1.2", "x"), "message_not_found")
		want(update(id, ts, strings.Repeat("x", 4001)), "msg_too_long")
		for range 47 {
			want(update(id, ts, "hi @here"), "<nil>")
		}
		want(update(id, ts, "x"), "retry after 1m")
		if got := s.Messages()[0].Mentions; !slices.Equal(got, []string{"!here"}) {
			t.Errorf("an update without parse mentions %v", got)
		}

		s.Outage(time.Second)
		want(post(api, id, text), "connection refused")
		time.AfterFunc(time.Minute, func() { want(post(api, id, text), "<nil>") })
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err = s.Wait(ctx, func(m []Message) bool { return len(m) == 2 })
		want(err, "<nil>")
		_, err = s.Wait(ctx, func(m []Message) bool { return len(m) == 3 })
		want(err, "having 2")
	})
}

func TestLengthsOfAWholeMessage(t *testing.T) {
	s := New("#ops", "#dev")
	api := slack.New(Token, slack.OptionHTTPClient(s.Client()), slack.OptionAPIURL("http://slack.test"+APIPath))

	section := slack.NewSectionBlock(slack.NewTextBlockObject("mrkdwn", strings.Repeat("x", 2_500), false, false), nil, nil)
	_, _, err := api.PostMessage("#dev", slack.MsgOptionBlocks(slices.Repeat([]slack.Block{section}, 5)...))
	if !strings.Contains(fmt.Sprint(err), "msg_blocks_too_long") {
		t.Errorf("five long sections: got %v", err)
	}

	if _, _, err := api.PostMessage("#ops", slack.MsgOptionText(strings.Repeat("x", 4_900), false)); err != nil {
		t.Fatal(err)
	}
	if got := len(s.Messages()); got != 2 {
		t.Errorf("4,900 characters became %d messages, want 2", got)
	}
}
