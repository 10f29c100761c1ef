package saltfeed

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

var errProbe = errors.New("one of Natron's own probes")

func (f *Feed) event(it item) (bus.Event, error) {
	if g := it.gap; g != nil {
		f.gaps.Add(1)
		f.log.Warn("some of Salt's events may have been missed", "from", g.From, "to", g.To, "reason", g.Reason, "dropped", g.Dropped)
		data, err := json.Marshal(gap{g.From.UTC(), g.To.UTC(), g.Reason, g.Dropped})
		if err != nil {
			return bus.Event{}, err
		}
		return bus.NewEvent(bus.SourceNatron, wire.GapTag, data)
	}
	in, err := wire.DecodeEvent(it.body)
	if err != nil {
		return bus.Event{}, err
	}
	if strings.HasPrefix(in.Tag, wire.ProbePrefix) {
		return bus.Event{}, errProbe
	}
	data := in.Data
	if strings.HasPrefix(in.Tag, "salt/job/") && strings.HasSuffix(in.Tag, "/error") {
		data = withoutCredentials(data)
	}
	e, err := bus.NewEvent(bus.SourceSalt, in.Tag, fit(data, bus.MaxEventSize))
	if err != nil {
		return bus.Event{}, fmt.Errorf("event %.200q: %w", in.Tag, err)
	}
	// Without a stamp, the same bytes may well be a new event.
	if in.Field("_stamp") != nil {
		e.ID = wire.EventID(it.body)
	}
	e.Jobs, e.Cause = f.lineage.of(in)
	return e, nil
}

// withoutCredentials cleans the event of a refused request, in which Salt repeats
// the whole request: the master's key, and a salt-api user's password or token.
func withoutCredentials(data json.RawMessage) json.RawMessage {
	var clean func(v any)
	clean = func(v any) {
		request, _ := v.(value.Map)
		for i, p := range request {
			switch p.Key {
			case "key", "token", "password":
				request[i].Value = mask.Hidden
			case "kwargs":
				clean(p.Value)
			}
		}
	}
	request, _ := value.DecodeOrdered(data) // DecodeEvent wrote it, so it decodes and encodes
	clean(request)
	data, _ = value.Encode(request)
	return data
}

// fit trims data that is past limit.
func fit(data json.RawMessage, limit int) json.RawMessage {
	if len(data) <= limit {
		return data
	}
	fields, _ := value.DecodeOrdered(data) // DecodeEvent wrote it, so it decodes and encodes
	data, _ = value.Trim(fields, limit)
	return data
}
