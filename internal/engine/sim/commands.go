package sim

import (
	"context"
	"errors"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
)

// Do is the engine's, with the record and the event that it may need.
func (s *Sim) Do(cmd engine.Command) error {
	found := engine.Lookups{Filed: s.Filed(cmd.Run)}
	err := s.Engine.Do(cmd, found)
	missing, isMissing := errors.AsType[*engine.MissingEventError](err)
	if !isMissing {
		return err
	}
	found.Trigger, err = s.events.Get(context.Background(), missing.Seq)
	if err != nil {
		return err
	}
	return s.Engine.Do(cmd, found)
}

// Commit makes what has changed durable, as a driver does before it answers a command.
func (s *Sim) Commit() { s.commit() }

// Person returns a named user.
func Person(name string, groups ...string) audit.Actor {
	return audit.Actor{Name: name, Groups: groups, Via: "test", Verified: true}
}

// Act has a person do something to a run. An answer goes to whatever that is asking.
func (s *Sim) Act(action audit.Action, id engine.RunID, by string) error {
	return s.Do(engine.Command{Action: action, Run: id, By: Person(by), Answers: engine.Target{Current: true}})
}

// Retry is Do for a retry.
func (s *Sim) Retry(id engine.RunID, opts engine.RetryOptions) error {
	return s.Do(engine.Command{Action: audit.Retry, Run: id, By: Person("admin"), Retry: opts})
}
