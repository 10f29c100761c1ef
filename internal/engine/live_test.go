package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine"
)

func (r *rig) waves(run string) (waves []int) {
	for _, wave := range r.Run(id(run)).Steps[0].Nest.InWaves() {
		waves = append(waves, wave)
	}
	return waves
}

func TestItemsGoInTheWavesThatWereForetold(t *testing.T) {
	for _, batch := range []string{"1", "2", "[1, 40%]", "[3, 1]", "100%", "9"} {
		r := newRig(t, patching("", "batch: "+batch+","))
		goesAsForetold := func() {
			t.Helper()
			foretold := r.waves("1-1")
			r.pass(time.Hour)
			if got := r.waves("1-1"); !slices.Equal(got, foretold) {
				t.Errorf("batch %s: the waves were %v, and not %v", batch, got, foretold)
			}
		}
		r.send("go", "m")
		goesAsForetold()

		r = newRig(t, patching("", "batch: "+batch+","))
		r.breaks("check b")
		r.send("go", "m")
		r.pass(time.Hour)
		r.mend()
		r.must(r.retry("1-1"))
		r.settle()
		goesAsForetold()
	}
}

// A repair stores these, and a rollout without its parts would pass for done when it is retried.
func TestRecordsAreWhole(t *testing.T) {
	r := newRig(t, patching("", ""))
	r.send("go", "m")
	var ids []string
	var top *engine.Run
	for _, top = range r.Engine.Records() {
		ids = append(ids, top.ID.String())
	}
	if want := []string{"1-1-roll-1-call_1-1", "1-1-roll-1", "1-1"}; !slices.Equal(ids, want) {
		t.Fatalf("got %v, want %v", ids, want)
	}
	if parts := top.Steps[0].Nest.Parts; len(parts) != 5 || top.Live != nil {
		t.Errorf("got %d parts, and %+v", len(parts), top.Live)
	}
}
