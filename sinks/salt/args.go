package salt

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/salt/wire"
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
	batch      *batch // nil if all minions run at once
	maxTargets int    // 0 if there is no limit

	// Both kinds of step have these.
	maxFailures int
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
	return jobArgs{
		callArgs: decodeCallArgs(args),
		target: wire.Target{
			Type: cmp.Or(args.String("tgt_type"), "glob"),
			Expr: args["tgt"],
		},
		returners:   args.String("ret"),
		batch:       batch,
		maxTargets:  args.Int("max_targets"),
		maxFailures: args.Int("max_failures"),
		silentAfter: cmp.Or(args.Duration("silent_after"), defaultSilentAfter),

		followedJID:     args.String("jid"),
		followedMinions: union(listTarget(args["minions"]).Named()),
	}, nil
}

// needsMinionList reports whether the target must be resolved before anything is published.
func (a jobArgs) needsMinionList() bool { return a.batch != nil || a.maxTargets > 0 }

func (a jobArgs) exceedsMaxTargets(minions int) bool {
	return a.maxTargets > 0 && minions > a.maxTargets
}

// batchSize returns how many of so many minions run at a time. It rounds a percentage up.
func (a jobArgs) batchSize(minions int) int {
	switch {
	case a.batch == nil:
		return minions
	case a.batch.isPercent:
		return (minions*a.batch.number + 99) / 100
	default:
		return a.batch.number
	}
}

func (a jobArgs) describeTarget() string {
	return fmt.Sprintf("the %s target %.200q", a.target.Type, fmt.Sprint(a.target.Expr))
}

// A batch is a count of minions, or a percentage of them.
type batch struct {
	number    int
	isPercent bool
}

// parseBatch returns nil for a key that is absent.
func parseBatch(v any) (*batch, error) {
	if v == nil {
		return nil, nil
	}
	text := fmt.Sprint(v)
	digits, isPercent := strings.CutSuffix(text, "%")
	number, err := strconv.Atoi(digits)
	moreThanAll := isPercent && number > 100
	if err != nil || number < 1 || moreThanAll {
		return nil, fmt.Errorf("batch: %.100q is neither a count, such as 10, nor a percentage, such as 25%%", text)
	}
	return &batch{number: number, isPercent: isPercent}, nil
}

func listTarget(minions any) wire.Target {
	return wire.Target{Type: "list", Expr: minions}
}
