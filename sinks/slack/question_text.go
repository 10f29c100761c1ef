package slack

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/button"
)

var (
	// An answer's line is short enough for approval.MaxCount of them to fit one section.
	answerLimit = characters(130)
	detailLimit = characters(300)
	// noticeLimit leaves room for the question in the text of the notification.
	noticeLimit = byteLimit(2_000)
)

// doors says where an answer was given.
var doors = map[string]string{"slack": "in Slack", "console": "in the console", "api": "by command"}

// questionContent draws a question as it stands. The engine does not say which of its
// text was filled in, so all of it stays text, in a block apart from what Natron says.
func questionContent(news approval.News, hasButtons bool) (content, error) {
	question := escape(cmp.Or(news.Text, "May this run go on?"))
	standing := describeStanding(&news.Question)
	footer := []any{sectionBlock(plainText(standing)), describeAsker(news)}
	target := button.Target{Run: news.Run.ID, Question: news.ID}
	switch {
	case !news.IsOpen():
	case hasButtons:
		footer = append(footer, actionsBlock(
			buttonElement("Approve", "primary", button.Approve, target),
			buttonElement("Deny", "danger", button.Deny, target),
		))
	default:
		hint := fmt.Sprintf("Answer in the console, or with: natron runs approve %s --step %s", news.Run.ID, news.Step)
		footer = append(footer, contextBlock(escape(hint)))
	}
	blocks, err := fitBlocks([]any{sectionBlock(plainText(question))}, footer)
	text := updateLimit.shorten(noticeLimit.clip(question) + "\n" + standing)
	return content{Text: text, Blocks: blocks}, err
}

// describeStanding has a heading, and then a line for each answer.
func describeStanding(q *approval.Question) string {
	lines := []string{detailLimit.clip(escapeLabel(headingOf(q)))}
	for _, a := range q.Answers {
		lines = append(lines, answerLimit.clip(escapeLabel(describeAnswer(a))))
	}
	return strings.Join(lines, "\n")
}

func headingOf(q *approval.Question) string {
	tally := fmt.Sprintf("%d of %d", len(q.Answers), q.Count)
	switch q.State {
	case approval.Approved:
		return "✅ Approved by " + q.Deciders()
	case approval.Denied:
		return "❌ Denied by " + q.Deciders()
	case approval.TimedOut:
		return "⌛ Timed out, with " + tally + " approvals"
	case approval.Cancelled:
		return "🚫 No longer asked: " + q.Reason
	}
	heading := "⏳ Needs approval, and has " + tally + "."
	if q.IsRenewed {
		heading += " It is asked again, as the rule has changed."
	}
	if terms := fmt.Sprint(q.Terms); terms != "" {
		heading += " It takes " + terms + "."
	}
	return heading
}

func describeAnswer(a approval.Answer) string {
	name := a.By
	if a.Unverified {
		name = "(unverified) " + name // in front, where no long name can push it out
	}
	text := fmt.Sprintf("%s %s %s", name, a.Verb(), cmp.Or(doors[a.Via], "via "+a.Via))
	if a.Reason != "" {
		text += ": " + a.Reason
	}
	return text
}

// describeAsker links to the run, and gives the time that is left in the reader's own zone.
func describeAsker(news approval.News) map[string]any {
	run := "Run " + escapeLabel(news.Run.ID)
	if news.Run.URL != "" {
		run = fmt.Sprintf("<%s|%s>", escapeTarget(news.Run.URL), run)
	}
	about := "rule " + news.Run.Rule
	if subject := cmp.Or(news.Run.Part, news.Run.Minion, news.Run.Key); subject != "" {
		about += ", for " + subject
	}
	elements := []any{markupText(run), plainText(detailLimit.clip(escapeLabel(about)))}
	if news.IsOpen() && !news.Until.IsZero() {
		const date = "<!date^%d^until {date_short_pretty} {time}|until %s>"
		elements = append(elements, markupText(fmt.Sprintf(date, news.Until.Unix(), news.Until.UTC().Format(time.RFC3339))))
	}
	return map[string]any{"type": "context", "elements": elements}
}
