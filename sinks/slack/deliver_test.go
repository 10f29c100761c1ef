package slack

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/sinks"
)

func TestNoticesArriveInOrderThroughRateLimitsAndAnOutage(t *testing.T) {
	for name, cfg := range map[string]Config{"token": withToken, "webhook": withWebhook} {
		t.Run(name, func(t *testing.T) {
			bubble(t, cfg, func(r *rig) {
				r.slack.RateLimit(7 * time.Second)
				var want []string
				for i := range 200 {
					run := fmt.Sprint("node", i)
					r.do(run, "notice", sinks.Args{"text": run})
					r.end(run, succeeded, "")
					want = append(want, "#ops "+run)
				}
				r.wantSlack() // every run is over before Slack has taken a thing
				r.pass(50 * time.Second)
				r.slack.Outage(30 * time.Second)
				r.pass(time.Minute)
				r.slack.RateLimit(45 * time.Second)
				r.slack.RateLimit(time.Second)
				r.pass(4 * time.Minute)

				r.wantSlack(want...)
				r.wantDelivered(200)
				r.wantPolite()
				r.wantEmptyLedger()
				if _, pending, _ := r.filed(); len(pending) == 0 || len(pending) > 200 {
					r.t.Errorf("%d progress reports, want at most one for each delayed step", len(pending))
				}
			})
		})
	}
}

func TestThreadsAndUpdates(t *testing.T) {
	type steps []sinks.Args // their ids are a, b, c…
	for name, tc := range map[string]struct {
		steps steps
		want  []string
	}{
		"update":               {steps{{"text": "1", "channel": "dev"}, {"text": "2", "update": "a"}}, []string{"#dev 2"}},
		"update of an update":  {steps{{"text": "1"}, {"text": "2", "update": "a"}, {"text": "3", "update": "b"}}, []string{"#ops 3"}},
		"thread of an update":  {steps{{"text": "1"}, {"text": "2", "update": "a"}, {"text": "3", "thread": "b"}}, []string{"#ops 2", "#ops 2 > 3"}},
		"thread of a reply":    {steps{{"text": "1", "channel": "#dev"}, {"text": "2", "thread": "a"}, {"text": "3", "thread": "b"}}, []string{"#dev 1", "#dev 1 > 2", "#dev 1 > 3"}},
		"update of a reply":    {steps{{"text": "1"}, {"text": "2", "thread": "a"}, {"text": "3", "update": "b"}}, []string{"#ops 1", "#ops 1 > 3"}},
		"thread of nothing":    {steps{{"text": "1", "thread": "skipped"}}, []string{"#ops 1"}},
		"updates of nothing":   {steps{{"text": "1", "update": "skipped"}, {"text": "2", "update": "skipped"}}, []string{"#ops 2"}},
		"the parent's channel": {steps{{"text": "1"}, {"text": "2", "thread": "a", "channel": "dev"}}, []string{"#ops 1", "#ops 1 > 2"}},
	} {
		for _, gap := range []time.Duration{0, time.Minute} {
			t.Run(fmt.Sprint(name, " after ", gap), func(t *testing.T) {
				bubble(t, withToken, func(r *rig) {
					for i, args := range tc.steps {
						r.do("run", string(rune('a'+i)), args)
						r.pass(gap)
					}
					r.end("run", succeeded, "")
					r.pass(time.Minute)
					r.wantSlack(tc.want...)
					r.wantDelivered(len(tc.steps))
					r.wantEmptyLedger()
				})
			})
		}
	}
}

func TestOnlyTheNewestUpdateIsSent(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		r.do("run", "post", sinks.Args{"text": "start", "blocks": []any{map[string]any{"type": "divider"}}})
		for i := range 20 {
			r.do("run", fmt.Sprint("update", i), sinks.Args{"text": fmt.Sprint(i), "update": "post"})
		}
		r.pass(time.Minute)
		r.wantSlack("#ops 19")
		r.wantDelivered(21)
		if m := r.slack.Messages()[0]; m.Updates != 1 || m.Blocks != "" {
			r.t.Errorf("%d updates, blocks %q; want 1, and the old blocks gone", m.Updates, m.Blocks)
		}
	})
}

