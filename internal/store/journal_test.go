package store

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func replayed(t *testing.T, s *Store, owner string) (j *Journal, entries []string) {
	t.Helper()
	j = NewJournal(s.Journal, owner)
	var read entryList
	must(t, j.Replay(t.Context(), &read))
	return j, read.entries
}

type entryList struct {
	entries []string
	breaks  []error
}

func (l *entryList) Entry(entry []byte) error {
	l.entries = append(l.entries, string(entry))
	return nil
}

func (l *entryList) Break(damage error) { l.breaks = append(l.breaks, damage) }

func TestJournalKeepsEntriesOfAnySize(t *testing.T) {
	s := open(t, Options{})
	j, _ := replayed(t, s, "a")
	var want []string
	for _, size := range []int{0, 1, maxPart, maxPart + 1, 3 * maxPart} {
		want = append(want, strings.Repeat("\n", size))
		must(t, j.Append(t.Context(), []byte(want[len(want)-1])))
	}
	must(t, j.Release(t.Context()))
	j, got := replayed(t, s, "b")
	if !slices.Equal(got, want) {
		t.Errorf("%d of %d entries came back, or they changed", len(got), len(want))
	}
	if mark, err := j.Newest(t.Context()); err != nil || !mark.Released() {
		t.Errorf("the newest mark is %+v, %v", mark, err)
	}
}

func TestJournalPassesOverCutEntries(t *testing.T) {
	s := open(t, Options{})
	j, _ := replayed(t, s, "a")
	must(t, j.Append(t.Context(), make([]byte, 2*maxPart)))
	must(t, j.DropBefore(t.Context(), 2)) // its head is gone
	must(t, j.Append(t.Context(), []byte("one")))
	must(t, j.write(t.Context(), j.message(0, 2, []byte("a crash came after this"))))
	j, _ = replayed(t, s, "b")
	must(t, j.Append(t.Context(), []byte("two")))
	if _, got := replayed(t, s, "c"); !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("got %.20q", got)
	}
}

func TestJournalFencesTheFormerOwner(t *testing.T) {
	s := open(t, Options{})
	former, _ := replayed(t, s, "same-name")
	must(t, former.Append(t.Context(), []byte("one")))
	present, _ := replayed(t, s, "same-name")
	must(t, present.Append(t.Context(), []byte("two")))
	if err := former.Append(t.Context(), []byte("two")); !errors.Is(err, ErrFenced) {
		t.Errorf("got %v", err)
	}
	must(t, present.Append(t.Context(), []byte("snapshot")))
	must(t, present.DropBefore(t.Context(), present.Last()))
	if err := former.Append(t.Context(), []byte("three")); !errors.Is(err, ErrFenced) {
		t.Errorf("after a compaction, got %v", err)
	}
}

func TestJournalKnowsItsOwnUnacknowledgedWrite(t *testing.T) {
	s := open(t, Options{})
	j, _ := replayed(t, s, "a")
	unaware := Journal{log: j.log, writer: j.writer, last: j.last}
	must(t, j.Append(t.Context(), []byte("one")))
	must(t, unaware.Append(t.Context(), []byte("one")))
	must(t, unaware.Append(t.Context(), []byte("two")))
	if _, got := replayed(t, s, "b"); !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("got %q", got)
	}
}
