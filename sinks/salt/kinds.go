package salt

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/sinks"
)

func callKeys(example string) []sinks.Key {
	return []sinks.Key{
		{Name: "fun", Doc: "The function, such as " + example + ".", Type: sinks.String, Required: true},
		{Name: "arg", Doc: "Positional arguments.", Type: sinks.List, Default: []any{}},
		{Name: "kwarg", Doc: "Keyword arguments.", Type: sinks.Map, Default: map[string]any{}},
	}
}

func verdictKeys() []sinks.Key {
	return []sinks.Key{
		{Name: "silent_after", Doc: "When to ask minions that have not returned whether they are still at it. Default 30s.", Type: sinks.Duration},
		{Name: "max_failures", Doc: "How many minions may end neither ok nor changed. Default 0.", Type: sinks.Int},
	}
}

func waitKey() sinks.Key {
	return sinks.Key{Name: "wait", Doc: "Whether to wait for the result. Default true.", Type: sinks.Bool}
}

func saltKind() sinks.Kind {
	return sinks.Kind{
		Name: "salt", Doc: "Runs a function on minions, and gives a verdict for each.",
		Result: []string{"jid", "ok", "minions"},
		Keys: slices.Concat(callKeys("state.apply"), []sinks.Key{
			{Name: "tgt", Doc: "The minions to run it on.", Type: sinks.String | sinks.List, Required: true, FromEvent: true},
			{Name: "tgt_type", Doc: "How to read tgt.", Type: sinks.String, Default: "glob", OneOf: []string{
				"glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr", "nodegroup", "range", "compound",
			}},
			{Name: "ret", Doc: "Returners to send the results to, with commas between.", Type: sinks.String},
			{Name: "batch", Doc: "How many minions to run at a time: a count, or a percentage such as 25%.", Type: sinks.Int | sinks.String},
			{Name: "max_targets", Doc: "Refuse, before publishing, if more minions than this match.", Type: sinks.Int},
			waitKey(),
		}, verdictKeys()),
		Check: checkJob, Prepare: prepareJob,
	}
}

func followKind() sinks.Kind {
	return sinks.Kind{
		Name: "follow", Doc: "Waits for a job that someone else started, and gives a verdict for each minion.",
		Result: []string{"jid", "ok", "minions"},
		Keys: append([]sinks.Key{
			{Name: "jid", Doc: "The job's id.", Type: sinks.String, Default: "${{ data.jid }}"},
			{Name: "minions", Doc: "The minions to wait for.", Type: sinks.List, Default: "${{ data.minions }}"},
		}, verdictKeys()...),
		Check: checkLimits,
		Prepare: func(args sinks.Args) (sinks.Args, error) {
			if jid := args.String("jid"); !jobID.MatchString(jid) {
				return nil, fmt.Errorf("jid: %.100q is not a job id", jid)
			}
			return args, checkLimits(args)
		},
	}
}

func runnerKind() sinks.Kind {
	return sinks.Kind{
		Name: "runner", Doc: "Calls a runner on the master.",
		Result: []string{"jid", "ok", "return"},
		Keys:   append(callKeys("state.orchestrate"), waitKey()), Check: checkMasterCall, Prepare: prepareCall,
	}
}

func wheelKind() sinks.Kind {
	return sinks.Kind{
		Name: "wheel", Doc: "Calls a wheel function on the master.",
		Result: []string{"jid", "ok", "return"},
		Keys:   callKeys("key.accept"), Check: checkMasterCall, Prepare: prepareWheel,
	}
}

func callerKind() sinks.Kind {
	return sinks.Kind{
		Name: "caller", Doc: "Calls an execution function on the master's own host.",
		Result: []string{"jid", "ok", "return"},
		Keys:   callKeys("file.touch"), Check: checkMasterCall, Prepare: prepareCall,
	}
}

func relayKind() sinks.Kind {
	return sinks.Kind{Name: "relay", Doc: "Fires an event on the master's bus.", Keys: []sinks.Key{
		{Name: "tag", Doc: "The event's tag.", Type: sinks.String, Required: true},
		{Name: "data", Doc: "The event's data.", Type: sinks.Map},
	}}
}

var (
	jobID    = regexp.MustCompile(`^[\w-]{1,64}$`)
	function = regexp.MustCompile(`^[\w-]+(\.[\w-]+)+$`)
)

// The checks serve both when a rule loads and once its keys are filled in. At load
// a value that holds an expression is nil.

func checkFun(args sinks.Args) error {
	if fun := args.String("fun"); args["fun"] != nil && !function.MatchString(fun) {
		return fmt.Errorf("fun: %.100q is not a function: write module.function, and its arguments under arg", fun)
	}
	return nil
}

func checkLimits(args sinks.Args) error {
	switch {
	case args.Int("max_failures") < 0:
		return errors.New("max_failures cannot be negative")
	case args["max_targets"] != nil && args.Int("max_targets") < 1:
		return errors.New("max_targets must be at least 1")
	case args["silent_after"] != nil && args.Duration("silent_after") <= 0:
		return errors.New("silent_after must be longer than 0s")
	}
	return nil
}

func checkJob(args sinks.Args) error {
	if _, batched := args["batch"]; batched && !waits(args) {
		return errors.New("batch has to wait for each batch: remove wait: false")
	}
	tgtType, written := args["tgt_type"]
	if _, isList := args["tgt"].([]any); isList && (tgtType != nil || !written) && !slices.Contains([]string{"list", "compound"}, args.String("tgt_type")) {
		return errors.New("tgt is a list: set tgt_type: list")
	}
	_, err := batchSize(args, 1)
	return errors.Join(err, checkFun(args), checkLimits(args))
}

// checkMasterCall catches a habit from the command line, which parses arguments
// as the master does not.
func checkMasterCall(args sinks.Args) error {
	for _, item := range callOf(args).Arg {
		if text, _ := item.(string); keyword(text) != "" {
			return fmt.Errorf("arg: write %q under kwarg, as %s: …", text, keyword(text))
		}
	}
	return checkFun(args)
}

// batchSize rounds a percentage up. Without the key, all minions are one batch.
func batchSize(args sinks.Args, minions int) (int, error) {
	if args["batch"] == nil {
		return minions, nil
	}
	text := fmt.Sprint(args["batch"])
	number, isPercent := strings.CutSuffix(text, "%")
	n, err := strconv.Atoi(number)
	switch {
	case err != nil, n < 1, isPercent && n > 100:
		return 0, fmt.Errorf("batch: %.100q is neither a count, such as 10, nor a percentage, such as 25%%", text)
	case isPercent:
		return (minions*n + 99) / 100, nil
	}
	return n, nil
}
