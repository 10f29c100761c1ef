package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/sinks"
)

var (
	withToken   = Config{Token: slacktest.Token, Channel: "#ops"}
	withWebhook = Config{WebhookURL: "http://slack.test" + slacktest.WebhookPath}
)

// A disk is what outlasts a crash.
type disk struct {
	mu       sync.Mutex
	entries  map[string]json.RawMessage
	receipts []sinks.Receipt
	term     int
	largest  int // entry, in bytes
	written  int // bytes
}

// A ledger writes to a disk, taking a moment over it, until its term is over.
type ledger struct {
	*disk
	term int
}

func (l ledger) Commit(_ context.Context, entries map[string]json.RawMessage, receipts ...sinks.Receipt) error {
	time.Sleep(2 * time.Millisecond)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.term != l.disk.term {
		return errors.New("no longer in charge")
	}
	for key, text := range entries {
		l.entries[key], l.largest = text, max(l.largest, len(text))
		l.written += len(key) + len(text)
		if text == nil {
			delete(l.entries, key)
		}
	}
	l.receipts = append(l.receipts, receipts...)
	return nil
}

// A rig plays the reactor's part, on a fake clock.
type rig struct {
	disk
	t       *testing.T
	cfg     Config
	slack   *slacktest.Server
	log     bytes.Buffer
	courier sinks.Courier
	stop    func()
	calls   int
}

func bubble(t *testing.T, cfg Config, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{disk: disk{entries: map[string]json.RawMessage{}}, t: t, cfg: cfg, slack: slacktest.New("#ops", "#dev")}
		r.cfg.APIURL, r.cfg.HTTPClient = "http://slack.test"+slacktest.APIPath, r.slack.Client()
		r.cfg.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
		r.start()
		defer func() { r.stop(); r.pass(time.Second) }()
		test(r)
	})
}

func (r *rig) start() {
	r.mu.Lock()
	saved, l := maps.Clone(r.entries), ledger{&r.disk, r.term}
	r.mu.Unlock()
	c := New(r.cfg)
	if err := c.Open(saved, l); err != nil {
		r.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(r.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { c.Deliver(ctx) })
	r.courier, r.stop = c, func() { cancel(); wg.Wait() }
}

// crash loses all that is not yet on disk, and starts a new courier.
func (r *rig) crash() {
	r.mu.Lock()
	r.term++
	r.mu.Unlock()
	r.stop()
	r.start()
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func call(run, step string, args sinks.Args) sinks.Call {
	return sinks.Call{Run: sinks.Run{ID: run, Minion: run}, Step: step, Args: args, Key: run + "/" + step}
}

// do makes a step's call under a new key.
func (r *rig) do(run, step string, args sinks.Args) {
	r.t.Helper()
	c := call(run, step, args)
	r.calls++
	c.Key += fmt.Sprint("/", r.calls)
	r.call(c)
}

func (r *rig) call(c sinks.Call) {
	r.t.Helper()
	if _, err := r.courier.Do(r.t.Context(), c); err != nil {
		r.t.Errorf("Do %s: %v", c.Key, err)
	}
}

func (r *rig) end(run, status, reason string) {
	r.t.Helper()
	if err := r.courier.End(r.t.Context(), sinks.End{Run: sinks.Run{ID: run}, Status: status, Reason: reason}); err != nil {
		r.t.Errorf("End %s: %v", run, err)
	}
}

func (r *rig) filed() (delivered, pending, lost []sinks.Receipt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, receipt := range r.receipts {
		switch {
		case receipt.Pending:
			pending = append(pending, receipt)
		case receipt.Error != "":
			lost = append(lost, receipt)
		default:
			delivered = append(delivered, receipt)
		}
	}
	return delivered, pending, lost
}

// wantDelivered checks that n different steps each had one receipt, and a good one.
func (r *rig) wantDelivered(n int) {
	r.t.Helper()
	delivered, _, lost := r.filed()
	distinct := map[sinks.Receipt]bool{}
	for _, receipt := range delivered {
		distinct[receipt] = true
	}
	if len(delivered) != n || len(distinct) != n || len(lost) > 0 {
		r.t.Errorf("%d receipts for %d steps, and failures %v; want %d and none", len(delivered), len(distinct), lost, n)
	}
}

// wantLost checks that one step failed, for a reason that holds each of words.
func (r *rig) wantLost(words ...string) string {
	r.t.Helper()
	_, _, lost := r.filed()
	if len(lost) != 1 {
		r.t.Fatalf("%d failed receipts, want 1", len(lost))
	}
	for _, word := range words {
		if !strings.Contains(lost[0].Error, word) {
			r.t.Errorf("receipt %q lacks %q", lost[0].Error, word)
		}
	}
	return lost[0].Error
}

// wantSlack compares the messages, each written "#channel text", or "#channel parent > text" for a reply.
func (r *rig) wantSlack(want ...string) {
	r.t.Helper()
	var got []string
	above := map[string]string{}
	for _, m := range r.slack.Messages() {
		above[m.TS] = m.Text + " > "
		got = append(got, m.Channel+" "+above[m.ThreadTS]+m.Text)
	}
	if g, w := strings.Join(got, "\n--\n"), strings.Join(want, "\n--\n"); g != w {
		r.t.Errorf("Slack shows\n%s\n\nwant\n%s", g, w)
	}
}

func (r *rig) wantEmptyLedger() {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, text := range r.entries {
		r.t.Fatalf("the ledger still has %d entries, such as %s: %s", len(r.entries), key, text)
	}
}

func (r *rig) wantPolite() {
	r.t.Helper()
	if n := r.slack.Stats().TooFast; n > 0 {
		r.t.Errorf("%d requests came too fast", n)
	}
}
