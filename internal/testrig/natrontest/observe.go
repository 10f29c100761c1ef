package natrontest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/service/datadir"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

// Eventually polls until check returns nil, since another process cannot signal
// the test. It fails the test after Patience, or if the service exits.
func (n *Natron) Eventually(check func() error) {
	n.t.Helper()
	giveUp := time.After(Patience)
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		select {
		case <-n.exited:
			n.t.Fatalf("the service exited: %v", err)
		case <-giveUp:
			n.t.Fatalf("after %s: %v", Patience, err)
		case <-time.After(pause):
		}
	}
}

// Client returns a client for the service as it was last started.
func (n *Natron) Client() *api.Client {
	n.t.Helper()
	dir := datadir.Dir(n.Dir + "/data")
	url, noURL := dir.URL()
	token, noToken := dir.Token()
	if err := errors.Join(noURL, noToken); err != nil {
		n.t.Fatal(err)
	}
	return &api.Client{URL: url, Token: token, HTTP: http.DefaultClient}
}

// Ready returns nil if /readyz answers 200.
func (n *Natron) Ready() error {
	resp, err := (&http.Client{Timeout: 5 * time.Second}).Get(n.Client().URL + "/readyz")
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("not ready: %s", body)
	}
	return err
}

var hookURL = regexp.MustCompile(`"receiving webhooks" url=(\S+)`)

// HookURL returns the URL of a webhook endpoint, for a listener on port 0.
func (n *Natron) HookURL(endpoint string) string {
	n.t.Helper()
	found := hookURL.FindAllStringSubmatch(n.Log(), -1)
	if found == nil {
		n.t.Fatal("the service receives no webhooks")
	}
	return found[len(found)-1][1] + endpoint
}

// AwaitLog waits until the log holds text at least count times.
func (n *Natron) AwaitLog(text string, count int) {
	n.t.Helper()
	n.Eventually(func() error {
		if got := strings.Count(n.Log(), text); got < count {
			return fmt.Errorf("the log has %q %d times, not %d", text, got, count)
		}
		return nil
	})
}

// Runs returns all the runs that q picks, with their results.
func (n *Natron) Runs(q reactor.Query) []reactor.Run {
	n.t.Helper()
	q.Results = true
	var runs []reactor.Run
	for run, err := range n.Client().Runs(context.Background(), q, 0) {
		if err != nil {
			n.t.Fatal(err)
		}
		runs = append(runs, run)
	}
	return runs
}

// AwaitRuns waits until q picks at least count runs, and returns them. With no
// Status in q, they must also all have ended.
func (n *Natron) AwaitRuns(q reactor.Query, count int) (runs []reactor.Run) {
	n.t.Helper()
	n.Eventually(func() error {
		runs = n.Runs(q)
		for _, run := range runs {
			if q.Status == "" && !run.Over() {
				return fmt.Errorf("run %s is still %s: %+v", run.ID, run.Status, run.Steps)
			}
		}
		if len(runs) < count {
			return fmt.Errorf("%+v picks %d runs, not %d", q, len(runs), count)
		}
		return nil
	})
	return runs
}

// Events returns the stored events whose tags fit pattern, unmasked.
func (n *Natron) Events(pattern string) []bus.Event {
	n.t.Helper()
	var events []bus.Event
	for event, err := range n.Client().Events(context.Background(), api.EventQuery{Tag: pattern, Unmasked: true}) {
		if err != nil {
			n.t.Fatal(err)
		}
		events = append(events, event)
	}
	return events
}
