package auditlog

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/testrig/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Log {
	return New(storetest.Open(t, bus.Options{Secrets: []string{"t0p-s3cret"}}))
}

// numbered returns the records from first to last, whose targets are their numbers.
func numbered(l *Log, first, last int) []audit.Record {
	var records []audit.Record
	for n := first; n <= last; n++ {
		entry := audit.Entry{Time: l.store.Clock.Now(), User: fmt.Sprint("user", n%3), Target: fmt.Sprint(n)}
		records = append(records, audit.Record{ID: entry.Target, Entry: entry})
	}
	return records
}

func list(t *testing.T, l *Log, q audit.Query, limit int) (entries []audit.Listed) {
	t.Helper()
	for entry, err := range l.Entries(t.Context(), q) {
		must(t, err)
		entries = append(entries, entry)
		if len(entries) == limit {
			break
		}
	}
	return entries
}

func targets(entries []audit.Listed) string {
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Target)
	}
	return strings.Join(all, " ")
}

func TestAnOwnerThatWakesStoresNothingTwice(t *testing.T) {
	l := open(t)
	paused := l.ChangeWriter(0)
	must(t, paused.Write(t.Context(), numbered(l, 1, 2)))
	must(t, l.ChangeWriter(0).Write(t.Context(), numbered(l, 1, 4)))
	must(t, paused.Write(t.Context(), numbered(l, 3, 5)))
	if got := targets(list(t, l, audit.Query{}, 0)); got != "5 4 3 2 1" {
		t.Errorf("the log has %s", got)
	}
}

func TestTheCursorGoesThroughEveryEntryOnce(t *testing.T) {
	const count = 2*maxPageEntries + 10
	l := open(t)
	must(t, l.ChangeWriter(0).Write(t.Context(), numbered(l, 1, count)))
	whole := list(t, l, audit.Query{User: "user1"}, 0)
	var paged []audit.Listed
	for q := (audit.Query{User: "user1"}); len(paged) < len(whole); q.Before = paged[len(paged)-1].Cursor {
		page := list(t, l, q, 67)
		if len(page) == 0 {
			break
		}
		paged = append(paged, page...)
	}
	if len(whole) != count/3 || !slices.Equal(paged, whole) {
		t.Errorf("there are %d entries of %d at once, and %d in pages", len(whole), count/3, len(paged))
	}
}

func TestSinceAndRetentionGoByAge(t *testing.T) {
	l := open(t)
	w := l.ChangeWriter(0)
	for day := 1; day <= 3; day++ {
		must(t, w.Write(t.Context(), numbered(l, day, day)))
		l.store.Clock.Jump(24 * time.Hour)
	}
	ago := func(d time.Duration) time.Time { return l.store.Clock.Now().Add(-d) }
	if got := targets(list(t, l, audit.Query{Since: ago(30 * time.Hour)}, 0)); got != "3" {
		t.Errorf("the last 30 hours have %s", got)
	}
	must(t, l.DropOlder(t.Context(), ago(50*time.Hour)))
	if got := targets(list(t, l, audit.Query{}, 0)); got != "3 2" {
		t.Errorf("%s are left", got)
	}
	must(t, l.DropOlder(t.Context(), ago(0)))
	must(t, w.Write(t.Context(), numbered(l, 4, 4)))
	if got := targets(list(t, l, audit.Query{}, 0)); got != "4" {
		t.Errorf("once all had been dropped, it has %s", got)
	}
}

func TestNotesAreCleanedAndDoNotUpsetChanges(t *testing.T) {
	const count = 50
	l := open(t)
	notes := l.Notes(slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(t.Context())
	var running, adding sync.WaitGroup
	running.Go(func() { notes.Run(ctx) })
	w := l.ChangeWriter(0)
	for n := range count {
		adding.Go(func() {
			notes.Add(audit.Entry{Action: "sign-in", Reason: "password=hunter2 and t0p-s3cret " + strings.Repeat("é", 2000)})
		})
		must(t, w.Write(t.Context(), numbered(l, n, n)))
	}
	adding.Wait()
	stop()
	running.Wait()

	signIns := list(t, l, audit.Query{Action: "sign-in"}, 0)
	if all := list(t, l, audit.Query{}, 0); len(signIns) != count || len(all) != 2*count {
		t.Fatalf("there are %d entries, of which %d are notes", len(all), len(signIns))
	}
	reason := signIns[0].Reason
	if strings.Contains(reason, "hunter2") || strings.Contains(reason, "t0p-s3cret") || len(reason) > audit.MaxText+len("…") {
		t.Errorf("the reason is %q", reason)
	}
}
