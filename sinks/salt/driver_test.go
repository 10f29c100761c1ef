package salt

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/saltfeed"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// A driver stands in for the bus and the reactor: it keeps events, and parks and resumes steps.
type driver struct {
	master *Master

	mu     sync.Mutex
	events []bus.Event
	grew   chan struct{}
	lose   string // events with tags that match are not kept
}

func newDriver(t *testing.T, masterConfig string) *driver {
	t.Helper()
	master, err := Open(masterConfig)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(master.Close)
	return &driver{master: master, grew: make(chan struct{})}
}

func (d *driver) feedFrom(t *testing.T, masterConfig string) {
	t.Helper()
	feed, err := saltfeed.New(saltfeed.Config{MasterConfig: masterConfig, Publisher: d, Logger: slog.New(slog.DiscardHandler), Since: time.Now()})
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	wg.Go(func() { feed.Run(t.Context()) })
	t.Cleanup(wg.Wait)
}

func (d *driver) Publish(_ context.Context, events ...bus.Event) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range events {
		if e.Seq, e.Time = uint64(len(d.events)+1), time.Now(); !glob.Match(d.lose, e.Tag) {
			d.events = append(d.events, e)
		}
	}
	close(d.grew)
	d.grew = make(chan struct{})
	return nil
}

func (d *driver) add(source bus.Source, tag, data string) {
	_ = d.Publish(context.Background(), bus.Event{Source: source, Tag: tag, Data: []byte(data)})
}

func (d *driver) losing(pattern string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lose = pattern
}

func (d *driver) log() ([]bus.Event, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.events, d.grew
}

func (d *driver) head() int {
	events, _ := d.log()
	return len(events)
}

// matching returns the events after from whose tags match pattern and whose data holds text.
func (d *driver) matching(from int, pattern, text string) []bus.Event {
	events, _ := d.log()
	return slices.DeleteFunc(slices.Clone(events[from:]), func(e bus.Event) bool {
		return !glob.Match(pattern, e.Tag) || !strings.Contains(string(e.Data), text)
	})
}

func (d *driver) await(t *testing.T, from int, pattern, text string) bus.Event {
	t.Helper()
	for timeout := time.After(salttest.Patience); ; {
		_, grew := d.log()
		if found := d.matching(from, pattern, text); len(found) > 0 {
			return found[0]
		}
		select {
		case <-grew:
		case <-timeout:
			t.Fatalf("no event %s with %q", pattern, text)
		}
	}
}

// A step is one step under way.
type step struct {
	d    *driver
	sink sinks.Sink
	call sinks.Call
	from int // how many events there were when the last call began
	// expiresOn, if set, has the step's time run out when it is handed an event with this text.
	expiresOn string

	outcome sinks.Outcome
	err     error
	calls   int
	jobs    []string
}

func (d *driver) step(kind string, args sinks.Args, timeout time.Duration) *step {
	all := append(d.master.Sinks(), d.master.Relay())
	return &step{
		d: d, sink: all[slices.IndexFunc(all, func(s sinks.Sink) bool { return s.Kind().Name == kind })],
		call: sinks.Call{Run: sinks.Run{ID: "r1", Rule: "test", Depth: 3}, Args: args, Timeout: timeout, Deadline: time.Now().Add(timeout)},
	}
}

func (d *driver) do(t *testing.T, kind string, args sinks.Args) *step {
	return d.step(kind, args, salttest.Patience).finish(t)
}

// once makes one call.
func (s *step) once(t *testing.T) *step {
	s.call.Now, s.calls = time.Now(), s.calls+1
	s.outcome, s.err = s.sink.Do(t.Context(), s.call)
	s.jobs = append(s.jobs, s.outcome.Jobs...)
	if p := s.outcome.Park; p != nil {
		if s.call.State, s.call.Events, s.call.Repeat = p.State, nil, false; !p.Deadline.IsZero() {
			s.call.Deadline = p.Deadline
		}
	}
	return s
}

// finish calls and parks until the step ends.
func (s *step) finish(t *testing.T) *step {
	if s.calls == 0 {
		s.from = s.d.head()
		s.once(t)
	}
	for s.outcome.Park != nil && t.Context().Err() == nil {
		s.sleep(t)
		if slices.ContainsFunc(s.call.Events, s.expires) {
			s.call.Deadline = time.Now()
		}
		s.once(t)
	}
	return s
}

