package copies

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/natron/natron/internal/salt/wire"
)

func sight(t *testing.T, tag, data string) (Sighting, bool) {
	t.Helper()
	body, err := wire.EncodeEvent(tag, wire.Fields([]byte(data)), wire.UniqueNow())
	if err != nil {
		t.Fatal(err)
	}
	e, err := wire.DecodeEvent(body)
	if err != nil {
		t.Fatal(err)
	}
	return Sight(e, string(body))
}

func TestLikeness(t *testing.T) {
	const (
		sent      = `{"cmd": "_minion_event", "id": "web1", "data": {"n": 1}, "ts": 1}`
		scheduled = `{"cmd": "_return", "id": "web1", "schedule": "s", "jid": "1", "pid": 7, "return": true, "ts": 1}`
	)
	for _, row := range []struct {
		tags, data [2]string
		areAlike   bool
	}{
		{[2]string{"a", "a"}, [2]string{sent, `{"cmd": "_minion_event", "id": "web1", "data": {"n": 1}, "ts": 2, "traceparent": "x"}`}, true},
		{[2]string{"a", "b"}, [2]string{sent, sent}, false},
		{[2]string{"a", "a"}, [2]string{sent, `{"cmd": "_minion_event", "id": "web2", "data": {"n": 1}}`}, false},
		{[2]string{"a", "a"}, [2]string{sent, `{"cmd": "_minion_event", "id": "web1", "data": {"n": 1.0}}`}, false},
		{[2]string{"salt/beacon/web1/load/", "salt/beacon/web1/load/"}, [2]string{`{"id": "web1", "1m": 1}`, `{"id": "web1", "1m": 1, "traceparent": "x"}`}, true},
		{[2]string{"salt/beacon/web1/load/", "salt/beacon/web1/load/"}, [2]string{`{"id": "web1", "1m": 1}`, `{"id": "web1", "1m": 2}`}, false},
		{[2]string{"salt/job/1/ret/web1", "salt/job/2/ret/web1"}, [2]string{scheduled, `{"cmd": "_return", "id": "web1", "schedule": "s", "jid": "2", "pid": 7, "return": true}`}, true},
		{[2]string{"salt/job/1/ret/web1", "salt/job/2/ret/web1"}, [2]string{scheduled, `{"cmd": "_return", "id": "web1", "schedule": "s", "jid": "2", "pid": 8, "return": true}`}, false},
		{[2]string{"salt/job/1/new", "salt/job/1/new"}, [2]string{`{"jid": "1", "minions": ["a"]}`, `{"jid": "1", "minions": ["b"]}`}, true},
		{[2]string{"salt/minion/web1/start", "salt/minion/web1/start"}, [2]string{
			`{"cmd": "_minion_event", "id": "web1", "data": "Minion web1 started at Thu Dec 31 15:19:55 2026"}`,
			`{"cmd": "_minion_event", "id": "web1", "data": "Minion web1 started at Thu Dec 31 15:19:57 2026"}`,
		}, true},
	} {
		first, isFirstSighted := sight(t, row.tags[0], row.data[0])
		second, isSecondSighted := sight(t, row.tags[1], row.data[1])
		if !isFirstSighted || !isSecondSighted || first.Frame == second.Frame || (first.Likeness == second.Likeness) != row.areAlike {
			t.Errorf("%v %v: %+v and %+v", row.tags, row.data, first, second)
		}
	}
}

func TestWhatBelongsToOneMaster(t *testing.T) {
	for tag, data := range map[string]string{
		"salt/auth":              `{"id": "web1", "act": "pend"}`,
		"salt/key":               `{"id": "web1", "act": "accept"}`,
		"salt/presence/present":  `{"present": ["web1"]}`,
		"salt/run/1/ret":         `{"jid": "1", "fun": "runner.test.arg"}`,
		"salt/job/1/ret/web1":    `{"cmd": "_return", "id": "web1", "jid": "1", "return": true}`,
		"minion/refresh/web1":    `{"Minion data cache refresh": "web1"}`,
		"fired/by/a/master/tool": `{"a": 1}`,
	} {
		if _, mayHaveCopies := sight(t, tag, data); mayHaveCopies {
			t.Errorf("%s would be merged", tag)
		}
	}
}

func TestSaltCallSendsOneEventHoweverOftenItArrives(t *testing.T) {
	const data = `{"cmd": "_minion_event", "id": "web1", "data": {"__pub_fun": %q, "__pub_jid": "1", "__pub_tgt": "salt-call"}}`
	for fun, isOne := range map[string]bool{"event.send": true, "mine.own_function": false} {
		first, _ := sight(t, "a", fmt.Sprintf(data, fun))
		second, _ := sight(t, "a", fmt.Sprintf(data, fun))
		if (first.Frame == second.Frame) != isOne {
			t.Errorf("%s: %+v and %+v", fun, first, second)
		}
	}
}

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// A site gives each master a ledger, and counts the events that would be stored.
type site struct {
	ledgers map[string]*Ledger
	frames  int
	stored  map[string]bool
}

func newSite(masters ...string) *site {
	s := &site{ledgers: map[string]*Ledger{}, stored: map[string]bool{}}
	for _, master := range masters {
		s.ledgers[master] = &Ledger{}
	}
	return s
}

