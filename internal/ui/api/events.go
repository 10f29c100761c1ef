package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/glob"
)

// A Submission is an event to send.
type Submission struct {
	Tag  string          `json:"tag"`
	Data json.RawMessage `json:"data,omitempty"`
	// Key, if set, makes it safe to send the event again within two minutes.
	Key string `json:"key,omitempty"`
}

type accepted struct {
	ID  string   `json:"id,omitempty"`
	IDs []string `json:"ids,omitzero"`
}

func (s *Server) sendEvents(w http.ResponseWriter, r *http.Request) error {
	var body json.RawMessage
	if err := decode(w, r, &body); err != nil {
		return err
	}
	single := !bytes.HasPrefix(body, []byte("["))
	if single {
		body = slices.Concat([]byte("["), body, []byte("]"))
	}
	var submissions []Submission
	if err := json.Unmarshal(body, &submissions); err != nil {
		return badRequest(fmt.Errorf(`want {"tag", "data"} or a list of them: %w`, err))
	}
	events, ids := make([]bus.Event, len(submissions)), make([]string, len(submissions))
	for i, sub := range submissions {
		e, err := bus.NewEvent(bus.SourceAPI, sub.Tag, sub.Data)
		if err != nil {
			return badRequest(fmt.Errorf("event %d: %w", i+1, err))
		}
		if sub.Key != "" {
			e.ID = bus.DeriveID(string(bus.SourceAPI), sub.Key)
		}
		events[i], ids[i] = e, e.ID
	}
	if err := s.Bus.Publish(r.Context(), events...); err != nil {
		return err
	}
	if single {
		reply(w, http.StatusAccepted, accepted{ID: ids[0]})
	} else {
		reply(w, http.StatusAccepted, accepted{IDs: ids})
	}
	return nil
}

func (s *Server) listEvents(w http.ResponseWriter, r *http.Request) error {
	q := r.URL.Query()
	limit, err := limitOf(r)
	if err = cmp.Or(err, checkSwitches(r, "follow", "unmasked")); err != nil {
		return err
	}
	l := eventList{bus: s.Bus, tag: cmp.Or(q.Get("tag"), "*"), first: 1, unmasked: q.Get("unmasked") == "true"}
	if l.last, err = s.Bus.Last(r.Context()); err != nil {
		return err
	}
	if q.Has("since") {
		since, err := ParseSince(q.Get("since"))
		if err != nil {
			return badRequest(err)
		}
		if l.first, err = s.Bus.Search(r.Context(), since); err != nil {
			return err
		}
	}
	events := l.forward(r.Context())
	if limit > 0 {
		events = all(l.newest(r.Context(), limit))
	}
	if q.Get("follow") == "true" {
		events = l.follow(r.Context(), events, http.NewResponseController(w).Flush)
	}
	return replyList(w, events, 0)
}

// ParseSince reads a time, a date, or a duration that counts back from now.
func ParseSince(text string) (time.Time, error) {
	return duration.ParseTime(text, func(d time.Duration) time.Time { return time.Now().Add(-d) })
}

func limitOf(r *http.Request) (int, error) {
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), "0"))
	if err != nil || limit < 0 {
		return 0, badRequest(fmt.Errorf("limit must be a whole number, not %q", r.URL.Query().Get("limit")))
	}
	return limit, nil
}

func checkSwitches(r *http.Request, names ...string) error {
	for _, name := range names {
		if text := r.URL.Query().Get(name); text != "" && text != "true" && text != "false" {
			return badRequest(fmt.Errorf("%s must be true or false, not %q", name, text))
		}
	}
	return nil
}

type eventList struct {
	bus         *bus.Bus
	tag         string
	first, last uint64
	unmasked    bool
}

func (l eventList) show(e bus.Event) bus.Event {
	if l.unmasked {
		return e
	}
	return e.Masked()
}

func (l eventList) forward(ctx context.Context) iter.Seq2[bus.Event, error] {
	return func(yield func(bus.Event, error) bool) {
		for e, err := range l.bus.Range(ctx, l.first, l.last) {
			if (err != nil || glob.Match(l.tag, e.Tag)) && !yield(l.show(e), err) {
				return
			}
		}
	}
}

func (l eventList) newest(ctx context.Context, limit int) ([]bus.Event, error) {
	var events []bus.Event
	for e, err := range l.bus.Backward(ctx, l.last+1) {
		if err != nil {
			return nil, err
		}
		if e.Seq < l.first || len(events) == limit {
			break
		}
		if glob.Match(l.tag, e.Tag) {
			events = append(events, l.show(e))
		}
	}
	slices.Reverse(events)
	return events, nil
}

// follow yields stored, and then each event as it comes.
func (l eventList) follow(ctx context.Context, stored iter.Seq2[bus.Event, error], flush func() error) iter.Seq2[bus.Event, error] {
	return func(yield func(bus.Event, error) bool) {
		for e, err := range stored {
			if !yield(e, err) {
				return
			}
		}
		for after := l.last; flush() == nil; {
			events, err := l.bus.Next(ctx, after)
			if err != nil {
				yield(bus.Event{}, err)
				return
			}
			for _, e := range events {
				if after = e.Seq; glob.Match(l.tag, e.Tag) && !yield(l.show(e), nil) {
					return
				}
			}
		}
	}
}
