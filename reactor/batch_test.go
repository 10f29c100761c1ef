package reactor

import (
	"errors"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
)

func TestAStandbyChangesManyRuns(t *testing.T) {
	owner := newRig(t, bus.Options{Shared: true})
	standby := driver{owner.peer().Reactor}
	var ids []engine.RunID
	for _, text := range []string{owner.reach("failed", "fragile", "a"), owner.reach("waiting", "gate", "b"), "99-1"} {
		id, err := engine.ParseRunID(text)
		must(t, err)
		ids = append(ids, id)
	}

	found, err := standby.Describe(t.Context(), ids)
	must(t, err)
	if len(found) != 2 || found[ids[0]].Status != engine.Failed || found[ids[1]].Rule != "gate" {
		t.Errorf("the standby finds %+v", found)
	}
	refusals, err := standby.ChangeRuns(t.Context(), ids, engine.Command{Action: audit.Dismiss, By: actor("ada")})
	must(t, err)
	if refusals[0] != nil || !errors.Is(refusals[1], ErrRefused) || !errors.Is(refusals[2], ErrRefused) {
		t.Errorf("the refusals are %v", refusals)
	}
	if run := owner.show(ids[0].String()); run.Status != "cancelled" || run.History[0].By != "ada" {
		t.Errorf("the failed run is now %+v", run)
	}
}
