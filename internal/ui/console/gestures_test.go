package console

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/chromedp/chromedp"
)

// await waits until a script's value is want.
func (b *browser) await(script, want string) {
	b.Helper()
	b.n.Eventually(func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
		if err == nil && got != want {
			err = fmt.Errorf("%s is %q, want %q", script, got, want)
		}
		return err
	})
}

// expect checks a script's value at once.
func (b *browser) expect(script, want string) {
	b.Helper()
	if got := b.eval(script); got != want {
		b.Errorf("%s is %q, want %q", script, got, want)
	}
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// texts is a script that joins the texts of all that selector picks.
func texts(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map((each) => each.textContent.trim()).join('|')", selector)
}

// pointAt moves the mouse to the middle of an element.
func (b *browser) pointAt(selector string) {
	b.Helper()
	middle := b.eval("((box) => [box.x + box.width / 2, box.y + box.height / 2])(" + element(selector) + ".getBoundingClientRect())")
	x, y, _ := strings.Cut(middle, ",")
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, must(strconv.ParseFloat(x, 64)), must(strconv.ParseFloat(y, 64))))
}

// goBack presses Back, and waits for the page at a path.
func (b *browser) goBack(to string) {
	b.Helper()
	b.eval("setTimeout(() => history.back())")
	b.await("document.readyState + ' ' + location.pathname + location.search", "complete "+to)
}

// click does not wait for what follows.
func (b *browser) click(selector string) {
	b.Helper()
	b.eval(element(selector) + ".click()")
}

// send sends an event, and returns the path of its page.
func (b *browser) send(tag, data string) string {
	b.Helper()
	b.n.MustRun("send", "--file", b.n.Write("event.json", fmt.Sprintf(`{"tag": %q, "data": %s}`, tag, data)))
	stored := b.n.Events("*")
	for i := len(stored) - 1; stored[i].Tag != tag; i-- {
		stored = stored[:i]
	}
	return fmt.Sprint("/events/", stored[len(stored)-1].Seq)
}

// sendFailures makes a failed run for each key.
func (b *browser) sendFailures(keys ...string) {
	b.Helper()
	var file strings.Builder
	for _, key := range keys {
		fmt.Fprintf(&file, `{"tag": "app/verify", "data": {"id": %q}}`+"\n", key)
	}
	b.n.Run("send", "--wait", "--file", b.n.Write("failures.jsonl", file.String()))
}
