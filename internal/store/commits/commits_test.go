package commits

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) (*store.Store, jetstream.Stream) {
	server, err := embedded.Start(embedded.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	must(t, err)
	t.Cleanup(conn.Close)
	s, err := store.Open(t.Context(), conn, store.Options{})
	must(t, err)
	js, err := jetstream.New(conn)
	must(t, err)
	stream, err := js.Stream(t.Context(), "NATRON_JOURNAL")
	must(t, err)
	return s, stream
}

func TestOnlyAWholeSnapshotMakesUpForABreak(t *testing.T) {
	entries := []string{
		`{"cursor":1}`,
		`{"cursor":2}`,
		`{"cursor":3,"snapshot":1,"more":true}`,
		`{"cursor":4,"snapshot":2,"more":true}`,
		`{"cursor":5,"snapshot":3}`,
		`{"cursor":6}`,
		`{"cursor":7}`,
	}
	for name, c := range map[string]struct {
		lost      []uint64
		altered   func(*store.Message) // the last
		applied   []uint64
		isDamaged bool
	}{
		"whole":               {applied: []uint64{1, 2, 3, 4, 5, 6, 7}},
		"compacted":           {lost: []uint64{1, 2}, applied: []uint64{3, 4, 5, 6, 7}},
		"half compacted":      {lost: []uint64{1}, applied: []uint64{3, 4, 5, 6, 7}},
		"gap before snapshot": {lost: []uint64{2}, applied: []uint64{1, 3, 4, 5, 6, 7}},
		"head":                {lost: []uint64{1, 2, 3}, isDamaged: true},
		"gap in snapshot":     {lost: []uint64{4}, applied: []uint64{1, 2, 3}, isDamaged: true},
		"gap after snapshot":  {lost: []uint64{6}, applied: []uint64{1, 2, 3, 4, 5}, isDamaged: true},
		"other content": {
			altered:   func(m *store.Message) { m.Data[len(m.Data)-2] = '9' },
			applied:   []uint64{1, 2, 3, 4, 5, 6},
			isDamaged: true,
		},
		"no commit": {
			altered:   func(m *store.Message) { m.Data = []byte(`{"v":1,"parts":1}` + "\n[") },
			applied:   []uint64{1, 2, 3, 4, 5, 6},
			isDamaged: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, stream := open(t)
			journal := store.NewJournal(s.Journal, "a")
			var msgs []store.Message
			for _, entry := range entries {
				msgs = slices.AppendSeq(msgs, journal.Messages([]byte(entry)))
			}
			if c.altered != nil {
				c.altered(&msgs[len(msgs)-1])
			}
			must(t, s.Journal.Append(t.Context(), msgs))
			for _, seq := range c.lost {
				must(t, stream.DeleteMsg(t.Context(), seq))
			}

			var applied []uint64
			err := Replay(t.Context(), journal, func(commit *engine.Commit, _ []byte) { applied = append(applied, commit.Cursor) })
			if !slices.Equal(applied, c.applied) || errors.Is(err, store.ErrDamaged) != c.isDamaged {
				t.Errorf("applied %v, with the error %v", applied, err)
			}
			if !c.isDamaged {
				must(t, cmp.Or(err, s.Damage()))
			}
		})
	}
}
