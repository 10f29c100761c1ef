package socket

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/internal/testrig/slacktest"
)

// A rig is a workspace on a fake clock.
type rig struct {
	*slacktest.Server
	t       *testing.T
	ctx     context.Context
	running sync.WaitGroup
	log     bytes.Buffer
	logger  *slog.Logger
}

func bubble(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		r := &rig{Server: slacktest.New("#ops"), t: t, ctx: ctx}
		r.logger = slog.New(slog.NewTextHandler(&r.log, nil))
		defer func() {
			stop()
			r.running.Wait()
			pass(time.Minute)
			if n := r.Connections(); n > 0 {
				t.Errorf("%d connections were left open", n)
			}
			if log := r.log.String(); strings.Contains(log, "ticket") || strings.Contains(log, "xapp-1") {
				t.Errorf("the log has a secret:\n%s", log)
			}
		}()
		test(r)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) link(appToken string) *Link {
	return New(Config{
		AppToken:  appToken,
		BotToken:  slacktest.Token,
		APIURL:    "http://slack.test" + slacktest.APIPath,
		Transport: r.Client().Transport,
		Dial:      r.Dial,
		Logger:    r.logger,
	})
}

func (r *rig) start(appToken string, handle Handler) *Link {
	l := r.link(appToken)
	r.running.Go(func() { l.Run(r.ctx, handle) })
	synctest.Wait()
	return l
}

func ack(_ context.Context, e *Envelope) { _ = e.AckWith(Reply{Text: e.Team}) }

func (r *rig) command() *slacktest.Interaction {
	r.t.Helper()
	sent, err := r.Command(slacktest.Member("U1"), "/natron help")
	if err != nil {
		r.t.Fatal(err)
	}
	synctest.Wait()
	return sent
}

func (r *rig) wantAnswer() {
	r.t.Helper()
	if got := r.command().Outcome(); len(got.Replies) != 1 || got.Replies[0].Text != slacktest.TeamID {
		r.t.Fatalf("a command came to %+v", got)
	}
}

func (r *rig) wantState(l *Link, connected bool, lastError string) {
	r.t.Helper()
	got := l.State()
	if got.Connected != connected || !strings.Contains(got.LastError, lastError) || lastError == "" && got.Failures > 0 {
		r.t.Errorf("the state is %+v, want connected %v and the error %q", got, connected, lastError)
	}
}

func TestNoCommandIsLostWhileSlackRefreshes(t *testing.T) {
	bubble(t, func(r *rig) {
		l := r.start(slacktest.AppToken, ack)
		random := rand.New(rand.NewPCG(1, 2))
		const refreshes = 20
		for range refreshes {
			// The old connection must serve for as long as the next cannot be had.
			r.FailToOpen(slices.Repeat([]string{"internal_error"}, random.IntN(4))...)
			r.Disconnect(slacktest.Warning)
			for range 40 {
				r.wantAnswer()
				pass(time.Duration(random.IntN(1000)) * time.Millisecond)
			}
			pass(time.Minute)
		}
		r.wantState(l, true, "internal_error")
		if got := r.Stats().Hellos; got != refreshes+1 || r.Connections() != 1 {
			t.Errorf("%d refreshes took %d connections, of which %d are open", refreshes, got, r.Connections())
		}
	})
}

func TestAQuietConnectionStays(t *testing.T) {
	bubble(t, func(r *rig) {
		l := r.start(slacktest.AppToken, ack)
		pass(time.Hour)
		r.Disconnect(slacktest.RefreshRequested)
		synctest.Wait()
		r.wantAnswer()
		r.wantState(l, true, "")
		if got := r.Stats().Hellos; got != 2 {
			t.Errorf("it connected %d times", got)
		}
	})
}

func TestItComesBackAndSaysWhatHappened(t *testing.T) {
	for cause, fail := range map[string]func(*rig){
		"the socket has closed":      func(r *rig) { r.Drop() },
		"nothing came on the socket": func(r *rig) { r.Silence() },
		"switch Socket Mode on":      func(r *rig) { r.Disconnect(slacktest.LinkDisabled) },
		"cannot reach Slack":         func(r *rig) { r.Outage(time.Minute); r.Drop() },
		"connections:write":          func(r *rig) { r.FailToOpen("missing_scope"); r.Drop() },
	} {
		t.Run(cause, func(t *testing.T) {
			bubble(t, func(r *rig) {
				l := r.start(slacktest.AppToken, ack)
				fail(r)
				pass(2 * time.Minute)
				r.wantState(l, true, cause)
				r.wantAnswer()
			})
		})
	}
}

