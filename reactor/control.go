package reactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store/history"
)

// ErrNoRun reports an id that no stored run has.
var ErrNoRun = history.ErrNoRun

// ErrRefused marks a change that does not fit the state of things, such as
// retrying a run that has not failed.
var ErrRefused = errors.New("refused")

type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return ErrRefused }

// Retry queues a failed run again from its failed step, under its rule as that is now.
func (r *Reactor) Retry(ctx context.Context, id, by string) error {
	return r.RetryWith(ctx, id, by, RetryOptions{})
}

// RetryOptions change what a retry does.
type RetryOptions struct {
	// All has a rollout repeat the items and minions that had succeeded, too.
	All bool `json:"all,omitempty"`
	// Now has the run go whether or not its rule's window is open.
	Now bool `json:"now,omitempty"`
}

// RetryWith is Retry with options.
func (r *Reactor) RetryWith(ctx context.Context, id, by string, opts RetryOptions) error {
	return r.change(ctx, id, by, engine.Command{Action: audit.Retry, Retry: engine.RetryOptions(opts)})
}

// Cancel ends a run that is queued or under way. Work that a step has handed to
// another system, such as a Salt job, goes on.
func (r *Reactor) Cancel(ctx context.Context, id, by string) error {
	return r.change(ctx, id, by, engine.Command{Action: audit.Cancel})
}

// Dismiss gives up on a failed run, which becomes cancelled.
func (r *Reactor) Dismiss(ctx context.Context, id, by string) error {
	return r.change(ctx, id, by, engine.Command{Action: audit.Dismiss})
}

// Approve lets a run that waits at an approve step go on, whichever step that is. It
// is refused if the step has by, except or a count above 1, since a name proves nothing.
func (r *Reactor) Approve(ctx context.Context, id, by string) error {
	return r.change(ctx, id, by, engine.Command{Action: audit.Approve})
}

// Deny fails the approve step that a run waits at.
func (r *Reactor) Deny(ctx context.Context, id, by string) error {
	return r.change(ctx, id, by, engine.Command{Action: audit.Deny})
}

// change is for a program, which has only a name to give, and cannot name a question.
func (r *Reactor) change(ctx context.Context, id, by string, cmd engine.Command) error {
	cmd.By = actor(by)
	cmd.Answers = engine.Target{Current: true}
	return driver{r}.ChangeRun(ctx, id, cmd)
}

func parseID(text string) (engine.RunID, error) {
	id, err := engine.ParseRunID(text)
	if err != nil {
		return id, fmt.Errorf("%w: %w", ErrNoRun, err)
	}
	if id.IsZero() {
		return id, fmt.Errorf("%w: %s", ErrNoRun, text)
	}
	return id, nil
}

func actor(by string) audit.Actor {
	return audit.Actor{Name: cmp.Or(strings.TrimSpace(by), "admin"), Via: audit.ViaProgram}
}

// A Silence holds back the runs whose rule and key fit its globs. They are recorded as skipped.
type Silence struct {
	ID     string    `json:"id"`
	Rule   string    `json:"rule"` // empty means *
	Key    string    `json:"key"`  // empty means *
	Until  time.Time `json:"until"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`

	// From is when it starts, if not at once.
	From time.Time `json:"from,omitzero"`
	// Defer skips nothing: the runs wait, as queued or before their next step, until it ends.
	Defer bool `json:"defer,omitempty"`
	// Minion is a glob. If it is set, only the runs of those minions' events are skipped,
	// and the other runs leave those minions out of their jobs and rollouts.
	Minion string `json:"minion,omitempty"`
}

func (s Silence) check(now time.Time) error {
	switch {
	case !s.Until.After(now):
		return refusal("a silence must end in the future")
	case !s.Until.After(s.From):
		return refusal("a silence must end after it starts")
	case s.Defer && s.Minion != "":
		return refusal("a silence can defer runs or hold a minion, but not both: to defer the runs of a minion's events, give it as the key")
	}
	return nil
}

// AddSilence puts s in force, and returns it with its id.
func (r *Reactor) AddSilence(ctx context.Context, s Silence) (Silence, error) {
	s.ID = ""
	added, err := driver{r}.AddSilence(ctx, engine.Silence(s), actor(s.By))
	return Silence(added), err
}

// RemoveSilence lifts a silence.
func (r *Reactor) RemoveSilence(ctx context.Context, id string) error {
	return driver{r}.RemoveSilence(ctx, id, actor(""))
}

// Silences returns those that have yet to end, the first to end first.
func (r *Reactor) Silences(ctx context.Context) ([]Silence, error) {
	a, err := r.ask(ctx, question{Op: opSilences})
	silences := make([]Silence, len(a.Silences))
	for i, s := range a.Silences {
		silences[i] = Silence(s)
	}
	return silences, err
}
