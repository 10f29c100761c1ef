package fleet_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/repair"
	"github.com/natron/natron/internal/testrig/saltevent"
	"github.com/natron/natron/reactor"
)

var (
	passes = saltevent.Highstate(saltevent.State{ID: "nginx"})
	fails  = saltevent.Highstate(saltevent.State{ID: "disk", Failure: "no space"})
)

func (r *rig) minions(limit int) string {
	page := func(p control.Paging) (control.Page[roster.Minion], error) {
		list, err := r.Minions(r.Context(), roster.Filter{}, p)
		return list.Page, err
	}
	return paged(limit, page, func(m roster.Minion) string { return m.ID + " " + string(m.Outcome()) })
}

// deploy has a run send a job to web1 and web2, of which only web2 answers, and only if told to.
func (r *rig) deploy() (answer func()) {
	jid := wire.NewJID()
	trigger := saltevent.New("app/deploy", map[string]any{"jid": jid})
	r.publish(trigger)
	r.await("deploy waiting", func() string { return r.runs(reactor.Query{Event: trigger.ID}, 0) })
	r.publish(saltevent.Announcement(jid, "pkg.upgrade", "web1", "web2"))
	return func() {
		r.publish(saltevent.Job{JID: jid, Fun: "pkg.upgrade", Return: true}.From("web2"))
		must(r.reactor.Wait(r.Context(), trigger.ID))
	}
}

func TestRunsOfAMergedJobAreListedUnderTheirOwnMinions(t *testing.T) {
	r := newRig(t, bus.Options{})
	r.start()
	jid := wire.NewJID()
	sharers := []string{"web1", "web:2"}
	for _, minion := range sharers {
		r.publish(saltevent.New("app/deploy", map[string]any{"jid": wire.ShareName(jid, minion)}))
	}
	r.await("deploy waiting, deploy waiting", func() string { return r.runs(reactor.Query{}, 0) })
	r.publish(saltevent.Announcement(jid, "pkg.upgrade", "web1", "web:2", "web3"))
	wantForEach := func(want string) {
		t.Helper()
		for _, minion := range sharers {
			r.awaitInPages(want, func(limit int) string { return r.runs(reactor.Query{Minion: minion}, limit) })
		}
		r.await("", func() string { return r.runs(reactor.Query{Minion: "web3"}, 0) })
	}
	wantForEach("deploy waiting")

	r.publish(saltevent.Job{JID: jid, Fun: "pkg.upgrade", Return: true}.From("web3"))
	wantForEach("deploy succeeded")

	r.stop()
	r.check(os.RemoveAll(r.config.Dir))
	r.start()
	wantForEach("deploy succeeded")
}

const (
	storyOfWeb1 = "deploy succeeded, pkg.upgrade sent, note succeeded, app/note, state.apply failed"
	storyOfWeb2 = "deploy succeeded, pkg.upgrade ok"
)

func (r *rig) tellStory() {
	r.publish(
		fails.From("web1"),
		saltevent.Sent("web10", "salt/minion/web1/start", nil),
		saltevent.Job{Fun: "test.ping", Return: true, Metadata: wire.PingMetadata()}.From("web1"),
	)
	r.run(saltevent.Sent("web1", "app/note", nil))
	r.deploy()()
}

func (r *rig) awaitStory() {
	r.Helper()
	r.await(storyOfWeb1, func() string { return r.timeline("web1", 0) })
	r.await("web1 failed, web2 never", func() string { return r.minions(0) })
}

func TestATimelineHasEventsJobsAndRuns(t *testing.T) {
	r := newRig(t, bus.Options{})
	r.start()
	r.tellStory()
	r.awaitInPages(storyOfWeb1, func(limit int) string { return r.timeline("web1", limit) })
	r.awaitInPages(storyOfWeb2, func(limit int) string { return r.timeline("web2", limit) })
	r.awaitInPages("web1 failed, web2 never", r.minions)

	r.deploy()
	r.awaitInPages("deploy waiting, pkg.upgrade sent, "+storyOfWeb2, func(limit int) string { return r.timeline("web2", limit) })
}

