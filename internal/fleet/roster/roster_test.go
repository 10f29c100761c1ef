package roster

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/saltevent"
)

var (
	start = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

	fine    = saltevent.State{ID: "nginx"}
	changed = saltevent.State{ID: "motd", Changed: true}
	broken  = saltevent.State{ID: "disk", Failure: "no space"}

	passes   = saltevent.Highstate(fine)
	fails    = saltevent.Highstate(fine, broken)
	drifts   = saltevent.TestRun(fine, changed)
	refused  = saltevent.Job{Fun: "state.apply", Retcode: 1, Return: []string{`The function "state.apply" is running as PID 7`}}
	trimmed  = saltevent.Job{Fun: "state.apply", Return: "VALUE_TRIMMED"}
	misspelt = saltevent.Job{Fun: "state.highstate", Retcode: 1, Return: []string{"Rendering SLS 'base:web' failed"}}
	pong     = saltevent.Job{Fun: "test.ping", Return: true}
)

// A world is a bus on which each event takes a second, and a roster that follows it.
type world struct {
	*testing.T
	*Roster
	bus []event.Stored
	now time.Time
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, Roster: New(), now: start}
	w.BeginWatch(Watch{Since: start})
	return w
}

func (w *world) store(events ...event.Event) {
	w.Helper()
	for _, e := range events {
		w.now = w.now.Add(time.Second)
		e.Time = w.now
		e.Reserved = event.Reserved{}.Bars(e)
		text, err := event.Encode(&e, 2, event.MaxSize)
		w.must(err)
		stored, err := event.Parse(uint64(len(w.bus)+1), text, func(int) error { return nil })
		w.must(err)
		w.bus = append(w.bus, stored)
		w.must(w.Apply(stored))
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// send stores the notices that are due, and returns their kinds.
func (w *world) send() string {
	var kinds []string
	for _, notice := range w.Notices() {
		kinds = append(kinds, string(notice.Kind))
		w.store(notice.Event())
	}
	return strings.Join(kinds, " ")
}

func (w *world) minion(id string) Minion {
	m, _ := w.Minion(id, w.now.Add(-time.Hour))
	return m
}

func (w *world) everyone() []Minion {
	minions, _ := w.Minions(Filter{}, w.now.Add(-time.Hour))
	return minions
}

func (w *world) lose(id string) {
	if notice, isLost := w.LossOf(id, w.now.Add(time.Second)); isLost {
		w.store(notice.Event())
	}
}

func gapEvent(from, to time.Time) event.Event {
	data, _ := json.Marshal(gap{From: from, To: to})
	return event.Event{ID: event.NewID(), Tag: wire.GapTag, Source: event.SourceNatron, Data: data}
}

func TestHighstatesAndTestRuns(t *testing.T) {
	w := newWorld(t)
	for i, step := range []struct {
		job     saltevent.Job
		outcome Outcome
		drifted bool
		sent    string
	}{
		{pong, Never, false, ""},
		{drifts, Never, true, "drifted"},
		{drifts, Never, true, ""},
		{saltevent.TestRun(broken), Never, true, ""},
		{fails, Failed, true, "failing"},
		{misspelt, Failed, true, ""},
		{refused, Failed, true, ""},
		{saltevent.TestRun(fine), Failed, false, ""},
		{trimmed, OutcomeUnknown, false, ""},
		{fails, Failed, false, ""},
		{drifts, Failed, true, "drifted"},
		{saltevent.Highstate(fine, changed), Changed, false, "recovered"},
		{passes, OK, false, ""},
		{saltevent.Job{Fun: "state.apply", Args: []any{"web"}, Return: fails.Return, Retcode: 2}, OK, false, ""},
		{refused, OutcomeUnknown, false, ""},
		{misspelt, Failed, false, "failing"},
	} {
		w.store(step.job.From("web1"))
		m := w.minion("web1")
		if sent := w.send(); m.Outcome() != step.outcome || (m.Drift != nil) != step.drifted || sent != step.sent {
			t.Fatalf("step %d gave %s, drift %v and %q; want %s, %t and %q", i, m.Outcome(), m.Drift, sent, step.outcome, step.drifted, step.sent)
		}
	}
	want := []Day{{Date: "2026-03-01"}, {Date: "2026-03-02", OK: 1, Changed: 1, Failed: 4, Unknown: 3, Drifted: 2}}
	if got := w.Days(2, w.now); !slices.Equal(got, want) {
		t.Errorf("the days are %+v, want %+v", got, want)
	}
}

func TestWhatIsNotKnownIsNull(t *testing.T) {
	w := newWorld(t)
	w.store(saltevent.Key("new", "pend"), pong.From("far"))
	text, _ := json.Marshal(w.everyone())
	const want = `[{"id":"far","state":"up","last_heard":"2026-03-02T12:00:02Z","key":null,"highstate":null,"drift":null},` +
		`{"id":"new","state":"unknown","last_heard":null,"key":"pending","highstate":null,"drift":null}]`
	if string(text) != want {
		t.Errorf("got %s", text)
	}
}

func TestAMinionCannotChangeAnothersRecord(t *testing.T) {
	w := newWorld(t)
	w.store(saltevent.Key("db1", "accept"), fails.From("db1"), pong.From("web1"))
	w.lose("db1")
	w.send()
	before := w.minion("db1")

	posing := passes.From("db1")
	var posingData map[string]any
	w.must(json.Unmarshal(posing.Data, &posingData))
	mistagged := passes.From("web1")
	mistagged.Tag = posing.Tag
	fromSource := func(source event.Source) event.Event {
		e := passes.From("db1")
		e.Source = source
		return e
	}
	w.store(
		saltevent.Sent("web1", posing.Tag, posingData),
		saltevent.Sent("web1", "salt/minion/db1/start", map[string]any{"id": "db1"}),
		saltevent.Sent("web1", "salt/key", map[string]any{"id": "db1", "act": "delete"}),
		saltevent.Sent("web1", "salt/auth", map[string]any{"id": "ghost", "act": "accept"}),
		saltevent.Sent("web1", "natron/minion/web1/lost", nil),
		saltevent.Sent("web1", "salt/beacon/db1/status/", nil),
		saltevent.New("salt/beacon/web1/inotify/etc", map[string]any{"id": "db1"}),
		saltevent.New("salt/beacon/ghost/load/", map[string]any{"id": "ghost"}),
		saltevent.New("salt/cloud/db1/destroyed", map[string]any{"id": "db1"}),
		mistagged,
		fromSource(event.SourceWebhook),
		fromSource(event.SourceNATS),
		fromSource(event.SourceNatron),
		fromSource(event.SourceManual),
	)
	if after := w.minion("db1"); !reflect.DeepEqual(after, before) || after.State != Lost {
		t.Errorf("db1 was %+v, and is %+v", before, after)
	}
	if web1 := w.minion("web1"); len(w.everyone()) != 2 || web1.Highstate != nil || web1.State != Up || w.send() != "" {
		t.Errorf("the fleet is %+v", w.everyone())
	}

	w.store(fromSource(event.SourceAPI))
	if sent := w.send(); sent != "back recovered" {
		t.Errorf("a return that an admin sent gave %q", sent)
	}
}

func TestBeaconsAndSentEventsAreSignsOfLife(t *testing.T) {
	w := newWorld(t)
	w.store(saltevent.Key("web1", "accept"))
	for _, sign := range []event.Event{
		saltevent.New("salt/beacon/web1/status/2026", map[string]any{"id": "web1"}),
		saltevent.Sent("web1", "salt/minion/web1/start", nil),
	} {
		w.lose("web1")
		if state := w.minion("web1").State; state != Lost {
			t.Fatalf("web1 is %s", state)
		}
		w.store(sign)
		if sent := w.send(); sent != "back" || w.minion("web1").State != Up {
			t.Errorf("%s gave %q and %+v", sign.Tag, sent, w.minion("web1"))
		}
	}
	w.now = w.now.Add(2 * time.Hour)
	if state := w.minion("web1").State; state != StateUnknown {
		t.Errorf("after two silent hours web1 is %s", state)
	}
}

func TestAMinionThatSpeaksWhileItsLossIsSentIsBack(t *testing.T) {
	w := newWorld(t)
	w.store(pong.From("web1"))
	notice, _ := w.LossOf("web1", w.now.Add(time.Second))
	w.store(pong.From("web1"), notice.Event())
	if sent := w.send(); sent != "back" || w.minion("web1").State != Up {
		t.Errorf("got %q and %+v", sent, w.minion("web1"))
	}
}

func TestTheRosterAndItsRecordsAreBounded(t *testing.T) {
	w := newWorld(t)
	var states []saltevent.State
	for i := range 200 {
		id := fmt.Sprint(i, strings.Repeat("é", 500))
		states = append(states, saltevent.State{ID: "c" + id, Changed: true}, saltevent.State{ID: "f" + id, Failure: id})
	}
	huge := saltevent.Highstate(states...)
	huge.JID = strings.Repeat("9", 3000)
	w.store(huge.From("web1"), saltevent.TestRun(states...).From("web1"), pong.From(strings.Repeat("x", MaxID+1)))
	text, _ := json.Marshal(w.everyone())
	if len(text) > 12<<10 || len(w.everyone()) != 1 || w.minion("web1").Highstate.FailedCount != 200 {
		t.Errorf("the fleet takes %d bytes: %.300s", len(text), text)
	}

	for i := range MaxUnaccepted + 5 {
		w.store(saltevent.Key(fmt.Sprint("stranger", i), "pend"))
	}
	w.store(saltevent.Key("web2", "accept"))
	if got := w.Count(w.now).Total; got != MaxUnaccepted+2 || !w.IsFull() {
		t.Errorf("the fleet has %d minions", got)
	}
	w.SetKeys(map[string]Key{"web2": KeyAccepted}, w.now)
	w.Expire(w.now.Add(Remembered + time.Hour))
	if left := w.everyone(); len(left) != 1 || left[0].ID != "web2" || w.IsFull() {
		t.Errorf("%d minions are left", len(left))
	}
}

func TestListedKeysOutweighEvents(t *testing.T) {
	w := newWorld(t)
	w.store(fails.From("old"), fails.From("far"))
	w.SetKeys(map[string]Key{"old": KeyAccepted, "new": KeyPending}, w.now)
	w.store(saltevent.Key("old", "accept"), saltevent.Key("new", "denied"))
	if w.KeysHaveAged() {
		t.Error("events that tell nothing new call for a listing")
	}
	w.store(saltevent.Key("old", "delete"), saltevent.Key("ghost", "accept"))
	if !w.KeysHaveAged() || w.minion("old").Key != KeyAccepted || len(w.everyone()) != 3 {
		t.Fatalf("events have changed the keys: %+v", w.everyone())
	}

	w.SetKeys(map[string]Key{}, w.now)
	failing, counts := w.Minions(Filter{Highstate: Failed}, start)
	if old := w.minion("old"); old.Key != KeyDeleted || old.State != StateUnknown || counts.Total != 2 {
		t.Errorf("after the deletion the fleet is %+v", w.everyone())
	}
	if len(failing) != 1 || failing[0].ID != "far" || counts.Highstate[Failed] != 1 || len(Causes(w.everyone())[0].Minions) != 1 {
		t.Errorf("a deleted minion still counts as failing: %+v", failing)
	}
	if silent := w.Silent(0, w.now); !slices.Equal(silent, []string{"far"}) {
		t.Errorf("%v would be pinged", silent)
	}
}

func TestCausesAreGroupedAndKeepTheirStart(t *testing.T) {
	w := newWorld(t)
	locked := func(id string, pid int) saltevent.State {
		return saltevent.State{ID: "apt", Failure: fmt.Sprintf("process %d on %s holds the lock", pid, id)}
	}
	w.store(
		saltevent.Highstate(broken).From("web1"),
		saltevent.Highstate(locked("web2", 4711)).From("web2"),
		saltevent.Highstate(broken, locked("web1", 12345)).From("web1"),
		saltevent.Highstate(locked("web2", 5000)).From("web2"),
		misspelt.From("web3"),
	)
	var got []string
	for _, c := range Causes(w.everyone()) {
		got = append(got, fmt.Sprintf("%s|%s|%v|%v", c.State, c.Cause, c.Minions, c.Since.Sub(start)))
	}
	want := []string{
		"apt|process 12345 on web1 holds the lock|[web1 web2]|2s",
		"disk|no space|[web1]|1s",
		"|Rendering SLS 'base:web' failed|[web3]|5s",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWhatARuleHasCopiedStaysMasked(t *testing.T) {
	w := newWorld(t)
	copies := mask.Between(map[string]any{"password": "hunter2-x"}, mask.Value(map[string]any{"password": "hunter2-x"}))
	leak := saltevent.Highstate(saltevent.State{ID: "login hunter2-x", Failure: "hunter2-x is wrong"})
	w.store(event.WithCopies(leak.From("web1"), copies))
	text, _ := json.Marshal([]any{w.everyone(), w.Notices()})
	if strings.Contains(string(text), "hunter2") || !strings.Contains(string(text), "is wrong") {
		t.Errorf("got %s", text)
	}
}

func TestTimeWithoutTheMasterDoesNotCount(t *testing.T) {
	w := newWorld(t)
	w.store(pong.From("web1"))
	heard := w.now
	at := func(minutes int) time.Time { return heard.Add(time.Duration(minutes) * time.Minute) }
	w.store(gapEvent(at(-5), at(1)), gapEvent(at(4), at(60)), gapEvent(at(5), at(64))) // 3 minutes are listened to
	if silent := w.Silent(10*time.Minute, at(70)); silent != nil {
		t.Errorf("%v is silent after 9 minutes", silent)
	}
	if silent := w.Silent(10*time.Minute, at(71)); len(silent) != 1 {
		t.Error("web1 is not silent after 10 minutes")
	}
}

func TestOldHistoryIsNotAnnounced(t *testing.T) {
	w := newWorld(t)
	w.EndWatch()
	w.store(fails.From("web1"), fails.From("web2"))
	w.BeginWatch(Watch{Since: w.now.Add(time.Hour), After: 3})
	w.store(drifts.From("web1"), fails.From("web1"), passes.From("web2"))
	if sent := w.send(); sent != "recovered" {
		t.Errorf("sent %q", sent)
	}
	if silent := w.Silent(time.Minute, w.now.Add(time.Hour)); silent != nil {
		t.Errorf("%v have been silent from before the watch", silent)
	}
}

// Whenever an owner dies, and however old its last checkpoint is, the next comes to
// the same roster, and each change is announced exactly once.
func TestCrashesChangeNothing(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t)
		var saved [][]byte
		save := func(c Checkpoint) {
			text, err := json.Marshal(c)
			w.must(err)
			saved = append(saved, text)
		}
		save(w.TakeWhole())
		jobs := []saltevent.Job{passes, fails, drifts, refused, trimmed, misspelt, pong}
		for range 150 {
			id := fmt.Sprint("web", random.IntN(3))
			switch random.IntN(12) {
			case 0:
				save(w.TakeChanges())
			case 1:
				w.crash(saved)
			case 2:
				if due := w.Notices(); len(due) > 0 {
					w.store(due[0].Event())
				}
			case 3:
				w.send()
				w.lose(id)
			case 4:
				w.store(saltevent.Key(id, []string{"accept", "accept", "pend", "delete"}[random.IntN(4)]))
			default:
				w.store(jobs[random.IntN(len(jobs))].From(id))
			}
		}
		w.send()
		w.checkNoticesAlternate()
	}
}

func (w *world) crash(saved [][]byte) {
	describe := func() string {
		text, _ := json.Marshal([]any{w.everyone(), w.Notices(), w.Days(1, w.now), w.Count(w.now)})
		return string(text)
	}
	before := describe()
	w.Roster = New()
	for _, text := range saved {
		var c Checkpoint
		w.must(json.Unmarshal(text, &c))
		w.Restore(c)
	}
	for _, stored := range w.bus[w.Cursor():] {
		w.must(w.Apply(stored))
	}
	if after := describe(); after != before {
		w.Fatalf("before the crash:\n%s\nafter it:\n%s", before, after)
	}
}

func (w *world) checkNoticesAlternate() {
	ends := map[Kind]Kind{KindFailing: KindRecovered, KindLost: KindBack}
	for _, m := range w.everyone() {
		for begin, end := range ends {
			open := 0
			for _, stored := range w.bus {
				switch stored.Envelope.Tag {
				case begin.Tag(m.ID):
					open++
				case end.Tag(m.ID):
					open--
				}
				if open < 0 || open > 1 {
					w.Fatalf("%s is sent out of turn, at %d", stored.Envelope.Tag, stored.Envelope.Seq)
				}
			}
			record := w.records[m.ID]
			if isOpen := begin == KindFailing && record.isFailing() || begin == KindLost && record.isLost(); isOpen != (open == 1) {
				w.Errorf("%s is %+v, and %s is open %d times", m.ID, record, begin, open)
			}
		}
	}
}

func TestACheckpointHasOnlyWhatChanged(t *testing.T) {
	w := newWorld(t)
	w.EndWatch()
	w.store(fails.From("web1"), fails.From("web2"), fails.From("web3"))
	w.TakeWhole()
	w.store(pong.From("web1"))
	if w.HasNews() {
		t.Error("a ping is news")
	}
	w.store(passes.From("web2"))
	if c := w.TakeChanges(); len(c.Records) != 1 || c.Records[0].ID != "web2" || len(c.Heard) != 1 {
		t.Errorf("the checkpoint is %+v", c)
	}
}
