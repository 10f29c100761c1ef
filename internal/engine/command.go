package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
)

// A Command is a change that someone asks for. One that takes effect is in the
// audit record, and in its run's history, by the same commit.
type Command struct {
	Action audit.Action `json:"action"`
	By     audit.Actor  `json:"by"`
	Reason string       `json:"reason,omitempty"`

	Run   RunID        `json:"run,omitzero"`
	Retry RetryOptions `json:"retry,omitzero"`
	// Answers says which question an approval or a denial is for.
	Answers Target `json:"answers,omitzero"`
	// AsOf, if set, has the command refused if the run has been retried or dismissed since.
	AsOf time.Time `json:"as_of,omitzero"`
	// Silence is the one to add, or has the id of the one to lift.
	Silence Silence `json:"silence,omitzero"`
}

// Lookups are what a Command may need, and the engine cannot read itself. Both start out nil.
type Lookups struct {
	// Filed is the run's record in history. ErrNotOpen asks for it.
	Filed *Run
	// Trigger is the event that a MissingEventError asks for.
	Trigger *ruleset.Event
}

// ErrNotOpen reports that the engine does not hold a run: it is in history, or unknown.
var ErrNotOpen = errors.New("no such open run")

// Do carries out a command. After an error nothing has changed.
func (e *Engine) Do(cmd Command, found Lookups) error {
	cmd.Reason = value.Shorten(e.cfg.Clean(cmd.Reason), audit.MaxText)
	cmd.By.Name = value.Shorten(cmd.By.Name, audit.MaxName)
	if err := e.checkAsOf(cmd, found.Filed); err != nil {
		return err
	}
	switch cmd.Action {
	case audit.Approve, audit.Deny:
		return e.answer(cmd, found.Filed)
	case audit.Retry:
		return e.retry(cmd, found)
	case audit.Cancel:
		return e.cancel(cmd, found.Filed)
	case audit.Dismiss:
		return e.dismiss(cmd, found.Filed)
	case audit.Silence:
		if _, isRepeat := e.silences[cmd.Silence.ID]; isRepeat {
			return nil
		}
		e.AddSilence(cmd.Silence)
		e.audit(cmd, cmd.Silence.ID, cmd.Silence.describe())
		return nil
	case audit.Unsilence:
		return e.liftSilence(cmd)
	}
	return fmt.Errorf("the instance in charge runs an older release, which cannot %s", cmd.Action)
}

// signed returns a run's reason for what the command has done to it.
func (cmd Command) signed(verb string) string {
	if cmd.Reason == "" {
		return verb + " by " + cmd.By.Name
	}
	return fmt.Sprintf("%s by %s: %s", verb, cmd.By.Name, cmd.Reason)
}

// A Driver gets commands to the engine, on whichever instance that is. Its methods
// return once the change is durable, and are safe for concurrent use.
type Driver interface {
	BulkDriver
	// ChangeRun takes the run's id as text, in place of cmd.Run.
	ChangeRun(ctx context.Context, id string, cmd Command) error
	// AddSilence gives s an id if it has none. It leaves a silence with the same id as it is.
	AddSilence(ctx context.Context, s Silence, by audit.Actor) (Silence, error)
	RemoveSilence(ctx context.Context, id string, by audit.Actor) error
	// AwaitAudit waits until the audit log has every change so far, or for a few seconds.
	AwaitAudit(ctx context.Context)
}

// A Handle lets a public type carry a Driver without exporting it: the type embeds
// the Handle under an unexported name, and DriverOf gets the Driver out again.
type Handle struct{ driver Driver }

// NewHandle returns a Handle on d.
func NewHandle(d Driver) Handle { return Handle{d} }

func (h Handle) unwrap() Driver { return h.driver }

// DriverOf returns the Driver behind a *reactor.Reactor.
func DriverOf(reactor interface{ unwrap() Driver }) Driver { return reactor.unwrap() }