func TestRunsByMinionKeyAndTime(t *testing.T) {
	r := newRig(t, bus.Options{})
	r.start()
	keyed := func(key string) event.Event {
		return saltevent.New("app/keyed", map[string]any{"id": "web1", "key": key})
	}
	dismissed := r.run(keyed("blue"))
	r.run(saltevent.Sent("web1", "app/note", nil))
	middle := time.Now()
	r.run(keyed("blue"))
	r.run(saltevent.Sent("web10", "app/note", nil))
	r.deploy()()
	r.deploy()
	r.check(r.reactor.Dismiss(r.Context(), dismissed, "ada"))

	for want, q := range map[string]reactor.Query{
		"deploy waiting, keyed cancelled, deploy succeeded, note succeeded, keyed failed, note succeeded": {},
		"deploy waiting, keyed cancelled, deploy succeeded, keyed failed, note succeeded":                 {Minion: "web1"},
		"deploy waiting, deploy succeeded":               {Minion: "web2"},
		"keyed failed":                                   {Minion: "web1", Status: "failed"},
		"keyed cancelled, keyed failed":                  {Key: "blue"},
		"note succeeded":                                 {Key: "web1"},
		"keyed cancelled, note succeeded":                {Until: middle},
		"deploy waiting, deploy succeeded, keyed failed": {Minion: "web1", Since: middle},
		"": {Minion: "web2", Key: "blue"},
	} {
		r.awaitInPages(want, func(limit int) string { return r.runs(q, limit) })
	}
	if _, err := r.SearchRuns(r.Context(), reactor.Query{}, control.Paging{Cursor: "17"}); control.KindOf(err) != control.Invalid {
		t.Errorf("a bad cursor gave %v", err)
	}
}

