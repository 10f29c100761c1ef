package store

import (
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/embedded"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func open(t *testing.T, opts Options) *Store {
	t.Helper()
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	must(t, err)
	t.Cleanup(conn.Close)
	s, err := Open(t.Context(), conn, opts)
	must(t, err)
	return s
}

// numbered returns messages that hold the numbers from first to last.
func numbered(first, last int) (msgs []Message) {
	for n := first; n <= last; n++ {
		msgs = append(msgs, Message{Topic: strconv.Itoa(n % 3), Data: []byte(strconv.Itoa(n))})
	}
	return msgs
}

func texts(t *testing.T, msgs iter.Seq2[Message, error]) (all []string) {
	t.Helper()
	for m, err := range msgs {
		must(t, err)
		all = append(all, string(m.Data))
	}
	return all
}

func contents(t *testing.T, log *Log) []string {
	t.Helper()
	state, err := log.State(t.Context())
	must(t, err)
	return texts(t, log.Range(t.Context(), state.First, state.Last))
}

func TestLogAgreesWithASlice(t *testing.T) {
	log, ctx, random := open(t, Options{}).Events, t.Context(), rand.New(rand.NewPCG(1, 2))
	first, last := 1, 0
	for _, count := range []int{1, minBatch - 1, minBatch, maxBatch + 1, 2, 2*maxBatch + minBatch} {
		msgs := numbered(last+1, last+count)
		must(t, log.Append(ctx, msgs))
		for _, m := range msgs {
			if fmt.Sprint(m.Seq) != string(m.Data) {
				t.Fatalf("message %s is said to be at %d", m.Data, m.Seq)
			}
		}
		last += count
		first += random.IntN((last-first)/2 + 1)
		must(t, log.DropBefore(ctx, uint64(first)))

		var all, ofTopic []string
		for _, m := range numbered(first, last) {
			if all = append(all, string(m.Data)); m.Topic == "1" {
				ofTopic = append(ofTopic, string(m.Data))
			}
		}
		backward := texts(t, log.Backward(ctx, 0))
		slices.Reverse(backward)
		if !slices.Equal(texts(t, log.Range(ctx, 1, uint64(last))), all) || !slices.Equal(backward, all) || !slices.Equal(texts(t, log.Topic(ctx, "1")), ofTopic) {
			t.Fatalf("reading does not give %d to %d", first, last)
		}
		for _, wanted := range []int{0, first + random.IntN(last-first+1), last + 5} {
			got, err := log.Search(ctx, time.Unix(int64(wanted), 0), func(m Message) (time.Time, error) { return time.Unix(int64(m.Seq), 0), nil })
			if err != nil || int(got) != min(max(wanted, first), last+1) {
				t.Errorf("searching %d to %d for %d gave %d, %v", first, last, wanted, got, err)
			}
		}
	}
}

func TestRepeatInABatchIsLeftOut(t *testing.T) {
	log, msgs := open(t, Options{}).Events, numbered(1, 20)
	for i := range msgs {
		msgs[i].ID = string(msgs[i].Data)
	}
	must(t, log.Append(t.Context(), slices.Clone(msgs[:5])))
	must(t, log.Append(t.Context(), msgs))
	if got := contents(t, log); len(got) != 20 || got[19] != "20" || msgs[4].Seq != 0 || msgs[5].Seq != 6 {
		t.Errorf("stored %v as %+v", got, msgs)
	}
}

func TestWriteToATakenPlaceIsRefused(t *testing.T) {
	log := open(t, Options{}).Events
	must(t, log.Append(t.Context(), numbered(1, 1)))
	for _, count := range []int{1, minBatch} {
		msgs := numbered(1, count)
		for i := range msgs {
			msgs[i].At = uint64(i + 1)
		}
		if err := log.Append(t.Context(), msgs); !errors.Is(err, ErrMoved) || len(contents(t, log)) != 1 {
			t.Errorf("%d messages: got %v and %v", count, err, contents(t, log))
		}
	}
}

// A small message must not overtake a large one that was refused.
func TestFullLogKeepsOrderAndOldMessages(t *testing.T) {
	for _, count := range []int{3, 2 * minBatch} {
		log := open(t, Options{MaxSize: 64 << 10}).Events
		must(t, log.Append(t.Context(), []Message{{Topic: "old", Data: make([]byte, 40<<10)}}))
		msgs := numbered(1, count)
		for i := range msgs {
			msgs[i].ID = string(msgs[i].Data)
		}
		msgs[1].Data = make([]byte, 40<<10)
		if err := log.Append(t.Context(), msgs); !errors.Is(err, ErrFull) {
			t.Fatalf("%d messages: got %v", count, err)
		}
		if got := contents(t, log); len(got) != 2 || len(got[0]) != 40<<10 || got[1] != "1" {
			t.Fatalf("%d messages: %d are stored", count, len(got))
		}
		must(t, log.DropBefore(t.Context(), 2))
		must(t, log.Append(t.Context(), msgs))
		if got := contents(t, log); len(got) != count {
			t.Errorf("%d of %d messages are stored once there is room", len(got), count)
		}
	}
}

func TestLowerLimitDropsNothing(t *testing.T) {
	s := open(t, Options{MaxSize: 1 << 20})
	must(t, s.Events.Append(t.Context(), numbered(1, 1000)))
	s, err := Open(t.Context(), s.Conn, Options{MaxSize: 10 << 10})
	must(t, err)
	if got := contents(t, s.Events); len(got) != 1000 {
		t.Errorf("%d messages are left", len(got))
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	s := open(t, Options{})
	cfg := s.History.cfg
	cfg.Metadata = map[string]string{formatKey: strconv.Itoa(Format + 1)}
	_, err := s.History.js.UpdateStream(t.Context(), cfg)
	must(t, err)
	_, err = Open(t.Context(), s.Conn, Options{})
	wantError(t, err, "run a newer natron")

	must(t, s.Journal.Append(t.Context(), []Message{{Topic: "commit", Data: fmt.Appendf(nil, `{"v":%d,"parts":1}`, Format+1)}}))
	if err := NewJournal(s.Journal, "a").Replay(t.Context(), nil); !errors.Is(err, ErrUnreadable) {
		t.Errorf("replaying gave %v", err)
	}
}
