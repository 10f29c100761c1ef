package slack

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/sinks"
)

func TestLongPostStaysOneMessage(t *testing.T) {
	for _, cfg := range []Config{withToken, withWebhook} {
		bubble(t, cfg, func(r *rig) {
			r.do("run", "a", sinks.Args{"text": "```\n" + strings.Repeat("state failed\n", 400) + "```"})
			r.pass(time.Minute)
			messages := r.slack.Messages()
			if len(messages) != 1 || !strings.HasSuffix(messages[0].Text, "```\n… 99 more lines left out") {
				t.Errorf("got %d messages, of which the first is %q", len(messages), messages[0].Text)
			}
		})
	}
}

func sectionOf(text string) any {
	return map[string]any{"type": "section", "text": map[string]any{"type": "mrkdwn", "text": text, "verbatim": true}}
}

func richTextOf(text string) any {
	part := map[string]any{"type": "rich_text_preformatted", "elements": []any{map[string]any{"type": "text", "text": text}}}
	return map[string]any{"type": "rich_text", "elements": []any{part}}
}

func TestLongTextsGiveWayBeforeBlocksDo(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		long := strings.Repeat("state failed\n", 220)
		blocks := append(slices.Repeat([]any{sectionOf(long)}, 6), richTextOf(long+long), sectionOf("the last word"))
		r.do("run", "a", sinks.Args{"blocks": blocks})
		r.pass(time.Minute)
		r.wantDelivered(1)
		got := r.slack.Messages()[0].Blocks
		if strings.Count(got, "more lines left out") != 7 || !strings.Contains(got, "the last word") || len(got) < 11_000 {
			t.Errorf("got %d bytes: %s", len(got), got)
		}
	})
}

func TestBlocksOfAnyLengthArrive(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		const messages = 40
		random := rand.New(rand.NewPCG(7, 8))
		pieces := []string{"word ", "é\n", "🔥", `"`, "&amp;"}
		for i := range messages {
			var blocks []any
			for range 1 + random.IntN(60) {
				text := strings.Repeat(pieces[random.IntN(len(pieces))], 1<<random.IntN(12))
				blocks = append(blocks, []func(string) any{sectionOf, richTextOf}[random.IntN(2)](text))
			}
			r.do(fmt.Sprint(i), "a", sinks.Args{"blocks": blocks})
		}
		r.pass(time.Hour)
		r.wantDelivered(messages)
	})
}

func TestMessagesWaitOutAMigration(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		r.slack.Fail("team_added_to_org", "org_login_required", "team_added_to_org")
		r.do("run", "a", sinks.Args{"text": "hello"})
		r.pass(time.Minute)
		r.wantDelivered(1)
		r.wantSlack("#ops hello")
	})
}

func TestMessagesWaitForANewToken(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		r.slack.RotateToken("xoxb-next")
		r.do("run", "a", sinks.Args{"text": "one"})
		r.do("run", "b", sinks.Args{"text": "two"})
		r.pass(time.Hour)
		_, pending, lost := r.filed()
		if len(lost) > 0 || len(pending) != 2 || !strings.Contains(pending[0].Error, "token_expired for #ops: set slack.token") {
			t.Errorf("pending %v, lost %v", pending, lost)
		}

		r.cfg.Token = "xoxb-next"
		if err := r.courier.(*courier).SetCredentials(r.cfg); err != nil {
			t.Fatal(err)
		}
		r.pass(time.Minute)
		r.wantDelivered(2)
		r.wantSlack("#ops one", "#ops two")
	})
}
