package slack

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/sinks"
)

// rollout takes nodes through a group, 100 at a time. Every 50th fails.
func rollout(r *rig, nodes int, each time.Duration) {
	var wg sync.WaitGroup
	for worker := range 100 {
		wg.Go(func() {
			for i := worker; i < nodes; i += 100 {
				node := fmt.Sprint("nœud", i)
				r.call(call(node, "start", sinks.Args{"text": "Provisioning " + node, "group": "rollout"}))
				time.Sleep(each + time.Duration(worker)*each/100)
				if i%50 == 49 {
					r.end(node, failed, "nginx: <no such package>\nE: 100")
					continue
				}
				r.call(call(node, "done", sinks.Args{"text": "3 changed", "update": "start"}))
				r.end(node, succeeded, "")
			}
		})
	}
	wg.Wait()
}

func TestRolloutIsOneMessage(t *testing.T) {
	for _, nodes := range []int{200, 10_000} {
		bubble(t, withToken, func(r *rig) {
			r.slack.RateLimit(5 * time.Second)
			time.AfterFunc(20*time.Second, func() { r.slack.Outage(30 * time.Second) })
			rollout(r, nodes, 4000*time.Second/time.Duration(nodes))
			r.pass(2 * time.Minute)

			messages := r.slack.Messages()
			if len(messages) != 1 {
				r.t.Fatalf("%d messages, want 1", len(messages))
			}
			lines, failures := strings.Split(messages[0].Text, "\n"), nodes/50
			shown := lines[1 : len(lines)-1]
			if want := fmt.Sprintf("*rollout*: 0 running, %d succeeded, %d failed", nodes-failures, failures); lines[0] != want {
				r.t.Errorf("heading %q, want %q", lines[0], want)
			}
			if want := fmt.Sprintf("… %d more lines left out", nodes-len(shown)); lines[len(lines)-1] != want || len(shown) < 30 {
				r.t.Errorf("last line %q after %d, want %q", lines[len(lines)-1], len(shown), want)
			}
			for i, line := range shown {
				if (i < failures) != (strings.HasPrefix(line, ":x: Provisioning") && strings.HasSuffix(line, "9 — nginx: &lt;no such package&gt; E: 100")) {
					r.t.Errorf("line %d is %q, with %d failures", i, line, failures)
				}
			}
			if len(messages[0].Text) > 4000 || r.largest > 500 {
				r.t.Errorf("the message has %d bytes, and the largest ledger entry %d", len(messages[0].Text), r.largest)
			}
			r.wantDelivered(2*nodes - failures)
			r.wantPolite()
			r.pass(keepFailed + time.Hour)
			r.wantEmptyLedger()
		})
	}
}

func TestGroupLife(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		r.slack.Outage(10 * time.Second)
		r.do("a", "start", sinks.Args{"text": "booting\n```\nnow```", "group": "g", "channel": "#dev"})
		r.do("b", "start", sinks.Args{"text": "b starts", "group": "g", "channel": "dev"})
		r.end("a", failed, "password: hunter2")
		r.end("b", cancelled, "by ann")
		r.end("b", cancelled, "by ann")
		r.pass(5 * time.Second)
		r.wantDelivered(0)
		r.pass(time.Minute)
		r.wantDelivered(2)
		r.wantSlack("#dev *g*: 0 running, 0 succeeded, 1 failed, 1 cancelled\n:x: a: booting now — password: ********\n:no_entry_sign: b starts — by ann")

		r.pass(50 * time.Minute)
		r.crash()
		r.do("a", "again", sinks.Args{"text": "retry", "group": "g"})
		r.pass(3 * time.Hour) // a running run holds the group open
		r.wantSlack("#dev *g*: 1 running, 0 succeeded, 0 failed, 1 cancelled\n:no_entry_sign: b starts — by ann\n:hourglass_flowing_sand: a: retry")

		r.do("a", "reply", sinks.Args{"text": "details", "thread": "start"})
		r.end("a", succeeded, "")
		r.pass(groupLinger)
		r.do("c", "start", sinks.Args{"text": "c", "group": "g", "channel": "dev"})
		r.pass(time.Minute)
		first := "*g*: 0 running, 1 succeeded, 0 failed, 1 cancelled\n:no_entry_sign: b starts — by ann\n:white_check_mark: a: retry"
		r.wantSlack("#dev "+first, "#dev "+first+" > details", "#dev *g*: 1 running, 0 succeeded, 0 failed\n:hourglass_flowing_sand: c")
	})
}

func TestGroupOnAWebhookDoesNotFlood(t *testing.T) {
	bubble(t, withWebhook, func(r *rig) {
		start := time.Now()
		time.AfterFunc(time.Minute, func() { r.call(call("other", "a", sinks.Args{"text": "not held up"})) })
		rollout(r, 200, 4*time.Minute) // 16 minutes in all
		r.pass(lastDigestGap)
		messages := r.slack.Messages()
		last := messages[len(messages)-1].Text
		if len(messages) > 6 || !strings.HasPrefix(last, "*rollout*: 0 running, 196 succeeded, 4 failed") {
			r.t.Errorf("%d messages, ending with %.60q", len(messages), last)
		}
		if m := messages[1]; m.Text != "not held up" || m.Posted.Sub(start) > time.Minute+time.Second {
			r.t.Errorf("second message %.60q after %s", m.Text, m.Posted.Sub(start))
		}
		r.wantDelivered(397)
	})
}
