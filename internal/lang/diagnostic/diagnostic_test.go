package diagnostic_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/natron/natron/internal/lang/diagnostic"
)

func TestListIsShownInOrderAndOnce(t *testing.T) {
	var list diagnostic.List
	list.Warnf(diagnostic.Pos{File: "b.yaml", Line: 10, Col: 3}, "odd")
	list.Errorf(diagnostic.Pos{File: "b.yaml", Line: 9}, "wrong")
	list.Errorf(diagnostic.Pos{File: "b.yaml", Line: 9}, "wrong")
	list.Warnf(diagnostic.Pos{}, "no rules")
	want := []string{"warning: no rules", "b.yaml:9:1: wrong", "b.yaml:10:3: warning: odd"}
	if got := list.Sorted().Strings(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := list.Warnings().Err(); err != nil {
		t.Errorf("warnings alone gave the error %v", err)
	}
}

func TestFromKeepsPositionsAndGivesOneToPlainErrors(t *testing.T) {
	own := diagnostic.List{diagnostic.Errorf(diagnostic.Pos{File: "map.yml", Line: 4, Col: 2}, "unknown operator")}
	plain := fmt.Errorf("%w: %w", errors.New("open"), errors.New("denied"))
	got := diagnostic.From(errors.Join(own.Err(), plain), diagnostic.Pos{File: "natron.yaml", Line: 7})
	want := []string{"map.yml:4:2: unknown operator", "natron.yaml:7:1: open: denied"}
	if !slices.Equal(got.Strings(), want) {
		t.Errorf("got %q, want %q", got.Strings(), want)
	}
}
