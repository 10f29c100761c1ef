// Package salt holds the steps that act through a Salt master: salt and follow
// for jobs on minions, and runner, wheel and caller for the master itself.
//
// Each step parks with the name of what it is about to do before doing it. So a
// job is found again after a crash, and its events are known as the run's own.
package salt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// probesPerSecond leaves most of a master's capacity to real jobs.
const probesPerSecond = 200

// A Master is the Salt master on this host.
type Master struct {
	configHandle
	client      *wire.Client
	unavailable string
	probeWait   time.Duration // how long a minion has to answer a probe
	probes      *rate.Limiter

	mu    sync.Mutex
	heard map[string]time.Time // when any step last got a return from each minion
}

type configHandle = wire.Handle

// Open reads a master's config file, such as /etc/salt/master. The master need
// not be running. With an empty path the steps can be loaded and planned, but fail.
func Open(masterConfig string) (*Master, error) {
	if masterConfig == "" {
		return &Master{unavailable: "no Salt master is configured: set salt.config in natron.yaml"}, nil
	}
	config, err := wire.LoadConfig(masterConfig)
	if err != nil {
		return nil, err
	}
	m := &Master{
		client: wire.NewClient(config), probeWait: 10 * time.Second,
		probes: rate.NewLimiter(probesPerSecond, probesPerSecond), heard: map[string]time.Time{},
	}
	wire.Attach(m, config)
	// The salt command gives its own probes this long.
	if seconds, ok := config.Options["gather_job_timeout"].(int); ok && seconds > 0 {
		m.probeWait = time.Duration(seconds) * time.Second
	}
	return m, nil
}

// Close ends the connections to the master.
func (m *Master) Close() {
	if m.client != nil {
		m.client.Close()
	}
}

// Sinks returns the steps salt, follow, runner, wheel and caller.
func (m *Master) Sinks() []sinks.Sink {
	return []sinks.Sink{
		m.sink(saltKind(), m.publish), m.sink(followKind(), m.follow),
		m.sink(runnerKind(), m.runner), m.sink(wheelKind(), m.wheel), m.sink(callerKind(), m.caller),
	}
}

// Relay returns the sink behind `emit` with `salt: true`. It fires the event that
// its keys tag and data give on the master's bus, and its result is {id}: the id
// under which the event comes back.
func (m *Master) Relay() sinks.Sink { return m.sink(relayKind(), m.relay) }

type doFunc func(context.Context, sinks.Call) (sinks.Outcome, error)

type sink struct {
	kind sinks.Kind
	do   doFunc
}

func (m *Master) sink(kind sinks.Kind, do doFunc) sinks.Sink {
	kind.Unavailable = m.unavailable
	return sink{kind, do}
}

func (s sink) Kind() sinks.Kind { return s.kind }

func (s sink) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	if s.kind.Unavailable != "" {
		return sinks.Outcome{}, errors.New(s.kind.Unavailable)
	}
	outcome, err := s.do(ctx, call)
	if errors.Is(err, wire.ErrUnreachable) {
		err = sinks.Unreachable(err)
	}
	return outcome, err
}

// park suspends a step with state, and puts jobs on record.
func park(state any, p sinks.Park, jobs ...string) (sinks.Outcome, error) {
	var err error
	if p.State, err = json.Marshal(state); err != nil {
		return sinks.Outcome{}, fmt.Errorf("save the step's state: %w", err)
	}
	return sinks.Outcome{Park: &p, Jobs: jobs}, nil
}

func restore(call sinks.Call, state any) error {
	if call.State == nil {
		return nil
	}
	if err := json.Unmarshal(call.State, state); err != nil {
		return fmt.Errorf("read the step's saved state: %w", err)
	}
	return nil
}

func callOf(args sinks.Args) wire.Call {
	arg, isList := args["arg"].([]any)
	if !isList && args["arg"] != nil {
		arg = []any{args["arg"]}
	}
	return wire.Call{Fun: args.String("fun"), Arg: arg, Kwarg: args["kwarg"]}
}

// waits does not lean on the key's default, which steps from reactor files do not get.
func waits(args sinks.Args) bool { return args["wait"] != false }

// returned decodes an event that the master fired for a return. A minion can send
// an event with any tag, but not without the master marking it as the minion's.
func returned(e sinks.Event) (data map[string]any, genuine bool) {
	data = wire.Fields(e.Data)
	return data, (e.Source == "salt" || e.Source == "api") && data["cmd"] != "_minion_event"
}

func isGap(e sinks.Event) bool { return e.Tag == wire.GapTag && e.Source == "natron" }