func (s *step) expires(e sinks.Event) bool {
	return s.expiresOn != "" && bytes.Contains(e.Data, []byte(s.expiresOn))
}

func (s *step) sleep(t *testing.T) {
	p, until := s.outcome.Park, s.call.Deadline
	if p.FromTrigger {
		s.from = int(s.call.Trigger.Seq)
	}
	if !p.Wake.IsZero() && p.Wake.Before(until) {
		until = p.Wake
	}
	counts := make([]int, len(p.Await))
	for wake, met := time.After(time.Until(until)), false; !met; {
		events, grew := s.d.log()
		for _, e := range events[s.from:] {
			for i, a := range p.Await {
				if glob.Match(a.Tag, e.Tag) {
					s.call.Events = append(s.call.Events, sinks.Event{Seq: e.Seq, Tag: e.Tag, Data: e.Data, Time: e.Time, Source: string(e.Source)})
					counts[i]++
					met = met || counts[i] >= a.Count
				}
			}
		}
		if s.from = len(events); met {
			return
		}
		select {
		case <-grew:
		case <-wake:
			return
		case <-t.Context().Done():
			return
		}
	}
}

// get returns a part of the result as JSON, with links filled in.
func (s *step) get(path ...string) string {
	text, _ := value.Encode(s.outcome.Result)
	var v any = wire.Fields(text)
	events, _ := s.d.log()
	for _, link := range s.outcome.Links {
		parent, _ := walk(v, link.Path[:len(link.Path)-1]).(map[string]any)
		parent[link.Path[len(link.Path)-1]] = wire.Fields(events[link.Seq-1].Data)[link.Field]
	}
	text, _ = value.Encode(walk(v, path))
	return string(text)
}

func walk(v any, path []string) any {
	for _, key := range path {
		m, _ := v.(map[string]any)
		v = m[key]
	}
	return v
}

func (s *step) jid() string { return strings.Trim(s.get("jid"), `"`) }

// want checks the statuses, as "id=status …", and that the error holds each text; none means no error.
func (s *step) want(t *testing.T, statuses string, errorTexts ...string) *step {
	t.Helper()
	var minions map[string]struct{ Status string }
	_ = json.Unmarshal([]byte(s.get("minions")), &minions)
	var got []string
	for id, v := range minions {
		got = append(got, id+"="+v.Status)
	}
	if slices.Sort(got); strings.Join(got, " ") != statuses {
		t.Errorf("got %q, want %q; error: %v", got, statuses, s.err)
	}
	if (s.err == nil) != (len(errorTexts) == 0) || s.get("ok") != fmt.Sprint(s.err == nil) {
		t.Errorf("error %v and ok %s, want an error with %q", s.err, s.get("ok"), errorTexts)
	}
	for _, text := range errorTexts {
		if !strings.Contains(fmt.Sprint(s.err), text) {
			t.Errorf("error %q lacks %q", s.err, text)
		}
	}
	return s
}

func (s *step) wantAt(t *testing.T, want string, path ...string) {
	t.Helper()
	if got := s.get(path...); got != want {
		t.Errorf("%v is %s, want %s", path, got, want)
	}
}

// text reads "a<b>c" as b filled in between a and c.
func text(s string) (t sinks.Text) {
	for i, part := range strings.Split(strings.ReplaceAll(s, ">", "<"), "<") {
		if part != "" || i%2 == 1 {
			t = append(t, sinks.Span{Text: part, Filled: i%2 == 1})
		}
	}
	return t
}

// prepared does to args what the rule loader does, reading each string by text.
func prepared(kind sinks.Kind, args sinks.Args) (sinks.Args, error) {
	texts := value.Rewrite(map[string]any(args), func(leaf any) any {
		if s, ok := leaf.(string); ok {
			return text(s)
		}
		return leaf
	})
	args, err := kind.Prepare(texts.(map[string]any))
	return value.Rewrite(map[string]any(args), func(leaf any) any {
		if t, ok := leaf.(sinks.Text); ok {
			return t.String()
		}
		return leaf
	}).(map[string]any), err
}
