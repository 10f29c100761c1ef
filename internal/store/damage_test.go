package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestGapIsDamageAndHalts(t *testing.T) {
	s := open(t, Options{})
	must(t, s.Events.Append(t.Context(), numbered(1, 5)))
	must(t, s.Events.stream.DeleteMsg(t.Context(), 3))
	var read []uint64
	var failure error
	for m, err := range s.Events.Range(t.Context(), 1, 5) {
		read = append(read, m.Seq)
		failure = err
	}
	wantError(t, failure, "message 3 of the events log is missing")
	if !slices.Equal(read, []uint64{1, 2, 0}) || !errors.Is(s.Damage(), ErrDamaged) {
		t.Errorf("read %v, and the damage is %v", read, s.Damage())
	}
	wantError(t, s.Backup(t.Context(), io.Discard), "natron repair")
}

func TestKeptLogMayHaveGapsAnywhere(t *testing.T) {
	s := open(t, Options{})
	must(t, s.Kept.Append(t.Context(), numbered(1, 6)))
	must(t, s.Kept.DropTopics(t.Context(), []string{"0"}))
	var out bytes.Buffer
	must(t, s.Backup(t.Context(), &out))
	to := open(t, Options{})
	must(t, to.Restore(t.Context(), &out))
	if got := contents(t, to.Kept); !slices.Equal(got, []string{"1", "2", "4", "5"}) {
		t.Errorf("got %v", got)
	}
}

func TestWatermarkTellsALostEndAndNothingElse(t *testing.T) {
	opts := Options{WatermarkFile: filepath.Join(t.TempDir(), "watermarks")}
	s := open(t, opts)
	damageAtOpen := func() error {
		reopened, err := Open(t.Context(), s.Conn, opts)
		must(t, err)
		return reopened.Damage()
	}
	must(t, s.History.Append(t.Context(), numbered(1, 5)))
	must(t, s.History.DropBefore(t.Context(), 6))
	must(t, damageAtOpen())

	must(t, s.History.recreate(t.Context(), 0))
	wantError(t, damageAtOpen(), "the history log ends at message 0, but had reached 5")
	wantError(t, s.History.Append(t.Context(), numbered(1, 1)), "had reached 5")

	whole, err := os.ReadFile(opts.WatermarkFile)
	must(t, err)
	flipped := slices.Clone(whole)
	flipped[3*watermarkSlotSize+14] ^= 1
	for _, damaged := range [][]byte{nil, whole[:3*watermarkSlotSize+3], flipped} {
		must(t, os.WriteFile(opts.WatermarkFile, damaged, 0o600))
		must(t, damageAtOpen())
	}

	must(t, os.WriteFile(opts.WatermarkFile, whole, 0o600))
	must(t, open(t, opts).Damage()) // another store in its place
}
