package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
)

// The fleet's routine.
const (
	highstateEvery = 12 * time.Hour
	lastHighstate  = 25 * time.Minute
	testRunEvery   = day
	lastTestRun    = 5 * time.Minute
	lostAfter      = 10 * time.Minute
)

// StorePast gives an empty bus two weeks of a fleet's events, each with the time that
// it would have had. It turns the bus's clock back for that, so nothing else may use the bus.
func StorePast(ctx context.Context, b *bus.Bus) error {
	c := &chronicle{bus: b, clock: &store.Of(b).Clock, roster: roster.New()}
	c.roster.BeginWatch(roster.Watch{})
	now := c.clock.Now()
	for _, m := range c.moments() {
		c.clock.Jump(now.Add(-m.ago).Sub(c.clock.Now()))
		if err := c.store(ctx, m.events()); err != nil {
			return err
		}
	}
	return nil
}

// A chronicle folds its events as the service would have, to store the fleet's own events too.
type chronicle struct {
	bus    *bus.Bus
	clock  *store.Clock
	roster *roster.Roster
}

// A moment is some events that came together.
type moment struct {
	ago    time.Duration
	events func() []event.Event
}

// moments returns them oldest first.
func (c *chronicle) moments() []moment {
	var all []moment
	add := func(ago time.Duration, events ...event.Event) {
		all = append(all, moment{ago, func() []event.Event { return events }})
	}
	addRuns := func(run stateRun, every time.Duration) {
		for ; run.ago < historyLength; run.ago += every {
			add(run.ago, run.events(c.clock.Now().Add(-run.ago))...)
		}
	}

	var accepted, booted []event.Event
	for _, h := range hosts() {
		accepted = append(accepted, keyAccepted(h.id()))
	}
	for _, name := range newNodes {
		booted = append(booted, keyAccepted(name+domain), started(name+domain))
	}
	add(historyLength, accepted...)
	add(time.Minute, booted...)
	add(3*time.Hour, fromSalt("salt/auth", object{"id": pendingHost + domain, "act": "pend", "result": true}))
	addRuns(stateRun{ago: lastHighstate}, highstateEvery)
	addRuns(stateRun{ago: lastTestRun, isTest: true}, testRunEvery)
	for name, absence := range absences {
		id := name + domain
		add(absence.from, heartbeat(id))
		all = append(all, moment{absence.from - lostAfter, func() []event.Event { return c.loss(id) }})
		if absence.until > 0 {
			add(absence.until, started(id))
		}
	}
	slices.SortFunc(all, func(a, b moment) int { return cmp.Compare(b.ago, a.ago) })
	return all
}

func (c *chronicle) loss(minion string) []event.Event {
	notice, isLost := c.roster.LossOf(minion, c.clock.Now())
	if !isLost {
		return nil
	}
	return []event.Event{notice.Event()}
}

// store publishes events, and then the notices that they lead to.
func (c *chronicle) store(ctx context.Context, events []event.Event) error {
	for len(events) > 0 {
		if err := c.bus.Publish(ctx, events...); err != nil {
			return err
		}
		for _, e := range events {
			e.Seq = c.roster.Cursor() + 1
			e.Time = c.clock.Now()
			if err := c.roster.Apply(event.AsStored(e)); err != nil {
				return err
			}
		}
		events = nil
		for _, notice := range c.roster.Notices() {
			events = append(events, notice.Event())
		}
	}
	return nil
}

// heartbeatEvery lets each minion be heard well within the hour for which it then counts as up.
const heartbeatEvery = 20 * time.Second

// KeepFleetUp has the minions that are up send a beacon in turn, until ctx ends.
func (p *Player) KeepFleetUp(ctx context.Context) error {
	var up []string
	for _, h := range hosts() {
		if h.isUp(time.Second) {
			up = append(up, h.id())
		}
	}
	for _, name := range newNodes {
		up = append(up, name+domain)
	}
	for i := 0; retry.Sleep(ctx, heartbeatEvery); i++ {
		if err := p.Bus.Publish(ctx, heartbeat(up[i%len(up)])); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// An object is an event's data.
type object = map[string]any

func fromSalt(tag string, data object) event.Event {
	text, _ := json.Marshal(data)                             // it holds only text, numbers and the like
	e, _ := event.NewFromCompact(event.SourceSalt, tag, text) // which is far within the limits
	return e
}

func keyAccepted(minion string) event.Event {
	return fromSalt("salt/key", object{"id": minion, "act": "accept", "result": true})
}

func started(minion string) event.Event {
	tag := "salt/minion/" + minion + "/start"
	return fromSalt(tag, object{"id": minion, "cmd": "_minion_event", "tag": tag, "data": "Minion " + minion + " started"})
}

func heartbeat(minion string) event.Event {
	load := object{"1-min": 0.42, "5-min": 0.38, "15-min": 0.31}
	return fromSalt("salt/beacon/"+minion+"/status/", object{"id": minion, "data": object{"loadavg": load}})
}

// events returns the master's announcement of the run, and the returns of the hosts that were up.
func (run stateRun) events(at time.Time) []event.Event {
	jid := strings.Replace(at.Format("20060102150405.000000"), ".", "", 1)
	args := []string{}
	if run.isTest {
		args = append(args, "test=True")
	}
	var minions []string
	var returns []event.Event
	for _, h := range hosts() {
		minions = append(minions, h.id())
		if !h.isUp(run.ago) {
			continue
		}
		results, retcode := run.results(h)
		returns = append(returns, fromSalt("salt/job/"+jid+"/ret/"+h.id(), object{
			"cmd": "_return", "id": h.id(), "jid": jid, "fun": "state.apply", "fun_args": args,
			"return": results, "retcode": retcode, "success": retcode == 0, "out": "highstate",
		}))
	}
	announcement := fromSalt("salt/job/"+jid+"/new", object{
		"jid": jid, "fun": "state.apply", "arg": args, "tgt": "*", "tgt_type": "glob", "user": "root", "minions": minions,
	})
	events := append([]event.Event{announcement}, returns...)
	for i := range events {
		events[i].Jobs = []string{jid}
	}
	return events
}
