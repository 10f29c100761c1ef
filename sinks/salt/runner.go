package salt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// lookUpEvery is how often the job cache is read for a runner's return, which
// can get there without reaching the bus.
const lookUpEvery = time.Minute

type runnerState struct {
	JID string `json:"jid,omitempty"`
	// Orchestration is the id under which an orchestration announces its jobs.
	// Left to itself it picks one that nothing ties to the runner.
	Orchestration string `json:"orchestration,omitempty"`
}

func (m *Master) runner(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	return m.run(ctx, call, callOf(call.Args))
}

// caller goes through the runner salt.cmd, so the master's host needs no minion.
func (m *Master) caller(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	inner := callOf(call.Args)
	return m.run(ctx, call, wire.Call{Fun: "salt.cmd", Arg: append([]any{inner.Fun}, inner.Arg...), Kwarg: inner.Kwarg})
}

func (m *Master) run(ctx context.Context, call sinks.Call, runner wire.Call) (sinks.Outcome, error) {
	var state runnerState
	if err := restore(call, &state); err != nil {
		return sinks.Outcome{}, err
	}
	kwarg := wire.Ordered(runner.Kwarg)
	var names []string
	if _, chosen := kwarg.Get("orchestration_jid"); !chosen && slices.Contains([]string{"state.orchestrate", "state.orch", "state.sls"}, runner.Fun) {
		if call.State == nil {
			state.Orchestration = wire.NewJID()
		}
		runner.Kwarg = append(kwarg, value.Pair{Key: "orchestration_jid", Value: state.Orchestration})
		names = append(names, state.Orchestration)
	}
	switch {
	case call.State == nil:
		return park(state, sinks.Park{Wake: call.Now}, append(names, wire.RunnerName(runner))...)
	case state.JID != "":
		return m.collect(ctx, call, state)
	}
	var err error
	if state.JID, err = m.client.StartRunner(ctx, runner); err != nil {
		return noReturn("", err)
	}
	if !waits(call.Args) {
		return sinks.Outcome{Result: map[string]any{"jid": state.JID, "ok": true, "return": nil}, Jobs: []string{state.JID}}, nil
	}
	return park(state, awaitRunner(call, state.JID), state.JID)
}

func awaitRunner(call sinks.Call, jid string) sinks.Park {
	return sinks.Park{Await: []sinks.Await{{Tag: "salt/run/" + glob.Quote(jid) + "/ret"}, {Tag: wire.GapTag}}, Wake: call.Now.Add(lookUpEvery)}
}

func (m *Master) collect(ctx context.Context, call sinks.Call, state runnerState) (sinks.Outcome, error) {
	for _, e := range call.Events {
		if data, genuine := returned(e); genuine && e.Tag == "salt/run/"+state.JID+"/ret" {
			outcome, err := masterResult(call, data, nil)
			outcome.Links = []sinks.Link{{Path: []string{"return"}, Seq: e.Seq, Field: "return"}}
			return outcome, err
		}
	}
	cached, err := m.client.LookUpRunner(ctx, state.JID)
	if cached != nil {
		data := wire.Fields(cached)
		return masterResult(call, data, fit(data["return"], maxInline))
	}
	if call.Now.Before(call.Deadline) {
		return park(state, awaitRunner(call, state.JID))
	}
	why := fmt.Sprintf("%s (job %s) has not returned after %s", call.Args.String("fun"), state.JID, duration.Format(call.Timeout))
	if err != nil {
		why += ", and " + err.Error()
	}
	return noReturn(state.JID, errors.New(why))
}

// noReturn fails a step with the error as its return, which is where Salt puts its own.
func noReturn(jid string, err error) (sinks.Outcome, error) {
	return sinks.Outcome{Result: map[string]any{"jid": jid, "ok": false, "return": err.Error()}}, err
}

func (m *Master) wheel(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	wheel := callOf(call.Args)
	if call.State == nil {
		return park(struct{}{}, sinks.Park{Wake: call.Now}, wire.WheelName(wheel.Fun))
	}
	text, err := m.client.Wheel(ctx, wheel)
	if err != nil {
		return noReturn("", err)
	}
	data := wire.Fields(text)
	outcome, err := masterResult(call, data, fit(data["return"], maxInline))
	if jid, ok := data["jid"].(string); ok {
		outcome.Jobs = []string{jid}
	}
	return outcome, err
}

// masterResult judges the data of a runner's or wheel's return event.
func masterResult(call sinks.Call, data map[string]any, ret any) (sinks.Outcome, error) {
	v := verdict.FromReturn(data)
	outcome := sinks.Outcome{Result: map[string]any{"jid": v.JID, "ok": v.Status.Good(), "return": ret}}
	if !v.Status.Good() {
		return outcome, fmt.Errorf("%s failed: %s", call.Args.String("fun"), v.Why())
	}
	return outcome, nil
}

// relay keeps its stamp on record, so that a repeat has the same bytes and is stored once.
func (m *Master) relay(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	state := struct {
		Stamp time.Time `json:"stamp"`
	}{wire.UniqueNow()}
	if err := restore(call, &state); err != nil {
		return sinks.Outcome{}, err
	}
	body, err := wire.EncodeEvent(call.Args.String("tag"), call.Args["data"], state.Stamp)
	if err != nil {
		return sinks.Outcome{}, err
	}
	id := wire.EventID(body)
	if call.State == nil {
		return park(state, sinks.Park{Wake: call.Now}, id)
	}
	if err := m.client.Fire(ctx, body); err != nil {
		return sinks.Outcome{}, err
	}
	return sinks.Outcome{Result: map[string]any{"id": id}}, nil
}