func (s *site) sighting(master, likeness string, after time.Duration) Sighting {
	s.frames++
	sighting := Sighting{Frame: fmt.Sprint(s.frames), Likeness: likeness, Receiver: master, Master: master, Minion: "web1", Heard: noon.Add(after)}
	if likeness == "start" {
		sighting.Started = sighting.Heard.Add(time.Hour) // the minion's clock is its own
	}
	return sighting
}

func (s *site) record(batch ...Sighting) {
	own := s.ledgers[batch[0].Master]
	own.Forget(batch[0].Heard)
	own.Match(batch) // as when another master writes first
	for _, matched := range own.Match(batch) {
		for _, ledger := range s.ledgers {
			ledger.Record(matched)
		}
	}
	for _, sighting := range batch {
		s.stored[own.Identity(sighting).ID] = true
	}
}

func TestScenes(t *testing.T) {
	type heard struct {
		master, likeness string
		after            time.Duration
	}
	const s, m = time.Second, time.Minute
	for name, scene := range map[string]struct {
		heard []heard
		want  int
	}{
		"two equal events on one master":   {[]heard{{"a", "x", 0}, {"a", "x", 0}}, 2},
		"either master may be first":       {[]heard{{"a", "x", 0}, {"b", "x", 0}, {"b", "x", s}, {"a", "x", s}}, 2},
		"a master is back, and gets a few": {[]heard{{"a", "x", 0}, {"a", "y", m}, {"b", "x", 3 * m}, {"b", "y", 3 * m}}, 2},
		"past the window":                  {[]heard{{"a", "x", 0}, {"b", "x", 6 * m}}, 2},
		"a start on both":                  {[]heard{{"a", "start", 0}, {"b", "start", 9 * s}}, 1},
		"a link that comes up again":       {[]heard{{"a", "start", 0}, {"b", "start", m}}, 2},
		"a failover":                       {[]heard{{"a", "x", 0}, {"b", "start", m}, {"b", "x", m}}, 3},
		"a failover soon after the start":  {[]heard{{"a", "start", 0}, {"a", "x", s}, {"b", "start", 9 * s}, {"b", "x", 10 * s}}, 3},
	} {
		site := newSite("a", "b")
		for _, h := range scene.heard {
			site.record(site.sighting(h.master, h.likeness, h.after))
		}
		if len(site.stored) != scene.want {
			t.Errorf("%s: %d events are stored, want %d", name, len(site.stored), scene.want)
		}
	}
}

func TestASlowMastersStartHidesNoCopy(t *testing.T) {
	s := newSite("a", "b")
	start := s.sighting("a", "start", 0)
	s.record(start, s.sighting("a", "x", time.Second))
	late := s.sighting("b", "start", 20*time.Second)
	late.Started = start.Started
	s.record(late, s.sighting("b", "x", 21*time.Second))
	if len(s.stored) != 2 {
		t.Errorf("%d events are stored", len(s.stored))
	}
}

// One master misses some of a beacon's equal events, and much later is the only one left.
func TestMissedEventsAreForgotten(t *testing.T) {
	s := newSite("a", "b")
	random := rand.New(rand.NewPCG(1, 1))
	const events = 1000
	for i := range events {
		masters := []string{"a", "b"}
		random.Shuffle(2, func(i, j int) { masters[i], masters[j] = masters[j], masters[i] })
		switch {
		case i < 100:
			masters = []string{"a"}
		case i >= 900:
			masters = []string{"b"}
		}
		for _, master := range masters {
			s.record(s.sighting(master, "x", time.Duration(i)*time.Second))
		}
	}
	if len(s.stored) < events-1 {
		t.Errorf("%d of %d events are stored", len(s.stored), events)
	}
}

func TestEachEventIsStoredOnceHoweverTheMastersInterleave(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		masters := []string{"a", "b", "c"}[:2+random.IntN(2)]
		s := newSite(masters...)
		count := 1 + random.IntN(300)
		queues := map[string][]Sighting{}
		for i := range count {
			likeness := fmt.Sprint(random.IntN(4))
			for _, master := range masters {
				queues[master] = append(queues[master], s.sighting(master, likeness, time.Duration(i)*100*time.Millisecond))
			}
		}
		for len(masters) > 0 {
			i := random.IntN(len(masters))
			queue := queues[masters[i]]
			size := min(1+random.IntN(20), len(queue))
			s.record(queue[:size]...)
			s.record(queue[:size]...) // as a second instance beside that master does
			queues[masters[i]] = queue[size:]
			if size == len(queue) {
				masters = slices.Delete(masters, i, i+1)
			}
		}
		if len(s.stored) != count {
			t.Fatalf("seed %d: %d events are stored as %d", seed, count, len(s.stored))
		}
		for _, ledger := range s.ledgers {
			ledger.Forget(noon.Add(time.Hour))
			if left := len(ledger.order) + len(ledger.byFrame) + len(ledger.byLikeness) + len(ledger.linked); left > 0 {
				t.Fatalf("seed %d: %d things are never forgotten", seed, left)
			}
		}
	}
}

func TestWhatAMinionDeliversToAMasterThatIsBackAreCopies(t *testing.T) {
	s := newSite("a", "b")
	s.record(s.sighting("b", "x", 0), s.sighting("b", "y", time.Minute+5*time.Second))
	start := s.sighting("a", "start", time.Minute+20*time.Second)
	start.MasterStart = noon.Add(time.Minute)
	s.record(start, s.sighting("a", "x", 81*time.Second), s.sighting("a", "y", 81*time.Second))
	if len(s.stored) != 3 {
		t.Errorf("%d events are stored", len(s.stored))
	}
}
