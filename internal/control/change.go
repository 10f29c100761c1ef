package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/reactor"
)

// An Action is something that can be done to a run.
type Action struct {
	name    audit.Action
	retry   reactor.RetryOptions
	answers engine.Target
	reason  string
	asOf    time.Time
}

var permissionFor = map[audit.Action]Permission{
	audit.Approve: PermAnswer,
	audit.Cancel:  PermCancel,
	audit.Deny:    PermAnswer,
	audit.Dismiss: PermDismiss,
	audit.Retry:   PermRetry,
}

// ActionNames lists the names that ParseAction knows.
func ActionNames() []string {
	var names []string
	for _, action := range slices.Sorted(maps.Keys(permissionFor)) {
		names = append(names, string(action))
	}
	return names
}

// ParseAction returns the Action with a name.
func ParseAction(name string) (Action, error) {
	if _, isKnown := permissionFor[audit.Action(name)]; !isKnown {
		return Action{}, Mark(NotFound, fmt.Errorf("a run has no action %q", name))
	}
	return Action{name: audit.Action(name)}, nil
}

// IsAnswer reports whether the action is approve or deny.
func (a Action) IsAnswer() bool { return permissionFor[a.name] == PermAnswer }

// With returns the action with options, which only a retry takes.
func (a Action) With(opts reactor.RetryOptions) (Action, error) {
	if opts != (reactor.RetryOptions{}) && a.name != audit.Retry {
		return a, Mark(Invalid, errors.New("only retry takes all and now"))
	}
	a.retry = opts
	return a, nil
}

// Because returns the action with the reason that the caller gives, which may be empty.
func (a Action) Because(reason string) Action {
	a.reason = strings.TrimSpace(reason)
	return a
}

// AsOf returns an action that is refused if its run has been retried or dismissed
// since t, when it was offered. The zero time sets no such condition.
func (a Action) AsOf(t time.Time) Action {
	a.asOf = t
	return a
}

// For returns an answer that is only for the question with an id, or for that of a
// step. One that names neither fits only the first question that its run asks.
func (a Action) For(question, step string) (Action, error) {
	if (question != "" || step != "") && !a.IsAnswer() {
		return a, Mark(Invalid, errors.New("only approve and deny take a question or a step"))
	}
	a.answers = engine.Target{Question: question, Step: step}
	return a, nil
}

var errLongReason = Mark(Invalid, fmt.Errorf("the reason is longer than the limit of %d bytes", audit.MaxText))

// ChangeRun applies an action to a run. If it returns nil the change is stored,
// and a door must answer with a success whatever fails afterwards.
//
// An answer that is late or repeated is a Conflict, whose text says who has answered,
// and which wraps an *approval.AnsweredError. One that the step does not admit is Forbidden.
func (c *Caller) ChangeRun(ctx context.Context, id string, action Action) error {
	if err := c.requireChange(ctx, permissionFor[action.name], id, action.retry); err != nil {
		return err
	}
	if len(action.reason) > audit.MaxText {
		return errLongReason
	}
	id, err := action.runFor(id)
	if err != nil {
		return Mark(Invalid, err)
	}
	err = c.driver().ChangeRun(ctx, id, c.command(action))
	if errors.Is(err, approval.ErrNotAllowed) {
		c.record(Note{Action: string(action.name), Target: id, Reason: err.Error()})
		return Mark(Forbidden, err)
	}
	return err
}

func (c *Caller) command(action Action) engine.Command {
	by := c.actor()
	if action.IsAnswer() {
		by.Fingerprints = c.fingerprints()
	}
	return engine.Command{
		Action:  action.name,
		By:      by,
		Reason:  action.reason,
		Retry:   engine.RetryOptions(action.retry),
		Answers: action.answers,
		AsOf:    action.asOf,
	}
}

// runFor returns the run that the action is done to: id, or the one below it whose question it names.
func (a Action) runFor(id string) (string, error) {
	if a.answers.Question == "" {
		return id, nil
	}
	asker, err := approval.RunOf(a.answers.Question)
	if err == nil && asker != id && !strings.HasPrefix(asker, id+"-") {
		err = fmt.Errorf("that question is one of run %s, not of %s", asker, id)
	}
	return asker, err
}

// Approve is ChangeRun for a door that has only the id of a question.
func (c *Caller) Approve(ctx context.Context, question, reason string) error {
	return c.answer(ctx, Action{name: audit.Approve}.Because(reason), question)
}

// Deny is Approve for the other answer.
func (c *Caller) Deny(ctx context.Context, question, reason string) error {
	return c.answer(ctx, Action{name: audit.Deny}.Because(reason), question)
}

func (c *Caller) answer(ctx context.Context, action Action, question string) error {
	run, malformed := approval.RunOf(question)
	if err := c.require(PermAnswer, run); err != nil {
		return err
	}
	if malformed != nil {
		return Mark(Invalid, malformed)
	}
	action.answers.Question = question
	return c.ChangeRun(ctx, run, action)
}

// WhyNotAnswer returns why the caller's answer to a question would be refused, or nil.
// It records nothing, and is for doors that offer only what is allowed.
func (c *Caller) WhyNotAnswer(q *reactor.Approval) error {
	if err := c.objection(PermAnswer); err != nil {
		return err
	}
	return q.Admits(c.actor())
}