func TestDialsArePaced(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"dropped":   func(r *rig) { r.Drop() },
		"refreshed": func(r *rig) { r.Disconnect(slacktest.RefreshRequested) },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r *rig) {
				for range 3 {
					r.start(slacktest.AppToken, ack)
				}
				for range 3000 {
					end(r)
					pass(100 * time.Millisecond)
				}
				if stats := r.Stats(); stats.TooFast > 0 || stats.Opens < 30 {
					t.Errorf("three instances in five minutes: %+v", stats)
				}
			})
		})
	}
	bubble(t, func(r *rig) {
		r.RateLimitOpens(2 * time.Minute)
		l := r.start(slacktest.AppToken, ack)
		pass(2 * time.Minute)
		r.wantState(l, true, "rate limit")
		if got := r.Stats().TooFast; got != 1 {
			t.Errorf("it met the limit %d times", got)
		}
	})
}

func TestTheEleventhConnectionWaitsItsTurn(t *testing.T) {
	bubble(t, func(r *rig) {
		for range 10 {
			r.start(slacktest.AppToken, ack)
		}
		l := r.start(slacktest.AppToken, ack)
		pass(10 * time.Minute)
		r.wantState(l, false, "an app may have 10 connections")
		if got := strings.Count(r.log.String(), "too_many_websockets"); got != 1 {
			t.Errorf("it was logged %d times", got)
		}
	})
}

func TestTokensAreReplaced(t *testing.T) {
	bubble(t, func(r *rig) {
		l := r.start(slacktest.Token, ack)
		pass(time.Hour)
		r.wantState(l, false, "not_allowed_token_type: set slack.app_token")
		l.SetAppToken(slacktest.AppToken)
		synctest.Wait()
		r.wantAnswer()

		l.SetAppToken("xapp-1-next")
		pass(time.Hour)
		r.wantState(l, true, "invalid_auth")
		r.wantAnswer()

		r.RotateAppToken("xapp-1-next")
		pass(time.Minute)
		if got := r.command().Outcome(); got.Connection != 2 || r.Connections() != 1 {
			t.Errorf("with the new token: %+v, and %d connections", got, r.Connections())
		}

		l.SetBotToken("xoxb-wrong")
		synctest.Wait()
		r.wantState(l, true, "set slack.token")
	})
}

func TestVerifyTakesNoClicks(t *testing.T) {
	bubble(t, func(r *rig) {
		if err := r.link(slacktest.AppToken).Verify(r.ctx); err != nil || r.Stats().Hellos > 0 {
			t.Errorf("got %v and %+v", err, r.Stats())
		}
		if err := r.link("xapp-1-other").Verify(r.ctx); !strings.Contains(fmt.Sprint(err), "invalid_auth") {
			t.Errorf("a wrong token: %v", err)
		}
	})
}

func TestAnAckArrivesOrFails(t *testing.T) {
	for size, fits := range map[int]bool{maxAck - 200: true, maxAck: false} {
		bubble(t, func(r *rig) {
			var err error
			r.start(slacktest.AppToken, func(_ context.Context, e *Envelope) { err = e.AckWith(Reply{Text: strings.Repeat("x", size)}) })
			if got := r.command().Outcome(); got.Acked != fits || (err == nil) != fits {
				t.Errorf("%d bytes: acked %v, error %v", size, got.Acked, err)
			}
		})
	}
}

func TestAFailedReplyDoesNotNameItsURL(t *testing.T) {
	bubble(t, func(r *rig) {
		var err error
		r.start(slacktest.AppToken, func(ctx context.Context, e *Envelope) {
			var payload map[string]string
			_ = json.Unmarshal(e.Payload, &payload)
			err = e.Respond(ctx, payload["response_url"], Reply{Text: "hi"})
		})
		r.Outage(time.Minute)
		r.command()
		if fmt.Sprint(err) != "connection refused" {
			t.Errorf("got %v", err)
		}
	})
}

func TestSlowHandlersAreBoundedAndStopNoPongs(t *testing.T) {
	bubble(t, func(r *rig) {
		release := make(chan struct{})
		l := r.start(slacktest.AppToken, func(ctx context.Context, e *Envelope) {
			<-release
			ack(ctx, e)
		})
		for range maxHandlers {
			r.command()
		}
		extra := r.command()
		pass(time.Hour)
		close(release)
		synctest.Wait()
		r.wantState(l, true, "")
		if extra.Outcome().Acked || !strings.Contains(r.log.String(), "left unacknowledged") {
			t.Errorf("one too many: %+v, and the log:\n%s", extra.Outcome(), &r.log)
		}
	})
}
