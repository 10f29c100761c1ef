package diagnostic

import (
	"errors"
	"io/fs"
	"slices"
	"testing"
)

func TestWrapKeepsPositionAndCause(t *testing.T) {
	pos := Pos{File: "map", Line: 2, Col: 3}
	err := Wrap(pos, fs.ErrNotExist)
	if !errors.Is(err, fs.ErrNotExist) || err.Error() != "map:2:3: file does not exist" {
		t.Errorf("got %v", err)
	}
	want := List{Errorf(pos, "file does not exist")}
	if got := From(errors.Join(err), Pos{}); !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}
