// Package highstate makes up the returns of a highstate, shaped as Salt's are.
package highstate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/natron/natron/internal/value"
)

// A Mix says how many states a return has, and the chance of each to change or fail.
type Mix struct {
	States          int
	Changed, Failed float64
	// IsTest has the states that would change return as they do under test=True.
	IsTest bool
}

// Return returns the data of a minion's return event. A state takes about 340
// bytes. The same seed gives the same return, and every other seed its own
// times, durations and outcomes.
func (m Mix) Return(jid, minion string, seed uint64) value.Map {
	random := rand.New(rand.NewPCG(seed, 0))
	clock := time.Unix(0, random.Int64N(int64(24*time.Hour)))
	states := make(value.Map, m.States)
	retcode := 0
	for i := range states {
		s := stateAt(i)
		switch chance := random.Float64(); {
		case chance < m.Failed:
			s.fail(random)
			retcode = 2
		case chance < m.Failed+m.Changed:
			s.change(random)
			if m.IsTest {
				s.result = nil
			}
		}
		millis := math.Round(random.ExpFloat64()*20_000) / 1000
		states[i] = s.entry(i, clock, millis)
		clock = clock.Add(time.Duration((millis + random.Float64()) * float64(time.Millisecond)))
	}
	return value.Map{
		{Key: "cmd", Value: "_return"},
		{Key: "id", Value: minion},
		{Key: "success", Value: retcode == 0},
		{Key: "return", Value: states},
		{Key: "retcode", Value: retcode},
		{Key: "jid", Value: jid},
		{Key: "fun", Value: "state.apply"},
		{Key: "fun_args", Value: []any{}},
		{Key: "out", Value: "highstate"},
	}
}

type state struct {
	module, function, id, name, sls, comment string
	result                                   any // true, false or nil
	changes                                  value.Map
}

var (
	services = []string{"nginx", "postgresql", "haproxy", "collectd", "rsyslog", "openssh", "keepalived", "rabbitmq", "telegraf", "memcached", "docker", "chrony", "nova"}
	roles    = []string{"server", "client", "logging", "backup", "monitor", "cluster", "limits"}
	topics   = []string{"main", "tls", "users", "cache", "audit", "proxy", "tuning", "cron", "defaults", "plugins", "upstream"}
)

// stateAt returns the state that every minion has at one place in its run.
func stateAt(i int) state {
	service := services[i%len(services)]
	role := roles[i%len(roles)]
	topic := topics[i%len(topics)]
	s := state{id: service + "_" + role + "_" + topic, sls: service + "." + role, result: true}
	switch i % 6 {
	case 0:
		s.module = "pkg"
		s.function = "installed"
		s.name = service + "-" + role + "-" + topic
		s.comment = "All specified packages are already installed"
	case 1:
		s.module = "service"
		s.function = "running"
		s.name = service + "-" + role + "@" + topic
		s.comment = "The service " + s.name + " is already running"
	default:
		s.module = "file"
		s.function = "managed"
		s.name = "/etc/" + service + "/" + role + "/" + topic
		s.comment = "File " + s.name + " is in the correct state"
	}
	return s
}

func (s *state) change(random *rand.Rand) {
	s.comment = s.name + " updated"
	diff := fmt.Sprintf("--- \n+++ \n@@ -1 +1 @@\n-limit %d\n+limit %d\n", random.IntN(10_000), random.IntN(10_000))
	s.changes = value.Map{{Key: "diff", Value: diff}}
}

func (s *state) fail(random *rand.Rand) {
	s.result = false
	s.comment = fmt.Sprintf("Command %q run", "check "+s.name)
	s.changes = value.Map{
		{Key: "pid", Value: random.IntN(100_000)},
		{Key: "retcode", Value: 1},
		{Key: "stderr", Value: "No space left on device"},
	}
}

func (s *state) entry(order int, start time.Time, millis float64) value.Pair {
	return value.Pair{
		Key: s.module + "_|-" + s.id + "_|-" + s.name + "_|-" + s.function,
		Value: value.Map{
			{Key: "name", Value: s.name},
			{Key: "changes", Value: s.changes},
			{Key: "result", Value: s.result},
			{Key: "comment", Value: s.comment},
			{Key: "__sls__", Value: s.sls},
			{Key: "__run_num__", Value: order},
			{Key: "start_time", Value: start.UTC().Format("15:04:05.000000")},
			{Key: "duration", Value: millis},
			{Key: "__id__", Value: s.id},
		},
	}
}
