package bus

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a bus on a server of its own, and what stops both before the test ends.
func open(t *testing.T, dir string, opts Options) (b *Bus, stop func()) {
	t.Helper()
	opts.Logger = slog.New(slog.DiscardHandler)
	server, err := embedded.Start(embedded.Config{Dir: dir, Logger: opts.Logger})
	must(t, err)
	conn, err := server.Connect()
	must(t, err)
	b, err = Open(t.Context(), conn, opts)
	must(t, err)
	stop = sync.OnceFunc(func() { b.Close(); conn.Close(); server.Close() })
	t.Cleanup(stop)
	return b, stop
}

func newEvent(source Source, tag, data string) Event {
	e, err := NewEvent(source, tag, []byte(data))
	if err != nil {
		panic(err)
	}
	return e
}

func stored(t *testing.T, b *Bus) (events []Event) {
	t.Helper()
	last, err := b.Last(t.Context())
	must(t, err)
	for e, err := range b.Range(t.Context(), 1, last) {
		must(t, err)
		events = append(events, e)
	}
	return events
}

func wantTags(t *testing.T, b *Bus, want ...string) {
	t.Helper()
	var tags []string
	for _, e := range stored(t, b) {
		tags = append(tags, e.Tag)
	}
	if !slices.Equal(tags, want) {
		t.Errorf("stored %q, want %q", tags, want)
	}
}

// Repeats are told by the bus when it is alone, and by JetStream when it is shared.
func aloneAndShared(t *testing.T, test func(*testing.T, Options)) {
	t.Run("alone", func(t *testing.T) { test(t, Options{}) })
	t.Run("shared", func(t *testing.T) { test(t, Options{Shared: true}) })
}

func TestPublishersKeepTheirOrderAndRepeatsAreDropped(t *testing.T) {
	aloneAndShared(t, func(t *testing.T, opts Options) {
		const publishers, each = 4, 150
		b, _ := open(t, t.TempDir(), opts)
		var work sync.WaitGroup
		defer work.Wait()
		for p := range publishers {
			work.Go(func() {
				random := rand.New(rand.NewPCG(3, uint64(p)))
				var events []Event
				for n := range each {
					events = append(events, newEvent(SourceAPI, fmt.Sprint(p), fmt.Sprintf(`{"n":%d}`, n)))
				}
				for sent := 0; sent < each; {
					from := max(sent-random.IntN(3), 0)
					sent = min(sent+1+random.IntN(20), each)
					if err := b.Publish(t.Context(), append(events[from:sent:sent], events[from])...); err != nil {
						t.Error(err)
					}
				}
			})
		}
		next := map[string]int{}
		for after := uint64(0); after < publishers*each; {
			events, err := b.Next(t.Context(), after)
			must(t, err)
			for _, e := range events {
				if after++; e.Seq != after || string(e.Data) != fmt.Sprintf(`{"n":%d}`, next[e.Tag]) {
					t.Fatalf("place %d holds %+v, want number %d", after, e, next[e.Tag])
				}
				next[e.Tag]++
			}
		}
		if work.Wait(); len(stored(t, b)) != publishers*each {
			t.Errorf("%d events are stored", len(stored(t, b)))
		}
	})
}

func TestRepeatAfterARestartIsDropped(t *testing.T) {
	aloneAndShared(t, func(t *testing.T, opts Options) {
		dir, first := t.TempDir(), newEvent(SourceSalt, "a b/..", `{"id":"web01","z":1.0,"a":"<\n>"}`)
		b, stop := open(t, dir, opts)
		must(t, b.Publish(t.Context(), first))
		stop()
		b, _ = open(t, dir, opts)
		must(t, b.Publish(t.Context(), first, newEvent(SourceAPI, "second", "")))
		wantTags(t, b, first.Tag, "second")
		if found, err := b.Find(t.Context(), first.ID); err != nil || string(found[0].Data) != string(first.Data) || found[0].Minion != "web01" {
			t.Errorf("found %+v, %v", found, err)
		}
		if _, err := b.Find(t.Context(), "absent"); !errors.Is(err, ErrGone) {
			t.Errorf("got %v", err)
		}
	})
}

func TestWindowRemembersForItsLengthAndThenForgets(t *testing.T) {
	var w idWindow
	now, id := time.Now(), "id"
	w.rotate(now)
	w.add(id)
	if w.rotate(now.Add(store.RepeatWindow + time.Second)); !w.has(id) {
		t.Error("an id is forgotten at the first turn")
	}
	if w.rotate(now.Add(2*store.RepeatWindow + 2*time.Second)); w.has(id) {
		t.Error("an id is remembered after the second turn")
	}
}

