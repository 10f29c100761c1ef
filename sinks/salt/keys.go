package salt

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

// A deletion of keys returns those that still match afterwards, which is none whether
// or not it has deleted any. So a wheel step lists the keys first.

// findKeys is the wheel function that lists matching keys under one name in every Salt.
const findKeys = "key.finger"

// keysByStatus holds minion ids, sorted, under names such as minions and minions_pre.
type keysByStatus map[string][]string

func deletesKeys(wheel wire.Call) bool {
	return wheel.Fun == "key.delete" || wheel.Fun == "key.delete_dict"
}

// keysIn reads a map by status, of lists of ids or of maps by id.
func keysIn(byStatus any) keysByStatus {
	keys := keysByStatus{}
	for _, status := range wire.Ordered(byStatus) {
		var ids []string
		for _, key := range wire.Ordered(status.Value) {
			ids = append(ids, key.Key)
		}
		listed, _ := status.Value.([]any)
		for _, id := range listed {
			ids = append(ids, fmt.Sprint(id))
		}
		keys[status.Key] = idset.Sorted(ids)
	}
	return keys
}

// less returns the keys that are not among others. It leaves out a status that has none.
func (k keysByStatus) less(others keysByStatus) keysByStatus {
	rest := keysByStatus{}
	for status, ids := range k {
		if left := idset.Without(ids, others[status]); len(left) > 0 {
			rest[status] = left
		}
	}
	return rest
}

// keysMatching returns the keys that a deletion is about to remove.
func keysMatching(ctx context.Context, on masters.Master, deletion wire.Call) (keysByStatus, error) {
	match, isNamed := wire.Ordered(deletion.Kwarg).Get("match")
	if !isNamed && len(deletion.Arg) > 0 {
		match = deletion.Arg[0]
	}
	if deletion.Fun == "key.delete" {
		return listKeys(ctx, on, match)
	}
	named := keysIn(match)
	patterns := []any{}
	for _, ids := range named {
		for _, id := range ids {
			patterns = append(patterns, glob.Quote(id))
		}
	}
	found, err := listKeys(ctx, on, patterns)
	absent := named.less(found)
	return named.less(absent), err
}

func listKeys(ctx context.Context, on masters.Master, match any) (keysByStatus, error) {
	text, err := on.Wheel(ctx, wire.Call{Fun: findKeys, Arg: []any{match}})
	if err != nil {
		return nil, err
	}
	listing := verdict.FromReturn(wire.Fields(text))
	if !listing.Status.Good() {
		return nil, fmt.Errorf("nothing was deleted, as the keys that match could not be listed: %s", listing.Why())
	}
	keys := keysIn(listing.Return)
	delete(keys, "local") // the master's own, which no deletion matches
	return keys, nil
}
