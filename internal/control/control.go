// Package control holds every query and change that people can make of a running
// service. The API and the console are doors to it: each finds out who asks,
// calls a method, and puts the answer in its own form.
//
// Those methods belong to a Caller, who is a person at a door. Each begins with
// the guard in permission.go, which has the table of who may do what. So no door
// can skip the check. KindOf says what sort of failure an error is.
package control

import (
	"sync"
	"sync/atomic"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/reactor"
)

// Config is the service that is controlled. All fields but People, Slack and Record are required.
type Config struct {
	Bus     *bus.Bus
	Reactor *reactor.Reactor
	Fleet   *fleet.Fleet
	// Masters may be nil.
	Masters *masters.Group
	// Token is the admin token, until SetToken. If it is empty, nobody gets in.
	Token string
	// People are those whom the config names, until SetPeople.
	People  People
	Version string
	DryRun  bool
	// Ready returns nil once events are accepted, rules run and Salt is connected.
	Ready func() error
	// ReloadError returns why the rules or secrets on disk are not the ones in use, or nil.
	ReloadError func() error
	// Slack, if set, says how the connection to Slack stands, or nil if there is to be none.
	Slack func() *SlackStatus
	// Record keeps a note in the audit record.
	Record func(Note)
}

// A Control lets callers in. It is safe for concurrent use, and so are they.
type Control struct {
	cfg    Config
	people atomic.Pointer[directory]
	// changing is held while people is replaced.
	changing sync.Mutex

	guesses  guesses
	refusals refusals
	signOuts signOuts
}

// New returns the Control of a service.
func New(cfg Config) *Control {
	c := &Control{cfg: cfg}
	c.people.Store(&directory{admin: adminAccount(cfg.Token), membersGrant: newGrant()})
	c.SetPeople(cfg.People)
	return c
}

// Ready returns why the service is not ready, or nil. Anyone may ask, since a
// load balancer has no token.
func (c *Control) Ready() error { return c.cfg.Ready() }
