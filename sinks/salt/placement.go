package salt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// This file decides on which master a runner, wheel or caller step acts.

// everyMaster, as a step's master, has it act on each in turn.
const everyMaster = "all"

// An onMasterFunc is one call of a step that acts on one master.
type onMasterFunc func(context.Context, sinks.Call, masters.Master) (sinks.Outcome, error)

// A placement is the saved state of such a step, around its state for one master.
type placement struct {
	// On has the master that the step is at, and those still to come.
	On   []string        `json:"on"`
	Step json.RawMessage `json:"step,omitempty"`
	// Done has how it went on those before.
	Done []masterOutcome `json:"done,omitempty"`
}

type masterOutcome struct {
	Master string          `json:"master"`
	Result json.RawMessage `json:"result"`
	Links  []sinks.Link    `json:"links,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// placementOf has no masters for a step that has not begun, or has begun with only one to choose from.
func placementOf(call sinks.Call) (placement, error) {
	var p placement
	err := restore(call, &p)
	if len(p.On) == 0 {
		p = placement{Step: call.State}
	}
	return p, err
}

// inner returns the call as the step on the current master sees it.
func (p placement) inner(call sinks.Call) sinks.Call {
	call.State = p.Step
	return call
}

// wrap has a parked outcome keep its place.
func (p placement) wrap(outcome sinks.Outcome) (sinks.Outcome, error) {
	p.Step = outcome.Park.State
	wrapped, err := park(p, *outcome.Park, outcome.Jobs...)
	wrapped.Result = outcome.Result
	return wrapped, err
}

func (m *Master) checkMaster(args sinks.Args) error {
	name := args.String("master")
	known := m.masters.Names()
	_, isList := args["master"].([]any)
	switch {
	case isList:
		return errors.New("master: give one name, or all")
	case !isKnown(args, "master") || name == everyMaster || slices.Contains(known, name):
		return nil
	case len(known) == 0:
		return fmt.Errorf("master: %.100q is not known, as the config has no salt.masters", name)
	}
	return fmt.Errorf("master: salt.masters has no %.100q: %s", name, suggest.Instead(name, append(slices.Clone(known), everyMaster)))
}

// placedSink returns a kind of step that has the key master.
func (m *Master) placedSink(kind sinks.Kind, do onMasterFunc) sinks.Sink {
	check, prepare := kind.Check, kind.Prepare
	kind.Keys = append(kind.Keys, sinks.Key{
		Name: "master",
		Doc:  "Which of salt.masters to act on, or all. By default, the one that heard the event.",
		Type: sinks.String,
	})
	kind.Result = append(kind.Result, "master", verdict.MastersField)
	kind.Check = func(args sinks.Args) error { return errors.Join(check(args), m.checkMaster(args)) }
	kind.Prepare = func(args sinks.Args) (sinks.Args, error) {
		if err := m.checkMaster(args); err != nil {
			return nil, err
		}
		return prepare(args)
	}
	return m.sink(kind, func(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
		p, err := placementOf(call)
		switch {
		case err != nil:
			return sinks.Outcome{}, err
		case call.Args.String("master") == everyMaster:
			return m.doOnEach(ctx, call, p, do)
		case m.masters.AreSeveral():
			return m.doOnOne(ctx, call, p, do)
		}
		return do(ctx, p.inner(call), m.masters.All()[0])
	})
}

func (m *Master) doOnOne(ctx context.Context, call sinks.Call, p placement, do onMasterFunc) (sinks.Outcome, error) {
	isBound := len(p.On) > 0 && !startsRunner(call)
	if !isBound {
		chosen := m.choose(ctx, call)
		if len(p.On) > 0 && p.On[0] != chosen {
			p.Step = nil // what it has found out is of another master
		}
		p.On = []string{chosen}
	}
	outcome, err := do(ctx, p.inner(call), m.masters.Named(p.On[0]))
	if result, hasResult := outcome.Result.(map[string]any); hasResult {
		result["master"] = p.On[0]
	}
	if err != nil || outcome.Park == nil {
		return outcome, err
	}
	return p.wrap(outcome)
}

// choose picks the master for a step that has not acted yet.
func (m *Master) choose(ctx context.Context, call sinks.Call) string {
	heardBy := call.Trigger.Master
	switch named := call.Args.String("master"); {
	case named != "":
		return named
	case isAboutItsMaster(call.Trigger.Tag) && slices.Contains(m.masters.Names(), heardBy):
		return heardBy
	}
	return m.masters.Nearest(ctx, heardBy).Name
}

// isAboutItsMaster reports whether no other master could stand in for the one that fired
// an event. A key that is pending on one, say, cannot be accepted on another.
func isAboutItsMaster(tag string) bool {
	isOfKey := tag == "salt/auth" || tag == "salt/key"
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(tag, prefix) }
	return isOfKey || slices.ContainsFunc([]string{"salt/presence/", "salt/run/", "salt/wheel/"}, hasPrefix)
}

// doOnEach gives each master a whole timeout, and waits for none that is away.
func (m *Master) doOnEach(ctx context.Context, call sinks.Call, p placement, do onMasterFunc) (sinks.Outcome, error) {
	if len(p.On) == 0 {
		for _, each := range m.masters.All() {
			p.On = append(p.On, each.Name)
		}
		slices.Sort(p.On)
	}
	on := m.masters.Named(p.On[0])
	outcome, err := do(ctx, p.inner(call), on)
	isPending := isUnreachable(err) || err == nil && outcome.Park != nil
	switch {
	case isPending && !on.IsUp(ctx):
		outcome, err = failWithoutReturn("", errors.New(whyAway(call)))
	case isPending && err != nil:
		return outcome, err
	case isPending:
		return p.wrap(outcome)
	}

	done := masterOutcome{Master: on.Name, Links: outcome.Links}
	if err != nil {
		done.Error = err.Error()
	}
	if done.Result, err = value.Encode(outcome.Result); err != nil {
		return sinks.Outcome{}, err
	}
	p = placement{On: p.On[1:], Done: append(p.Done, done)}
	if len(p.On) > 0 {
		return park(p, sinks.Park{Wake: call.Now, Deadline: call.Now.Add(call.Timeout)}, outcome.Jobs...)
	}
	return finishOnEach(p.Done, outcome.Jobs)
}

func whyAway(call sinks.Call) string {
	if startsRunner(call) {
		return "it is away"
	}
	return "it has gone away, and the runner has not returned"
}

// finishOnEach gives the returns under return, and all else under masters, both by name.
func finishOnEach(done []masterOutcome, jobs []string) (sinks.Outcome, error) {
	returns := map[string]any{}
	byMaster := map[string]any{}
	overall := masterResult{ok: true, returned: returns}
	var links []sinks.Link
	var failures []string
	for _, d := range done {
		decoded, _ := value.DecodeOrdered(d.Result) // doOnEach wrote it
		fields := map[string]any{"ok": false}
		for _, pair := range wire.Ordered(decoded) {
			fields[pair.Key] = pair.Value
		}
		returns[d.Master] = fields["return"]
		delete(fields, "return")
		byMaster[d.Master] = fields
		overall.trimmed = overall.trimmed || fields["trimmed"] == true
		for _, link := range d.Links {
			link.Path = append(link.Path, d.Master)
			links = append(links, link)
		}
		if d.Error != "" {
			fields["error"] = d.Error
			overall.ok = false
			failures = append(failures, "on "+d.Master+": "+d.Error)
		}
	}
	result := overall.fields()
	result[verdict.MastersField] = byMaster
	outcome := sinks.Outcome{Result: result, Links: links, Jobs: jobs}
	if len(failures) > 0 {
		return outcome, errors.New(strings.Join(failures, "; "))
	}
	return outcome, nil
}
