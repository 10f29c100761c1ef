package index

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Index {
	t.Helper()
	x, _, err := Open(t.Context(), dir, 1)
	must(t, err)
	t.Cleanup(func() { x.Close() })
	return x
}

// closeSegments has the next batch begin new ones.
func closeSegments(t *testing.T, x *Index) {
	_, err := x.db.ExecContext(t.Context(), `UPDATE segments SET postings = ?`, segmentSize)
	must(t, err)
}

func TestSearchesAgreeWithAScan(t *testing.T) {
	const positions = 1500
	random := rand.New(rand.NewPCG(1, 2))
	x := open(t, t.TempDir())
	terms := []Term{MinionTerm("a"), TargetTerm("a"), MinionTerm("b")}
	termsAt := map[uint64][]Term{}
	var b Batch
	for position := uint64(1); position <= positions; position++ {
		for range random.IntN(3) {
			term := terms[random.IntN(len(terms))]
			termsAt[position] = append(termsAt[position], term)
			b.Add(Events, term, position)
		}
		if position%100 == 0 {
			b.Add(History, terms[0], position+1)
			must(t, x.Write(t.Context(), &b, Progress{Events: position}))
			b = Batch{}
		}
		if position%400 == 0 {
			closeSegments(t, x)
		}
	}

	var oldest uint64
	for round := range 24 {
		if round%8 == 7 {
			oldest += 450
			must(t, x.DropBefore(t.Context(), Events, oldest))
		}
		s := Search{Terms: terms[:1+round%2], First: random.Uint64N(500), Last: 900 + random.Uint64N(700), IsForward: round%3 == 0}
		var got, want []uint64
		for position := max(s.First, oldest); position <= s.Last; position++ {
			if slices.ContainsFunc(termsAt[position], func(term Term) bool { return slices.Contains(s.Terms, term) }) {
				want = append(want, position)
			}
		}
		if !s.IsForward {
			slices.Reverse(want)
		}
		for position, err := range x.Positions(t.Context(), s) {
			must(t, err)
			got = append(got, position)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%+v gave %v, want %v", s, got, want)
		}
	}
}

func TestJobsLeadToRuns(t *testing.T) {
	x := open(t, t.TempDir())
	var b Batch
	for seq := uint64(1); seq <= 5; seq++ {
		b.AddJob(seq, fmt.Sprint("job", seq))
		b.Add(Events, TargetTerm([]string{"even", "odd"}[seq%2]), seq)
	}
	b.AddRunJob(10, "job1")
	b.AddRunJob(20, "job1")
	b.AddRunJob(20, "job5")
	b.AddRunJob(30, "job2")
	b.AddRevision(20, "7-1")
	must(t, x.Write(t.Context(), &b, Progress{}))

	jids, err := x.JobsSentTo(t.Context(), "odd", 1)
	must(t, err)
	positions, err := x.RunsOfJobs(t.Context(), jids, math.MaxInt64)
	must(t, err)
	if !slices.Equal(jids, []string{"job1", "job5", "job5/odd"}) || !slices.Equal(positions, []uint64{20, 10}) {
		t.Errorf("got %v and %v", jids, positions)
	}
	for position, want := range map[uint64]bool{10: true, 20: false} {
		if got, err := x.IsReplaced(t.Context(), "7-1", position); got != want || err != nil {
			t.Errorf("at %d: replaced is %t, %v", position, got, err)
		}
	}
}

func TestOnlyTheIndexOfThisStoreOpens(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#%20 name")
	x := open(t, dir)
	must(t, x.Write(t.Context(), &Batch{}, Progress{Events: 7, History: 3}))
	must(t, x.Close())

	if _, _, err := Open(t.Context(), dir, 2); !errors.Is(err, ErrOutdated) {
		t.Errorf("another store's opened with %v", err)
	}
	x, progress, err := Open(t.Context(), dir, 1)
	must(t, err)
	defer x.Close()
	if progress != (Progress{Events: 7, History: 3}) || Size(dir) == 0 {
		t.Errorf("got %+v in %d bytes", progress, Size(dir))
	}
}

func TestDroppingGivesTheRoomBack(t *testing.T) {
	const rows = 3000
	dir := t.TempDir()
	x := open(t, dir)
	size := func() int64 {
		must(t, x.Compact(t.Context()))
		return Size(dir)
	}
	empty := size()
	var b Batch
	for i := uint64(1); i <= rows; i++ {
		name := fmt.Sprint(i)
		b.Add(Events, MinionTerm(name), i)
		b.Add(History, MinionTerm(name), i)
		b.AddJob(i, name)
		b.AddSummary(Summary{Seq: i, Name: name})
		b.AddRunJob(i, name)
		b.AddRevision(i, name)
	}
	must(t, x.Write(t.Context(), &b, Progress{}))
	full := size()
	for _, seq := range []uint64{1, summariesAtOnce, summariesAtOnce + 1, rows} {
		if s, isFound, err := x.Summary(t.Context(), seq); !isFound || s.Name != fmt.Sprint(seq) {
			t.Errorf("event %d has the summary %+v, %v", seq, s, err)
		}
	}
	must(t, x.DropBefore(t.Context(), Events, rows+1))
	must(t, x.DropBefore(t.Context(), History, rows+1))
	if left := size(); left != empty || full < 4*empty {
		t.Errorf("it took %d bytes empty, %d full, and %d after the drop", empty, full, left)
	}
}
