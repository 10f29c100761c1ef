// Package salt holds the steps that act through a Salt master: salt and follow
// for jobs on minions, and runner, wheel and caller for the master itself.
//
// Each step parks with the name of what it is about to do before doing it. So a
// job is found again after a crash, and its events are known as the run's own.
package salt

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

const (
	// probesPerSecond leaves most of a master's capacity to real jobs.
	probesPerSecond = 200
	// defaultProbeWait is Salt's default for gather_job_timeout.
	defaultProbeWait = 10 * time.Second
	// defaultSyndicWait is Salt's default for syndic_wait.
	defaultSyndicWait = 5 * time.Second
)

// A Master is the Salt master on this host, and the way to any others.
type Master struct {
	configHandle  //nolint:unused // package wire calls its methods
	groupHandle   //nolint:unused // package masters calls its methods
	config        *wire.Config
	client        *wire.Client
	masters       *masters.Group
	unavailable   string
	probeWait     time.Duration // how long a minion has to answer a probe
	syndicWait    time.Duration // how long a syndic has to announce its minions; 0 if there are none
	reconnectTime time.Duration // see defaultReconnectTime
	probes        *rate.Limiter
	turns         turns
	activity      activity
	merger        merger
}

type configHandle = wire.Handle //nolint:unused // package wire calls its methods

type groupHandle = masters.Handle

// Open reads a master's config file, such as /etc/salt/master. The master need
// not be running. With an empty path the steps can be loaded and planned, but fail.
func Open(masterConfig string) (*Master, error) {
	if masterConfig == "" {
		group := masters.New(nil)
		return &Master{
			groupHandle: masters.NewHandle(group),
			masters:     group,
			unavailable: "no Salt master is configured: set salt.config in natron.yaml",
			turns:       newTurns(),
		}, nil
	}
	config, err := wire.LoadConfig(masterConfig)
	if err != nil {
		return nil, err
	}
	group := masters.New(config)
	m := &Master{
		groupHandle:   masters.NewHandle(group),
		masters:       group,
		config:        config,
		client:        group.Local(),
		probeWait:     config.Seconds("gather_job_timeout", defaultProbeWait),
		reconnectTime: defaultReconnectTime,
		probes:        rate.NewLimiter(probesPerSecond, probesPerSecond),
		turns:         newTurns(),
		activity:      activity{lastReturn: map[string]time.Time{}},
	}
	if config.HasSyndics() {
		m.syndicWait = config.Seconds("syndic_wait", defaultSyndicWait)
		m.probeWait += m.syndicWait // as the salt command does
	}
	wire.Attach(m, config)
	return m, nil
}

// Close ends the connections to the master.
func (m *Master) Close() { m.masters.Close() }

// Sinks returns the steps salt, follow, runner, wheel and caller, and what lists the minions of an each.
func (m *Master) Sinks() []sinks.Sink {
	return []sinks.Sink{
		m.mergingSink(saltKind(), m.doSalt),
		m.sink(followKind(), m.doFollow),
		m.placedSink(runnerKind(), m.doRunner),
		m.placedSink(wheelKind(), m.doWheel),
		m.placedSink(callerKind(), m.doCaller),
		m.sink(listingKind(), m.doListing),
	}
}

// Relay returns the sink behind `emit` with `salt: true`. It fires the event that
// its keys tag and data give on the master's bus, and its result is {id}: the id
// under which the event comes back.
func (m *Master) Relay() sinks.Sink { return m.sink(relayKind(), m.doRelay) }

type doFunc func(context.Context, sinks.Call) (sinks.Outcome, error)

type sink struct {
	kind    sinks.Kind
	do      doFunc
	turns   turns
	masters *masters.Group
}

func (m *Master) sink(kind sinks.Kind, do doFunc) sinks.Sink {
	kind.Unavailable = m.unavailable
	return sink{kind: kind, do: do, turns: m.turns, masters: m.masters}
}

func (s sink) Kind() sinks.Kind { return s.kind }

func (s sink) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	if s.kind.Unavailable != "" {
		return sinks.Outcome{}, errors.New(s.kind.Unavailable)
	}
	s.masters.AwaitFirstWord(ctx)
	outcome, err := s.do(ctx, call)
	if isUnreachable(err) {
		err = sinks.Unreachable(err)
	}
	return outcome, err
}

func isUnreachable(err error) bool { return errors.Is(err, wire.ErrUnreachable) }
