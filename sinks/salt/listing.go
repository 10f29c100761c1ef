package salt

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/sinks"
)

// listingKind is no step of its own. It gives an each its keys tgt and tgt_type.
func listingKind() sinks.Kind {
	return sinks.Kind{Name: ruleset.KindTargets, Keys: targetKeys(), Check: checkTarget, Prepare: prepareTarget}
}

func prepareTarget(args sinks.Args) (sinks.Args, error) {
	if err := checkTarget(args); err != nil {
		return nil, err
	}
	target, err := escapeTarget(args.String("tgt_type"), args["tgt"])
	if err != nil {
		return nil, fmt.Errorf("tgt: %w", err)
	}
	prepared := maps.Clone(args)
	prepared["tgt"] = target
	return prepared, nil
}

var errBehindSyndics = errors.New("a master cannot list the minions behind its syndics: " +
	"run test.ping on the target in a salt step, and give keys(steps.<id>.minions) as items")

// doListing gives the ids of a target's minions. A list keeps those that the master
// has no key for, so that they fail as items and are not passed over.
func (m *Master) doListing(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	target := decodeTarget(call.Args)
	switch {
	case target.Type == "list":
		return sinks.Outcome{Result: verdict.Listing{Minions: target.Named()}}, nil
	case m.config.HasSyndics():
		return sinks.Outcome{}, errBehindSyndics
	}
	listing, err := m.masters.Resolve(ctx, target)
	return sinks.Outcome{Result: listing, Jobs: []string{m.client.ResolveName(target)}}, err
}
