package salt

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// lookUpEvery is how often the job cache is read for a runner's return, which
// can get there without reaching the bus.
const lookUpEvery = time.Minute

// orchestrators are the names of the runner that carries out an orchestration.
var orchestrators = []string{"state.orchestrate", "state.orch", "state.sls"}

// runnerState is the saved state of a runner or caller step.
type runnerState struct {
	JID string `json:"jid,omitempty"`
	// Ticket names the call before it has a jid, so that the worker starts it only once.
	Ticket string `json:"ticket,omitempty"`
	// Orchestration is the id under which an orchestration announces its jobs.
	// Left to itself it picks one that nothing ties to the runner.
	Orchestration string `json:"orchestration,omitempty"`
	// Quiet says that a reaction's runner has yet to be seen to begin.
	Quiet bool `json:"quiet,omitempty"`
}

// A runnerStep is one call of a runner or caller step.
type runnerStep struct {
	master masters.Master
	call   sinks.Call
	args   callArgs
	runner wire.Call // what the master is asked to run
	state  runnerState
	// postponedUntil is set while minions may be coming back to a master that has restarted.
	postponedUntil time.Time
}

func (m *Master) doRunner(ctx context.Context, call sinks.Call, on masters.Master) (sinks.Outcome, error) {
	args := decodeCallArgs(call.Args)
	step := runnerStep{master: on, call: call, args: args, runner: args.function}
	outlook := m.outlookAt(call.Now)
	if until, isPostponed := m.postponedUntil(outlook, call.Trigger, call.Now); isPostponed { // it may publish jobs of its own
		step.postponedUntil = until
	}
	return step.do(ctx)
}

// doCaller goes through the runner salt.cmd, so the master's host needs no minion.
func (m *Master) doCaller(ctx context.Context, call sinks.Call, on masters.Master) (sinks.Outcome, error) {
	args := decodeCallArgs(call.Args)
	runner := wire.Call{
		Fun:   "salt.cmd",
		Arg:   append([]any{args.function.Fun}, args.function.Arg...),
		Kwarg: args.function.Kwarg,
	}
	step := runnerStep{master: on, call: call, args: args, runner: runner}
	return step.do(ctx)
}

func (s *runnerStep) do(ctx context.Context) (sinks.Outcome, error) {
	if err := restore(s.call, &s.state); err != nil {
		return sinks.Outcome{}, err
	}
	s.nameOrchestration()
	switch {
	case isFirstCall(s.call):
		s.state.Ticket = rand.Text()
		return checkpoint(s.call, s.state, s.jobNames()...)
	case s.state.JID == "" && !s.postponedUntil.IsZero():
		return park(s.state, sinks.Park{Wake: s.postponedUntil, Deadline: s.postponedUntil.Add(s.call.Timeout)}, s.jobNames()...)
	case s.state.JID == "" && s.isDetached():
		return s.launch(ctx)
	case s.state.JID == "":
		return s.start(ctx)
	case s.state.Quiet && !s.mayHaveBegun():
		return failWithoutReturn(s.state.JID, wire.NotStarted(s.runner.Fun))
	default:
		return s.collect(ctx)
	}
}

// nameOrchestration gives an orchestration its id, unless the rule has chosen one.
func (s *runnerStep) nameOrchestration() {
	const keyword = "orchestration_jid"
	kwarg := wire.Ordered(s.runner.Kwarg)
	_, chosen := kwarg.Get(keyword)
	if chosen || !slices.Contains(orchestrators, s.runner.Fun) {
		return
	}
	if isFirstCall(s.call) {
		s.state.Orchestration = wire.NewJID()
	}
	s.runner.Kwarg = append(kwarg, value.Pair{Key: keyword, Value: s.state.Orchestration})
}

// jobNames returns the names by which the runner's events are known before it has a jid.
func (s *runnerStep) jobNames() []string {
	var names []string
	if s.state.Orchestration != "" {
		names = append(names, s.state.Orchestration)
	}
	return append(names, wire.RunnerName(s.runner))
}

func (s *runnerStep) start(ctx context.Context) (sinks.Outcome, error) {
	began := time.Now()
	launch, err := s.master.LaunchRunner(ctx, s.runner, s.state.Ticket, wire.RunnerStart)
	if launch.IsQuiet {
		err = wire.NotStarted(s.runner.Fun)
	}
	if err != nil {
		return failWithoutReturn("", err)
	}
	jid := launch.JID
	if !s.args.wait {
		result := masterResult{jid: jid, ok: true}
		return sinks.Outcome{Result: result.fields(), Jobs: []string{jid}}, nil
	}
	s.state.JID = jid
	p := s.awaitLaunched(launch)
	p.Deadline = s.call.Deadline.Add(time.Since(began)) // other runners may have kept it waiting
	if startedLate := !s.call.Now.Before(s.call.Deadline); startedLate {
		p.Deadline = s.call.Now.Add(time.Since(began) + s.call.Timeout)
	}
	return park(s.state, p, jid)
}

// awaitLaunched has the job cache read at once for a runner that began before a crash.
func (s *runnerStep) awaitLaunched(launch wire.Launch) sinks.Park {
	p := s.awaitReturn()
	if launch.IsRepeat {
		p.Wake = s.call.Now
	}
	return p
}

func (s *runnerStep) awaitReturn() sinks.Park {
	return sinks.Park{
		Await: []sinks.Await{
			{Tag: runnerReturnTag(glob.Quote(s.state.JID))},
			{Tag: wire.GapTag},
		},
		Wake: s.call.Now.Add(lookUpEvery),
	}
}

// collect looks for the runner's return among the awaited events, and then in the job cache.
func (s *runnerStep) collect(ctx context.Context) (sinks.Outcome, error) {
	fun := s.args.function.Fun
	for _, e := range s.call.Events {
		data, genuine := decodeReturn(e)
		if genuine && e.Tag == runnerReturnTag(s.state.JID) {
			return judgeStoredReturn(fun, data, e.Seq)
		}
	}
	cached, lookUpErr := s.master.LookUpRunner(ctx, s.state.JID)
	if cached != nil {
		return judgeInlineReturn(fun, wire.Fields(cached))
	}
	s.state.Quiet = false
	if s.call.Now.Before(s.call.Deadline) {
		return park(s.state, s.awaitReturn())
	}
	why := fmt.Sprintf("%s (job %s) has not returned after %s", fun, s.state.JID, duration.Format(s.timeout()))
	if lookUpErr != nil {
		why += ", and " + lookUpErr.Error() // not wrapped, or the call would be made again
	}
	return failWithoutReturn(s.state.JID, errors.New(why))
}
