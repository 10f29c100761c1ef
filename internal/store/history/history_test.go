package history

import (
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/testrig/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *History { return New(storetest.Open(t, bus.Options{})) }

func TestFindingARunReadsNoOtherLargeOne(t *testing.T) {
	h := open(t)
	large := strings.Repeat("x", minLarge)
	runs := []*engine.Run{
		{ID: engine.RunID{Seq: 1, N: 1}},
		{ID: engine.RunID{Seq: 2, N: 1}, Reason: large},
		{ID: engine.RunID{Seq: 3, N: 1}, Reason: large},
		{ID: engine.RunID{Seq: 3, N: 2}},
		{ID: engine.RunID{Seq: 1, N: 1}, Reason: large, Revision: 1},
	}
	must(t, h.File(t.Context(), runs))

	f := h.Finder()
	ids, err := f.RunsOf(t.Context(), 3)
	must(t, err)
	if !slices.Equal(ids, []engine.RunID{runs[2].ID, runs[3].ID}) {
		t.Errorf("event 3 has the runs %v", ids)
	}
	retried, err := f.Find(t.Context(), runs[0].ID)
	must(t, err)
	if retried.Revision != 1 {
		t.Errorf("got revision %d", retried.Revision)
	}
	if f.bucket[runs[1].ID] != nil {
		t.Error("the large run of another event was read")
	}
}
