package salt

// A reactor file's runner does not hold up its run, but its failure is still
// found: the step detaches, and is resumed like any other that waits for a runner.

import (
	"context"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

const (
	// launchPatience is how long the next reaction waits for a runner to begin.
	launchPatience = 2 * time.Second
	// detachedTimeout leaves room for a long orchestration, to which Salt sets no limit.
	detachedTimeout = 24 * time.Hour
)

func (s *runnerStep) isDetached() bool { return s.call.Reaction && !s.args.wait }

func (s *runnerStep) timeout() time.Duration {
	if s.isDetached() {
		return detachedTimeout
	}
	return s.call.Timeout
}

// launch starts the runner, and lets the run go on.
func (s *runnerStep) launch(ctx context.Context) (sinks.Outcome, error) {
	began := time.Now()
	launch, err := s.master.LaunchRunner(ctx, s.runner, s.state.Ticket, launchPatience)
	if err != nil {
		return failWithoutReturn("", err)
	}
	now := s.call.Now.Add(time.Since(began))
	jid := launch.JID
	s.state.JID = jid
	s.state.Quiet = launch.IsQuiet

	p := s.awaitLaunched(launch)
	p.Detach = true
	p.Deadline = now.Add(detachedTimeout)
	if launch.IsQuiet {
		p.Await = append(p.Await, sinks.Await{Tag: "salt/run/" + glob.Quote(jid) + "/new"})
		p.Wake = now.Add(wire.RunnerStart)
	}
	outcome, err := park(s.state, p, jid)
	outcome.Result = masterResult{jid: jid, ok: true}.fields()
	return outcome, err
}

// mayHaveBegun reports whether the runner has fired an event, or events were missed.
func (s *runnerStep) mayHaveBegun() bool { return len(s.call.Events) > 0 }
