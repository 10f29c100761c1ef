package salt

import (
	"cmp"
	"fmt"
	"time"

	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

const defaultSilentAfter = 30 * time.Second

// callArgs are the keys that name a function and its arguments. They are all that
// a runner, wheel or caller step has.
type callArgs struct {
	function wire.Call
	wait     bool
}

// decodeCallArgs fills in defaults itself, since steps from reactor files get none.
func decodeCallArgs(args sinks.Args) callArgs {
	return callArgs{
		function: wire.Call{
			Fun:   args.String("fun"),
			Arg:   asList(args["arg"]),
			Kwarg: args["kwarg"],
		},
		wait: args["wait"] != false,
	}
}

// asList takes a lone value for a list of one.
func asList(v any) []any {
	if v == nil {
		return nil
	}
	if list, ok := v.([]any); ok {
		return list
	}
	return []any{v}
}

// jobArgs are the keys of a salt or follow step.
type jobArgs struct {
	callArgs
	target     wire.Target
	returners  string
	batch      *waves.Batch // nil if all minions run at once
	maxTargets int          // 0 if there is no limit

	// Both kinds of step have these.
	maxFailures waves.Limit
	silentAfter time.Duration

	// Only follow has these.
	followedJID     string
	followedMinions []string // sorted
}

func decodeJobArgs(args sinks.Args) (jobArgs, error) {
	batch, err := parseBatch(args["batch"])
	if err != nil {
		return jobArgs{}, err
	}
	maxFailures, err := parseMaxFailures(args["max_failures"])
	if err != nil {
		return jobArgs{}, err
	}
	return jobArgs{
		callArgs:    decodeCallArgs(args),
		target:      decodeTarget(args),
		returners:   args.String("ret"),
		batch:       batch,
		maxTargets:  args.Int("max_targets"),
		maxFailures: maxFailures,
		silentAfter: cmp.Or(args.Duration("silent_after"), defaultSilentAfter),

		followedJID:     args.String("jid"),
		followedMinions: idset.Union(listTarget(args["minions"]).Named()),
	}, nil
}

func decodeTarget(args sinks.Args) wire.Target {
	return wire.Target{Type: cmp.Or(args.String("tgt_type"), "glob"), Expr: args["tgt"]}
}

func (a jobArgs) exceedsMaxTargets(minions int) bool {
	return a.maxTargets > 0 && minions > a.maxTargets
}

// batchSizes returns how many of so many minions run at a time.
func (a jobArgs) batchSizes(minions int) waves.Sizes {
	if a.batch == nil {
		return waves.Sizes{minions}
	}
	return a.batch.Sizes(minions)
}

func (a jobArgs) describeTarget() string {
	return fmt.Sprintf("the %s target %.200q", a.target.Type, fmt.Sprint(a.target.Expr))
}

// parseBatch returns nil for a key that is absent.
func parseBatch(v any) (*waves.Batch, error) {
	if v == nil {
		return nil, nil
	}
	batch, err := waves.ParseBatch(v)
	return &batch, err
}

func parseMaxFailures(v any) (waves.Limit, error) {
	if v == nil {
		return waves.Limit{}, nil
	}
	return waves.ParseLimit(v)
}

func listTarget(minions any) wire.Target {
	return wire.Target{Type: "list", Expr: minions}
}
