package saltfeed

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/copies"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

var errProbe = errors.New("one of Natron's own probes")

// An arrival is an event on its way to the bus.
type arrival struct {
	bus.Event
	// sighting is set if other masters may have heard it too.
	sighting *copies.Sighting
}

func (f *Feed) arrivalOf(it item) (arrival, error) {
	if it.gap != nil {
		e, err := f.gapEvent(*it.gap)
		e.Master = f.master.Name
		return arrival{Event: e}, err
	}
	body, err := it.frame()
	if err != nil {
		return arrival{}, err
	}
	in, err := wire.DecodeEvent(body)
	if err != nil {
		return arrival{}, err
	}
	e, err := f.saltEvent(in, body, it.arrived)
	return arrival{Event: e, sighting: f.sightingOf(in, e, it.arrived)}, err
}

func (f *Feed) sightingOf(in wire.Event, e bus.Event, arrived time.Time) *copies.Sighting {
	if f.sightings == nil {
		return nil
	}
	sighting, mayHaveCopies := copies.Sight(in, e.ID)
	if !mayHaveCopies {
		return nil
	}
	sighting.Receiver = f.master.ReceiverOf(in)
	if sighting.Receiver == "" {
		return nil
	}
	sighting.Master = e.Master
	sighting.Heard = arrived.UTC()
	if !sighting.Started.IsZero() {
		sighting.MasterStart = f.master.StartTime()
	}
	return &sighting
}

func (f *Feed) gapEvent(g gap) (bus.Event, error) {
	f.gaps.Add(1)
	f.log.Warn("some of Salt's events may have been missed", "from", g.From, "to", g.To, "reason", g.Reason, "dropped", g.Dropped)
	g.From = g.From.UTC()
	g.To = g.To.UTC()
	g.Master = f.master.Name
	data, err := json.Marshal(g)
	if err != nil {
		return bus.Event{}, err
	}
	return bus.NewEvent(bus.SourceNatron, wire.GapTag, data)
}

func (f *Feed) saltEvent(in wire.Event, body []byte, arrived time.Time) (bus.Event, error) {
	if strings.HasPrefix(in.Tag, wire.ProbePrefix) {
		return bus.Event{}, errProbe
	}
	data := f.restored(in, arrived)
	if isRefusedRequest(in.Tag) {
		data = withoutCredentials(data)
	}
	e, err := event.NewFromCompact(bus.SourceSalt, in.Tag, trimToLimit(data))
	if err != nil {
		return bus.Event{}, fmt.Errorf("event %.200q: %w", in.Tag, err)
	}
	// Without a stamp, the same bytes may well be a new event.
	if in.Field("_stamp") != nil {
		e.ID = f.master.EventID(in, body)
	}
	e.Master = f.master.Name
	from := f.lineage.originOf(in, e.Minion)
	e.Jobs = from.jobs
	e.Cause = from.cause
	return e, nil
}

// isRefusedRequest does not parse the tag, since whoever made the request chose its jid.
func isRefusedRequest(tag string) bool {
	return strings.HasPrefix(tag, "salt/job/") && strings.HasSuffix(tag, "/error")
}

// withoutCredentials cleans the event of a refused request, in which Salt repeats
// the whole request: the master's key, and a salt-api user's password or token.
func withoutCredentials(data json.RawMessage) json.RawMessage {
	request, _ := value.DecodeOrdered(data) // DecodeEvent wrote it, so it decodes and encodes
	hideCredentials(request)
	cleaned, _ := value.Encode(request)
	return cleaned
}

func hideCredentials(request any) {
	fields, _ := request.(value.Map)
	for i, field := range fields {
		switch field.Key {
		case "key", "token", "password":
			fields[i].Value = mask.Hidden
		case "kwargs":
			hideCredentials(field.Value)
		}
	}
}

// trimToLimit shortens data that is too large for an event.
func trimToLimit(data json.RawMessage) json.RawMessage {
	if len(data) <= bus.MaxEventSize {
		return data
	}
	fields, _ := value.DecodeOrdered(data) // DecodeEvent wrote it, so it decodes and encodes
	trimmed, _ := value.Trim(fields, bus.MaxEventSize)
	return trimmed
}
