package masters

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/wire"
)

const (
	topicBeacon = "masters"
	// callPrefix is followed by the id of the instance that is to make the call.
	callPrefix = "masters.call."

	beaconEvery = 500 * time.Millisecond
	// staleAfter is how long after its last beacon an instance counts as gone.
	staleAfter = 4 * time.Second
	// settleTime is how long after a start calls wait for the first word of each master.
	settleTime = 3 * time.Second
	// stopGrace is how long forwarded calls may take to end at a stop.
	stopGrace = 5 * time.Second

	pingEvery = time.Second
	// pingPatience is how long a master that hangs can hold up a job.
	pingPatience = 5 * time.Second
)

// A Link carries messages between the instances, and to nobody else.
type Link interface {
	// Ask blocks until the instance that serves topic has replied.
	Ask(ctx context.Context, topic string, request []byte) ([]byte, error)
	// MaxRequest is the most bytes that Ask can send.
	MaxRequest() int
	// Tell never blocks, and may lose the news.
	Tell(topic string, news []byte) error
	// Serve calls handle on a goroutine of its own for each message. A nil reply is not sent.
	Serve(topic string, handle func([]byte) []byte) (stop func(), err error)
}

// A Seat is this instance's place among the others.
type Seat struct {
	Link Link
	// Instance is its name for people.
	Instance string
	// IsListening reports whether it reads its master's events.
	IsListening func() bool
	Logger      *slog.Logger
}

// A delegate speaks for this instance's master.
type delegate struct {
	Seat
	group *Group
	// pinger has a connection of its own, so a ping never queues behind jobs.
	pinger  *wire.Client
	trouble atomic.Pointer[string] // why the master takes no calls, or ""
	keys    atomic.Pointer[string] // a digest of them
	calls   sync.RWMutex           // held for reading by each forwarded call
	warned  sync.Map               // by the text of the warning
}

// Join has calls reach all masters. It must come before the first, and run must then
// be called, which returns once its context has ended.
func (g *Group) Join(seat Seat) (run func(context.Context), err error) {
	g.link = seat.Link
	g.settled = make(chan struct{})
	g.members = map[string]*member{}
	for _, name := range g.names {
		g.members[name] = &member{instances: map[string]*instance{}, changed: g.born}
	}
	d := &delegate{Seat: seat, group: g, pinger: wire.NewClient(g.config)}
	d.setTrouble("its instance is starting")
	d.keys.Store(new(string))

	releaseName, err := d.claimName()
	if err != nil {
		return nil, err
	}
	stopHearing, err := seat.Link.Serve(topicBeacon, d.hear)
	if err != nil {
		releaseName()
		return nil, err
	}
	stopAnswering, err := seat.Link.Serve(callPrefix+g.id, d.answer)
	if err != nil {
		releaseName()
		stopHearing()
		return nil, err
	}
	return func(ctx context.Context) {
		defer releaseName()
		defer stopHearing()
		d.run(ctx)
		stopAnswering()
		d.leave()
	}, nil
}

func (d *delegate) run(ctx context.Context) {
	defer d.pinger.Close()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { d.watchMaster(ctx) })
	watching.Go(func() { d.watchKeys(ctx) })

	g := d.group
	settle := sync.OnceFunc(func() { close(g.settled) })
	defer settle()
	for range (retry.Policy{Pause: beaconEvery}).Attempts(ctx) {
		own := d.beacon()
		d.tell(own)
		d.logChanges(g.note(own))
		d.logChanges(g.dropStale())
		if len(g.Outlook().Away) == 0 || time.Since(g.born) > settleTime {
			settle()
		}
	}
}

// leave lets the forwarded calls end, and then spares the others the wait for a beacon.
func (d *delegate) leave() {
	ended := make(chan struct{})
	go func() {
		d.calls.Lock()
		defer d.calls.Unlock()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(stopGrace):
	}
	d.setTrouble("its instance has stopped")
	d.tell(d.beacon())
}

func (d *delegate) setTrouble(why string) { d.trouble.Store(&why) }

func (d *delegate) watchMaster(ctx context.Context) {
	for ctx.Err() == nil {
		err := d.checkMaster(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			d.setTrouble(err.Error())
			retry.Sleep(ctx, pingEvery/10)
		default:
			d.setTrouble("")
			retry.Sleep(ctx, pingEvery)
		}
	}
}

func (d *delegate) checkMaster(ctx context.Context) error {
	if !d.IsListening() {
		return errors.New("its event socket is not connected")
	}
	ctx, cancel := context.WithTimeout(ctx, pingPatience)
	defer cancel()
	err := d.pinger.Ping(ctx)
	if err != nil && ctx.Err() != nil {
		return errors.New("it has not answered for " + pingPatience.String())
	}
	return err
}

func (d *delegate) beacon() beacon {
	g := d.group
	return beacon{
		ID:           g.id,
		Instance:     d.Instance,
		Master:       g.self,
		Masters:      g.names,
		Age:          time.Since(g.born),
		Time:         time.Now(),
		Trouble:      *d.trouble.Load(),
		Uptime:       time.Since(g.config.StartTime()),
		KeepsReturns: g.config.KeepsReturns(),
		Keys:         *d.keys.Load(),
	}
}

func (d *delegate) tell(b beacon) {
	news, _ := json.Marshal(b)         // strings, numbers and a time of today always encode
	_ = d.Link.Tell(topicBeacon, news) // it is said again soon
}

func (d *delegate) hear(news []byte) []byte {
	var b beacon
	if json.Unmarshal(news, &b) != nil || b.ID == d.group.id {
		return nil
	}
	if !slices.Equal(idset.Sorted(b.Masters), idset.Sorted(d.group.names)) {
		d.warnOnce("another instance has a different salt.masters; the owner's applies", b.Instance)
	}
	d.logChanges(d.group.note(b))
	return nil
}

func (d *delegate) warnOnce(text, instance string) {
	if _, wasSaid := d.warned.LoadOrStore(text+instance, true); !wasSaid {
		d.Logger.Warn(text, "instance", instance)
	}
}

func (d *delegate) logChanges(changed []State) {
	for _, s := range changed {
		if s.Up {
			d.Logger.Info("a Salt master is up", "master", s.Name)
		} else {
			d.Logger.Warn("a Salt master is away", "master", s.Name, "reason", s.Reason)
		}
	}
}