func TestPublishOnceOutlastsRestartsAndRetention(t *testing.T) {
	dir, whole, cut := t.TempDir(), newEvent(SourceWebhook, "webhook/whole", ""), newEvent(SourceWebhook, "webhook/cut", "")
	b, stop := open(t, dir, Options{})
	must(t, b.PublishOnce(t.Context(), whole))
	must(t, b.publish(t.Context(), topicDelivery, []Event{cut})) // as if a crash came before its id was stored
	stop()
	b, _ = open(t, dir, Options{})
	must(t, b.store.Events.DropBefore(t.Context(), 3)) // so only the delivery log knows them
	for _, e := range []Event{newEvent(SourceWebhook, "webhook/new", ""), whole, cut} {
		must(t, b.PublishOnce(t.Context(), e))
	}
	wantTags(t, b, "webhook/new")
}

func TestReservedTags(t *testing.T) {
	b, _ := open(t, t.TempDir(), Options{Reserved: []string{"salt/netapi/hook/git"}})
	for i, c := range []struct {
		source   Source
		tag      string
		reserved bool
	}{
		{SourceSalt, "webhook/git/push", true},
		{SourceSalt, "webhook", true},
		{SourceSalt, "natron/salt/gap", true},
		{SourceSalt, "salt/netapi/hook/git", true},
		{SourceNATS, "salt/netapi/hook/git/push", true},
		{SourceNatron, "webhook/git/push", true},
		{SourceSalt, "salt/netapi/hook/gitlab", false},
		{SourceSalt, "webhooks/git", false},
		{SourceWebhook, "webhook/git/push", false},
		{SourceAPI, "webhook/git/push", false},
		{SourceNatron, "natron/salt/gap", false},
	} {
		must(t, b.Publish(t.Context(), newEvent(c.source, c.tag, "")))
		if got := stored(t, b)[i].Reserved; got != c.reserved {
			t.Errorf("%s from %s: reserved is %v", c.tag, c.source, got)
		}
	}
}

func TestSecretsAreNotStored(t *testing.T) {
	b, _ := open(t, t.TempDir(), Options{Secrets: []string{"correct-horse"}})
	must(t, b.Publish(t.Context(), newEvent(SourceSalt, "a/correct-horse", `{"id":"correct-horse","arg":["key=correct-horse"],"other":"stays"}`)))
	for m, err := range b.store.Events.Range(t.Context(), 1, 1) {
		if err != nil || strings.Contains(string(m.Data), "correct-horse") || !strings.Contains(string(m.Data), `"other":"stays"`) {
			t.Errorf("stored %s, %v", m.Data, err)
		}
	}
	if len(stored(t, b)) != 1 {
		t.Error("the event is not stored")
	}
}

func TestLargestEventIsStored(t *testing.T) {
	b, _ := open(t, t.TempDir(), Options{})
	data := `{"a":"` + strings.Repeat("x", MaxEventSize-8) + `"}`
	must(t, b.Publish(t.Context(), newEvent(SourceAPI, strings.Repeat("t", MaxTagSize), data)))
	if got := stored(t, b); len(got) != 1 || string(got[0].Data) != data {
		t.Error("the event did not come back as it was")
	}
	if _, err := NewEvent(SourceAPI, "t", []byte(data+" ")); !errors.Is(err, ErrTooLarge) {
		t.Errorf("one byte more gave %v", err)
	}
}

func TestClientsSendAndFollow(t *testing.T) {
	b, _ := open(t, t.TempDir(), Options{Clients: true})
	conn := b.store.Conn
	followed, err := conn.SubscribeSync(FollowSubject)
	must(t, err)
	answers, err := conn.SubscribeSync("_INBOX.test")
	must(t, err)
	for _, c := range [][2]string{
		{`tag=a`, "want JSON"},
		{`{"tag": "a", "data": [1]}`, "must be a JSON object"},
		{`{"tag": "app/deployed", "source": "salt", "data": {"id": "web01"}}`, `{"id":`},
	} {
		must(t, conn.PublishRequest(SendSubject, answers.Subject, []byte(c[0])))
		answer, err := answers.NextMsg(time.Minute)
		if must(t, err); !strings.Contains(string(answer.Data), c[1]) {
			t.Errorf("%s was answered with %s", c[0], answer.Data)
		}
	}
	m, err := followed.NextMsg(time.Minute)
	must(t, err)
	var e Event
	if must(t, json.Unmarshal(m.Data, &e)); e.Tag != "app/deployed" || e.Source != SourceNATS || e.Minion != "" {
		t.Errorf("followed %s", m.Data)
	}
}

func TestEventsWithNoIDEachGetTheirOwn(t *testing.T) {
	b, _ := open(t, t.TempDir(), Options{})
	bare := Event{Tag: "a", Data: []byte("{}"), Source: SourceAPI}
	must(t, b.Publish(t.Context(), bare, bare))
	must(t, b.PublishOnce(t.Context(), bare))
	must(t, b.PublishOnce(t.Context(), bare))
	ids := map[string]bool{}
	for _, e := range stored(t, b) {
		ids[e.ID] = true
	}
	if len(ids) != 4 || ids[""] {
		t.Errorf("four events got the ids %v", ids)
	}
}