func TestPacingKnowsAChannelByNameAndByID(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		var want []string
		for i := range 60 {
			run := fmt.Sprint(i)
			r.do(run, "post", sinks.Args{"text": "start", "channel": []string{"#ops", "ops", r.slack.ChannelID("#ops")}[i%3]})
			r.do(run, "other", sinks.Args{"text": "start", "channel": "dev"})
			want = append(want, run)
		}
		r.pass(2 * time.Minute)
		before := r.slack.Stats().TooFast // until Slack has told the id, the two spellings can collide
		for _, run := range want {
			r.do(run, "update", sinks.Args{"text": run, "update": "post"})
			r.do(run, "update2", sinks.Args{"text": "done", "update": "other"})
		}
		r.pass(5 * time.Minute)
		var got []string
		for _, m := range r.slack.Messages() {
			if m.Channel == "#ops" {
				got = append(got, m.Text)
			}
		}
		if after := r.slack.Stats().TooFast; !slices.Equal(got, want) || before > 1 || after > before {
			r.t.Errorf("%d, then %d requests too fast; order %v", before, after, got)
		}
		r.wantDelivered(240)
	})
}

func TestErrorClasses(t *testing.T) {
	for _, code := range []string{"ratelimited", "service_unavailable", "internal_error", "fatal_error", "request_timeout"} {
		bubble(t, withToken, func(r *rig) {
			r.slack.Fail(code, code)
			r.do("run", "a", sinks.Args{"text": code})
			r.pass(time.Minute)
			r.wantSlack("#ops " + code)
			r.wantDelivered(1)
		})
	}
	for code, mend := range fixes {
		bubble(t, withToken, func(r *rig) {
			r.slack.Fail(code)
			r.do("run", "a", sinks.Args{"text": "1"})
			r.do("run", "b", sinks.Args{"text": "2", "update": "a"})
			r.pass(time.Minute)
			r.wantLost(code, "#ops", mend)
			r.wantSlack("#ops 2")
		})
	}
	for _, code := range []string{"message_not_found", "cant_update_message", "edit_window_closed"} {
		bubble(t, withToken, func(r *rig) {
			r.do("run", "a", sinks.Args{"text": "1"})
			r.pass(time.Minute)
			r.slack.Fail(code)
			r.do("run", "b", sinks.Args{"text": "2", "update": "a"})
			r.pass(time.Minute)
			r.do("run", "c", sinks.Args{"text": "3", "update": "a"})
			r.pass(time.Minute)
			r.wantSlack("#ops 1", "#ops 3")
			r.wantDelivered(3)
		})
	}
}

func TestReplyToADeletedMessageIsPostedAfresh(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		r.do("run", "a", sinks.Args{"text": "1"})
		r.pass(time.Minute)
		r.slack.Delete(r.slack.Messages()[0].TS)
		r.do("run", "b", sinks.Args{"text": "2", "thread": "a"})
		r.pass(time.Minute)
		r.wantSlack("#ops 2")
	})
}

func TestWebhookPostsEverythingAndKeepsItsURLSecret(t *testing.T) {
	bubble(t, withWebhook, func(r *rig) {
		r.slack.Outage(time.Minute)
		r.slack.Fail("channel_is_archived")
		r.do("run", "lost", sinks.Args{"text": "0"})
		r.do("run", "a", sinks.Args{"text": "1", "channel": "dev"})
		r.do("run", "b", sinks.Args{"text": "2", "update": "a"})
		r.do("run", "c", sinks.Args{"text": "3", "thread": "a"})
		r.pass(5 * time.Minute)
		r.wantSlack("#ops 1", "#ops 2", "#ops 3")
		r.wantLost("410", "archived")
		said := fmt.Sprintf("%v %s %s", r.receipts, &r.log, r.entries)
		if !strings.Contains(said, "connection refused") || strings.Contains(said, slacktest.WebhookPath) {
			r.t.Errorf("want the cause without the URL: %s", said)
		}
	})
}

func TestGivesUpAfterADay(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		r.slack.Outage(25 * time.Hour)
		r.do("old", "a", sinks.Args{"text": "old"})
		r.pass(2 * time.Hour)
		r.do("new", "a", sinks.Args{"text": "new"})
		r.pass(23*time.Hour + maxBackoff)
		r.wantLost("24 hours", "connection refused")
		r.wantSlack("#ops new")
		if _, pending, _ := r.filed(); len(pending) != 2 {
			r.t.Errorf("progress reports %v, want one for each step", pending)
		}
	})
}

func TestQueueIsBounded(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		r.slack.Outage(time.Hour)
		var wg sync.WaitGroup
		for worker := range 100 {
			wg.Go(func() {
				for i := range maxQueued / 100 {
					r.call(call(fmt.Sprint(worker, "-", i), "a", sinks.Args{"text": "x"}))
				}
			})
		}
		wg.Wait()
		for range 2 {
			r.call(call("last", "a", sinks.Args{"text": "x"}))
		}
		r.wantLost("limit of 20000 messages")
	})
}

