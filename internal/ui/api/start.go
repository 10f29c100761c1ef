package api

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/offline/plan"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/reactor"
)

func rulePath(name string) string { return "/rules/" + pathSegment(name) }

// PlanRule says what StartRule would lead to.
func (c *Client) PlanRule(ctx context.Context, rule string, start Start) (plan.Plan, error) {
	return one[plan.Plan](ctx, c, http.MethodPost, rulePath(rule)+"/plan", start)
}

var errRunsUnread = fmt.Errorf("%w: its runs cannot be read just now", ErrUnavailable)

// StartRule runs a rule by hand, and returns its runs. If the answer is lost it asks
// again, under a key that keeps a second run from starting.
func (c *Client) StartRule(ctx context.Context, rule string, start Start) (control.Started, error) {
	start.Key = rand.Text()
	var started control.Started
	mayHaveStarted := false
	worthRetrying := func(err error) bool { return mayHaveStarted && isUnavailable(err) }
	err := restartPolicy.Do(ctx, worthRetrying, func() error {
		answer, err := one[control.Started](ctx, c, http.MethodPost, rulePath(rule)+"/run", start)
		if err == nil || isUnavailable(err) && !isUnsent(err) {
			mayHaveStarted = true
		}
		if err != nil {
			return err
		}
		started = answer
		if started.Runs == nil {
			return errRunsUnread
		}
		return nil
	})
	switch {
	case err != nil && started.Event != "":
		const format = "the request is stored and will be carried out, so do not repeat it, and see `natron runs --event %s`: %w"
		return started, fmt.Errorf(format, started.Event, err)
	case err != nil && mayHaveStarted:
		return started, fmt.Errorf("the rule may have started, so see `natron runs --rule %s` before you ask again: %w", rule, err)
	}
	return started, err
}

// isUnsent reports whether a request failed before anybody could hear it, as at a wrong address.
func isUnsent(err error) bool {
	failed, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && failed.Op == "dial"
}

var watchPolicy = retry.Policy{Pause: 20 * time.Millisecond, MaxPause: time.Second}

// Watch yields a run as it is in lists, again and again until it has ended. It
// outlasts a restart of the service.
func (c *Client) Watch(ctx context.Context, id string) iter.Seq2[reactor.Run, error] {
	return func(yield func(reactor.Run, error) bool) {
		for range watchPolicy.Attempts(ctx) {
			var run reactor.Run
			err := restartPolicy.Do(ctx, isUnavailable, func() (err error) {
				run, err = one[reactor.Run](ctx, c, http.MethodGet, runPath(id)+"?brief=true", nil)
				return err
			})
			if !yield(run, err) || err != nil || run.Over() {
				return
			}
		}
		yield(reactor.Run{}, ctx.Err())
	}
}
