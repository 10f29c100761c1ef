package slack

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/natron/natron/internal/testrig/sinktest"
	"github.com/natron/natron/sinks"
)

func textObject(kind string, text sinks.Text) map[string]any {
	return map[string]any{"type": sinktest.Fill(kind), "text": text}
}

func TestEscapeMarkup(t *testing.T) {
	for _, tc := range []struct{ written, filled, want string }{
		{"<!here> {}", "<!channel> & co", "<!here> &lt;!channel&gt; &amp; co"},
		{"<{}|run>", "https://n.test/r?a=1&b=2", "<https://n.test/r?a=1&amp;b=2|run>"},
		{"<{}|run>", "!channel", "<%21channel|run>"},
		{"<{}>", "@U123", "<%40U123>"},
		{"<https://n.test/{}|run>", "a|b> <!here\n", "<https://n.test/a%7Cb%3E%20%3C!here%0A|run>"},
		{"<https://n.test|see {}>", "a>\n<!here>", "<https://n.test|see a&gt; &lt;!here&gt;>"},
		{"<@{}>", "U123", "<@U123>"},
		{"1 < {} > 0", "a b", "1 &lt; a b > 0"},
		{"<{}", "!here", "&lt;!here"},
		{"<{}|x>", "", "&lt;|x>"},
	} {
		if got := escapeMarkup(sinktest.Fill(tc.written, tc.filled)); got != tc.want {
			t.Errorf("%q with %q: got %q, want %q", tc.written, tc.filled, got, tc.want)
		}
	}
}

func TestEventTextNotifiesNobody(t *testing.T) {
	pieces := []string{"<!channel>", "@here", "!everyone", "@U123", "<", ">", "|", " ", "\n", "&", "\x00", "x"}
	frames := []string{"{} {}", "<{}|{}>", "<{}{}>", "<https://n.test/{}|a {}>", "< {}> <{}", "```{}```{}"}
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() (s string) {
		for range rng.IntN(4) {
			s += pieces[rng.IntN(len(pieces))]
		}
		return s
	}
	bubble(t, withToken, func(r *rig) {
		for i := range 300 {
			text := sinktest.Fill(frames[i%len(frames)], random(), random())
			args, err := prepare(sinks.Args{"text": text, "blocks": []any{
				map[string]any{"type": sinktest.Fill("section"), "text": map[string]any{"type": sinktest.Fill("mrkdwn"), "text": text, "verbatim": false}},
				map[string]any{"type": sinktest.Fill("header"), "text": textObject("plain_text", text)},
				textObject("markdown", sinktest.Fill("{}", random())),
			}})
			if err != nil {
				r.t.Fatal(err)
			}
			run := fmt.Sprint(i)
			r.do(run, "post", args)
			r.do(run, "plain", sinks.Args{"text": "x"})
			r.do(run, "update", sinks.Args{"text": args["text"], "update": "plain"})
		}
		r.do("author", "post", sinks.Args{"text": escapeMarkup(sinktest.Fill("<!here> {}", "x"))})
		r.pass(time.Hour)
		r.wantDelivered(901)
		for _, m := range r.slack.Messages() {
			if byAuthor := m.Text == "<!here> x"; byAuthor != (len(m.Mentions) > 0) {
				r.t.Errorf("%q, %s mentions %v", m.Text, m.Blocks, m.Mentions)
			}
		}
	})
}

func TestFilledBlockCannotBroadcast(t *testing.T) {
	_, err := prepare(sinks.Args{"blocks": []any{map[string]any{"type": sinktest.Fill("{}", "broadcast"), "range": sinktest.Fill("here")}}})
	if err == nil || !strings.Contains(err.Error(), "raw()") {
		t.Errorf("got %v", err)
	}
}

func TestShorten(t *testing.T) {
	text := "Failed:\n```\n" + strings.Repeat("state failed\n", 20) + "```"
	if got, want := characters(104).shorten(text), "Failed:\n```\nstate failed\nstate failed\n```\n… 19 more lines left out"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	pieces := []string{"&amp;", "&lt;", "é", "🔥", "word ", fence + "\n", "\n", "<https://n.test|a b>"}
	intact := regexp.MustCompile(`^(&amp;|&lt;|<[^<>]*>|[^&<>])*$`)
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 500 {
		var b strings.Builder
		for range 200 {
			b.WriteString(pieces[rng.IntN(len(pieces))])
		}
		text := b.String()
		if i%2 == 0 {
			text = strings.ReplaceAll(text, "\n", " ")
		}
		l := limit{100 + rng.IntN(300), utf8.RuneLen}
		got, clipped := l.shorten(text), l.clip(text)
		if len(got) > l.most || !utf8.ValidString(got) || !intact.MatchString(got) || strings.Count(got, fence)%2 == 1 || !strings.HasSuffix(got, "left out") {
			t.Fatalf("shortened to %d: %q", l.most, got)
		}
		if len(clipped) > l.most || !utf8.ValidString(clipped) || !intact.MatchString(clipped) {
			t.Fatalf("clipped to %d: %q", l.most, clipped)
		}
	}
}

func TestOverlongMessagesArrive(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		long := sinktest.Fill(strings.Repeat("état changé\n", 5000))
		blocks := append([]any{
			map[string]any{"type": sinktest.Fill("header"), "text": textObject("plain_text", long)},
			map[string]any{"type": sinktest.Fill("section"), "text": textObject("mrkdwn", long), "fields": slices.Repeat([]any{textObject("mrkdwn", long)}, 12)},
			map[string]any{"type": sinktest.Fill("context"), "elements": []any{map[string]any{"type": sinktest.Fill("mrkdwn"), "text": 7}, textObject("mrkdwn", sinktest.Fill("{}", ""))}},
		}, slices.Repeat([]any{map[string]any{"type": sinktest.Fill("divider")}}, 60)...)
		args, err := prepare(sinks.Args{"text": long, "blocks": blocks})
		if err != nil {
			r.t.Fatal(err)
		}
		r.do("run", "a", args)
		r.do("run", "b", sinks.Args{"text": "short"})
		r.do("run", "c", sinks.Args{"text": args["text"], "update": "b"})
		r.pass(time.Minute)
		r.wantDelivered(3)
		for _, m := range r.slack.Messages() {
			if !strings.HasSuffix(m.Text, "more lines left out") {
				r.t.Errorf("ends with %q", m.Text[max(len(m.Text)-50, 0):])
			}
		}
		if got := r.slack.Messages()[0].Blocks; !strings.Contains(got, "14 more blocks left out") || !strings.Contains(got, "3 more items left out") {
			r.t.Error("the blocks do not say what was left out")
		}
	})
}

func TestCheck(t *testing.T) {
	check := New(Config{Token: "x"}).Kind().Check
	for want, args := range map[string]sinks.Args{
		"text or blocks":   {"channel": "a"},
		"thread or update": {"text": nil, "thread": "a", "update": "a"},
		"not blocks":       {"blocks": nil, "group": "g"},
		"group or thread":  {"text": nil, "group": "g", "thread": "a"},
		"no channel":       {"text": "x"},
	} {
		if err := check(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", args, err, want)
		}
	}
	if err := check(sinks.Args{"text": nil, "channel": nil}); err != nil {
		t.Error(err)
	}
	if New(Config{}).Kind().Unavailable == "" {
		t.Error("available with neither token nor webhook")
	}
}