func TestRepeatedCallPostsOnce(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		c := call("run", "a", sinks.Args{"text": "once"})
		r.call(c)
		r.call(c)
		r.pass(time.Minute)
		r.crash()
		r.call(c)
		r.pass(time.Minute)
		r.wantSlack("#ops once")
		r.wantDelivered(1)
	})
}

func TestRetryUpdatesTheFailedRunsMessage(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		for _, run := range []string{"retried", "forgotten"} {
			r.do(run, "a", sinks.Args{"text": run})
			r.end(run, failed, "no")
		}
		r.pass(6 * 24 * time.Hour)
		r.crash()
		r.do("retried", "b", sinks.Args{"text": "mended", "update": "a"})
		r.end("retried", succeeded, "")
		r.pass(25 * time.Hour)
		r.wantSlack("#ops mended", "#ops forgotten")
		r.wantEmptyLedger()
	})
}

func TestCrashesLoseNothing(t *testing.T) {
	const runs = 20
	for seed := range uint64(25) {
		bubble(t, withToken, func(r *rig) {
			rng := rand.New(rand.NewPCG(seed, 1))
			crashes := 0
			// As the reactor does, make a call again if a crash came before its end was on record.
			try := func(act func(sinks.Courier) error) {
				for again := true; again; {
					done, c := make(chan error, 1), r.courier
					go func() { done <- act(c) }()
					time.Sleep(time.Duration(rng.IntN(4000)) * time.Microsecond)
					if again = rng.IntN(8) == 0; again {
						r.crash()
						crashes++
					}
					if err := <-done; err != nil && !again {
						r.t.Fatalf("seed %d: %v", seed, err)
					}
				}
				if rng.IntN(20) == 0 {
					r.slack.Outage(10 * time.Second)
				}
				time.Sleep(time.Duration(rng.IntN(3)) * time.Second)
			}
			for i := range runs {
				run := fmt.Sprint("node", i)
				for _, c := range []sinks.Call{
					call(run, "post", sinks.Args{"text": "start " + run}),
					call(run, "line", sinks.Args{"text": run, "group": "g", "channel": "dev"}),
					call(run, "reply", sinks.Args{"text": "reply " + run, "thread": "post"}),
					call(run, "update", sinks.Args{"text": "done " + run, "update": "post"}),
				} {
					try(func(courier sinks.Courier) error { _, err := courier.Do(r.t.Context(), c); return err })
				}
				try(func(c sinks.Courier) error {
					return c.End(r.t.Context(), sinks.End{Run: sinks.Run{ID: run}, Status: succeeded})
				})
			}
			r.pass(2 * time.Hour)

			byTS, seen, group := map[string]string{}, map[string]bool{}, ""
			for _, m := range r.slack.Messages() {
				byTS[m.TS] = m.Text
				seen[byTS[m.ThreadTS]+">"+m.Text] = true
				if m.Channel == "#dev" {
					group = m.Text
				}
			}
			for i := range runs {
				if !seen[fmt.Sprintf("done node%d>reply node%[1]d", i)] {
					r.t.Errorf("seed %d: node%d lacks its update or its reply", seed, i)
				}
			}
			if !strings.HasPrefix(group, "*g*: 0 running, 20 succeeded, 0 failed") || len(byTS) > 2*runs+1+crashes {
				r.t.Errorf("seed %d: %d messages after %d crashes, with the group as %q", seed, len(byTS), crashes, group)
			}
			r.wantDelivered(4 * runs)
			r.wantEmptyLedger()
		})
	}
}

func TestOpenRefusesAnotherFormat(t *testing.T) {
	err := New(withToken).Open(map[string]json.RawMessage{"v2/run/1": []byte("{}")}, nil)
	if err == nil || !strings.Contains(err.Error(), "format") {
		t.Errorf("got %v", err)
	}
}

func TestVerify(t *testing.T) {
	server := httptest.NewServer(slacktest.New("#ops"))
	defer server.Close()
	if err := Verify(t.Context(), Config{Token: slacktest.Token + "\n", APIURL: server.URL + "/api"}); err != nil {
		t.Error(err)
	}
	for want, cfg := range map[string]Config{
		"invalid_auth: set slack.token": {Token: "wrong", APIURL: server.URL + slacktest.APIPath},
		"set slack.token or":            {},
		"slack.webhook_url is not":      {WebhookURL: "services/secret"},
	} {
		if err := Verify(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