func TestEventsByMinionTimeAndExpression(t *testing.T) {
	r := newRig(t, bus.Options{})
	r.start()
	r.publish(saltevent.Sent("web1", "a", map[string]any{"n": 1}), saltevent.Sent("web10", "web1/b", map[string]any{"n": 2}))
	middle := time.Now()
	r.publish(saltevent.Sent("web1", "c", map[string]any{"n": 3, "password": "hunter2"}), saltevent.Sent("web1", "d", map[string]any{"n": "x"}))

	const guess = `payload.password == "hunter2"`
	for want, filter := range map[string]control.EventFilter{
		"d, c, web1/b, a": {},
		"d, c, a":         {Minion: "web1"},
		"d, c":            {Minion: "web1", Since: middle},
		"web1/b, a":       {Until: middle},
		"d, a":            {Minion: "web1", Tag: "[ad]"},
		"c, web1/b":       {Where: "payload.n > 1"},
		"":                {Where: guess},
		"c":               {Where: guess, Unmasked: true},
	} {
		r.awaitInPages(want, func(limit int) string { return r.events(filter, limit) })
	}

	search := control.EventSearch{EventFilter: control.EventFilter{Where: "payload.n > 1"}, MaxTime: time.Nanosecond}
	page := must(r.SearchEvents(r.Context(), search))
	if page.Scanned != 1 || page.Next != "4" || page.StoppedAt.IsZero() || !strings.Contains(page.WhereError, "event 4") {
		t.Errorf("a search with no time gave %+v", page)
	}
	search.Where = "vars.secret == 1"
	if _, err := r.SearchEvents(r.Context(), search); control.KindOf(err) != control.Invalid {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestALostIndexIsRebuilt(t *testing.T) {
	file := func(r *rig) string { return filepath.Join(r.config.Dir, "index.db") }
	overwrite := func(r *rig) {
		for _, path := range must(filepath.Glob(file(r) + "*")) {
			r.check(os.WriteFile(path, bytes.Repeat([]byte("not a page"), 10_000), 0o600))
		}
	}
	for name, harm := range map[string]func(*rig){
		"deleted in use": func(r *rig) { r.check(os.RemoveAll(r.config.Dir)) },
		"overwritten at rest": func(r *rig) {
			r.stop()
			overwrite(r)
			r.start()
		},
		"overwritten in use": func(r *rig) {
			r.start() // so that no page is in its cache
			r.await("", func() string { return must(r.RunsIncomplete(r.Context(), reactor.Query{Minion: "web1"})) })
			overwrite(r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, bus.Options{})
			r.start()
			r.tellStory()
			r.awaitStory()
			harm(r)

			r.eventually(func() error {
				if got := r.timeline("web1", 0); got != storyOfWeb1 && !strings.HasPrefix(got, "INCOMPLETE") {
					t.Fatalf("an answer is wrong, and does not say so: %s", got)
				}
				if text, _ := os.ReadFile(file(r)); !bytes.HasPrefix(text, []byte("SQLite")) {
					return fmt.Errorf("the index begins with %.10q", text)
				}
				return nil
			})
			r.run(saltevent.Sent("web3", "app/note", nil))
			r.awaitStory()
		})
	}
}

func TestWithoutAnIndexRunsGoOnAndAnswersSaySo(t *testing.T) {
	r := newRig(t, bus.Options{})
	r.check(os.WriteFile(r.config.Dir, nil, 0o600)) // in the way of its folder
	r.start()
	r.tellStory()
	r.awaitInPages("INCOMPLETE, pkg.upgrade sent, note succeeded, app/note, state.apply failed", func(limit int) string { return r.timeline("web1", limit) })
	r.await("INCOMPLETE, note succeeded", func() string { return r.runs(reactor.Query{Minion: "web1"}, 0) })
	r.await("INCOMPLETE, app/note", func() string { return r.events(control.EventFilter{Minion: "web1", Tag: "app/*"}, 0) })

	r.check(os.Remove(r.config.Dir))
	r.awaitStory()
}

func TestARestoreHasTheFleetAndRebuildsTheIndex(t *testing.T) {
	r := newRig(t, bus.Options{})
	r.config.LostAfter = time.Hour
	r.start()
	r.tellStory()
	sent := func() string { return r.events(control.EventFilter{Tag: "natron/minion/*"}, 0) }
	r.await("natron/minion/web1/failing", sent)
	var backup bytes.Buffer
	r.check(store.Of(r.bus).Backup(t.Context(), &backup))

	// The index that is left behind knows runs that the backup lacks.
	r.run(saltevent.Sent("web2", "app/note", nil))
	r.await("note succeeded, deploy succeeded", func() string { return r.runs(reactor.Query{Minion: "web2"}, 0) })
	r.stop()

	r.bus.Close()
	r.check(store.Of(r.bus).Replace(t.Context(), &backup))
	r.openBus()
	r.start()
	r.run(saltevent.Sent("web1", "app/note", nil)) // takes the place of that run
	r.await("web1 failed, web2 never", func() string { return r.minions(0) })
	r.await("note succeeded, deploy succeeded, note succeeded", func() string { return r.runs(reactor.Query{Minion: "web1"}, 0) })
	r.publish(passes.From("web1"))
	r.await("natron/minion/web1/recovered, natron/minion/web1/failing", sent)
}

func TestTheFleetOutlastsRetentionAndTheIndexDoesNot(t *testing.T) {
	r := newRig(t, bus.Options{Retain: 3 * time.Second})
	r.start()
	indexBytes := func() int64 { return must(r.fleet.IndexState(t.Context())).Bytes }
	crowd := make([]string, 6000)
	for i := range crowd {
		crowd[i] = fmt.Sprint("m", i)
	}
	r.publish(fails.From("web1"), saltevent.Announcement(wire.NewJID(), "test.ping", crowd...))
	const little = 64 << 10
	r.eventually(func() error {
		if r.timeline("m1", 0); indexBytes() < 2*little {
			return fmt.Errorf("the index has only %d bytes", indexBytes())
		}
		return nil
	})
	r.await("", func() string { return r.events(control.EventFilter{}, 0) })
	r.eventually(func() error {
		if indexBytes() > little {
			return fmt.Errorf("the index still has %d bytes", indexBytes())
		}
		return nil
	})

	r.start()
	r.await("web1 failed", func() string { return r.minions(0) })
	if causes := must(r.Causes(t.Context(), "")).Items; len(causes) != 1 || causes[0].Cause != "no space" {
		t.Errorf("the causes are %+v", causes)
	}
}

func TestEventsAreSentOnlyWithTheKeyAndOnlyOnce(t *testing.T) {
	r := newRig(t, bus.Options{})
	sent := func() string { return r.events(control.EventFilter{Tag: "natron/minion/*"}, 0) }
	r.start()
	r.publish(fails.From("old"))
	r.await("old failed", func() string { return r.minions(0) })
	r.stop()
	r.publish(fails.From("older"))

	r.config.LostAfter = time.Hour
	r.start()
	r.publish(fails.From("web1"))
	r.await("natron/minion/web1/failing", sent)

	r.stop()
	r.publish(fails.From("web1"), passes.From("web1")) // as if it had died before it read these
	r.check(os.RemoveAll(r.config.Dir))
	r.start()
	r.publish(fails.From("web2"))
	r.await("natron/minion/web2/failing, natron/minion/web1/recovered, natron/minion/web1/failing", sent)
}

func TestChangesReplaceTheCheckpointsBeforeThem(t *testing.T) {
	r := newRig(t, bus.Options{Retain: 2 * time.Second})
	r.start()
	long := saltevent.Highstate(saltevent.State{ID: "disk", Failure: strings.Repeat("full ", 100)})
	r.eventually(func() error {
		var returns []event.Event
		for i := range 100 {
			returns = append(returns, long.From(fmt.Sprint("m", i)))
		}
		r.publish(returns...)
		if state := must(store.Of(r.bus).Fleet.State(t.Context())); state.First <= 1 {
			return fmt.Errorf("the checkpoints are %+v", state)
		}
		return nil
	})
	r.await("", func() string { return r.events(control.EventFilter{}, 0) })
	r.start()
	if list := must(r.Minions(t.Context(), roster.Filter{}, control.Paging{})); list.Counts.Highstate[roster.Failed] != 100 {
		t.Errorf("after a restart the counts are %+v", list.Counts)
	}
}

// aMaster returns the config of one that has never run, and what writes its files.
func aMaster(t *testing.T, options string) (config *wire.Config, write func(name string, data any)) {
	root := t.TempDir()
	write = func(name string, data any) {
		path := filepath.Join(root, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, must(msgpack.Marshal(data)), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(root, "master")
	if err := os.WriteFile(path, []byte("root_dir: "+root+"\n"+options), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(wire.LoadConfig(path)), write
}

func TestAKeyEventHasTheFoldersReadAgain(t *testing.T) {
	r := newRig(t, bus.Options{})
	master, write := aMaster(t, "pki_dir: /pki")
	for _, name := range []string{"minions/web1", "minions/.key_cache", "minions_pre/new", "minions_rejected/bad"} {
		write("pki/"+name, "a key")
	}
	r.config.Keys = master.ListKeys
	r.publish(passes.From("web1"))
	r.start()
	keys := func() string {
		var text []string
		for _, m := range must(r.Minions(t.Context(), roster.Filter{}, control.Paging{})).Items {
			text = append(text, m.ID+" "+string(m.Key))
		}
		return strings.Join(text, ", ")
	}
	r.await("bad rejected, new pending, web1 accepted", keys)
	r.check(os.Remove(filepath.Join(filepath.Dir(master.Path), "pki/minions/web1")))
	r.publish(saltevent.Key("web1", "delete"))
	r.await("bad rejected, new pending, web1 deleted", keys)
}

func TestGrainsComeFromTheCacheWithoutThePillar(t *testing.T) {
	type object = map[string]any
	nowhere := func(string) object { return nil }
	r := newRig(t, bus.Options{})
	master, write := aMaster(t, "cachedir: /cache")
	write("cache/minions/old/data.p", object{"grains": object{"os": "Debian", "db_password": "hunter2"}, "pillar": object{"key": 1}})
	write("cache/grains/new.p", object{"os": "Rocky"})
	write("cache/outside.p", object{"os": "none"})
	r.config.Grains = fleet.NewGrains(master, nowhere)
	r.start()
	grains := func(id string) string {
		r.publish(passes.From(id))
		var detail control.MinionDetail
		r.eventually(func() (err error) {
			detail, err = r.Minion(t.Context(), id)
			return err
		})
		return fmt.Sprint(detail.Grains, detail.GrainsError)
	}
	for id, want := range map[string]string{
		"old":        "map[db_password:******** os:Debian]",
		"new":        "map[os:Rocky]",
		"unseen":     "map[]",
		"../outside": "map[]",
	} {
		if got := grains(id); got != want {
			t.Errorf("%s has %s, want %s", id, got, want)
		}
	}
	write("cache/grains/new.p", object{"os": "AlmaLinux"})
	if got := grains("new"); got != "map[os:AlmaLinux]" {
		t.Errorf("after a refresh it has %s", got)
	}

	elsewhere, _ := aMaster(t, "cache: redis")
	if _, err := fleet.NewGrains(elsewhere, nowhere).Of("new"); err == nil || !strings.Contains(err.Error(), "redis") {
		t.Errorf("another cache gave %v", err)
	}
}

func TestARepairKeepsNoneOfDamagedCheckpoints(t *testing.T) {
	r := newRig(t, bus.Options{})
	r.config.LostAfter = time.Hour
	r.start()
	sent := func() string { return r.events(control.EventFilter{Tag: "natron/minion/*"}, 0) }
	r.publish(fails.From("web1"))
	r.await("natron/minion/web1/failing", sent)
	logs := store.Of(r.bus)
	r.eventually(func() error {
		if state := must(logs.Fleet.State(t.Context())); state.Messages < 2 {
			return fmt.Errorf("the checkpoints are %+v", state)
		}
		return nil
	})
	r.stop()
	r.bus.Close()
	checkpoints := must(must(jetstream.New(logs.Conn)).Stream(t.Context(), "NATRON_FLEET"))
	r.check(checkpoints.DeleteMsg(t.Context(), 1))

	plan := must(repair.Assess(t.Context(), logs, ruleset.Of(r.reactor.Rules())))
	if report := fmt.Sprint(plan.Report); !strings.Contains(report, "fleet log") || !strings.Contains(report, "each minion") {
		t.Fatalf("the repair reports %s", report)
	}
	var repaired bytes.Buffer
	r.check(plan.Write(t.Context(), &repaired))
	r.check(logs.Replace(t.Context(), &repaired))
	r.openBus()
	r.start()
	r.await("web1 failed", func() string { return r.minions(0) })
	r.publish(passes.From("web1"))
	r.await("natron/minion/web1/recovered, natron/minion/web1/failing", sent)
}

func TestEventsThatTheInboxLacksAreReadFromTheLog(t *testing.T) {
	r := newRig(t, bus.Options{})
	r.config.Inbox = new(fleet.Inbox)
	for i := range 9 {
		r.publish(fails.From(fmt.Sprint("m", i)))
		if i%3 != 0 && i != 8 {
			r.config.Inbox.Add(must(r.bus.Get(t.Context(), uint64(i+1))))
		}
	}
	r.start()
	for i := range 9 {
		r.await("state.apply failed", func() string { return r.timeline(fmt.Sprint("m", i), 0) })
	}
	if days := must(r.FleetDays(t.Context(), 2)).Items; days[0].Failed+days[1].Failed != 9 {
		t.Errorf("the days are %+v", days)
	}
}
