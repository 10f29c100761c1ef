package salt

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

// The checks serve both when a rule loads and once its keys are filled in. At load
// a value that holds an expression is nil.

var functionName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)+$`)

// isKnown reports whether a key has a value yet.
func isKnown(args sinks.Args, key string) bool { return args[key] != nil }

func checkFun(args sinks.Args) error {
	fun := args.String("fun")
	if isKnown(args, "fun") && !functionName.MatchString(fun) {
		return fmt.Errorf("fun: %.100q is not a function: write module.function, and its arguments under arg", fun)
	}
	return nil
}

func checkLimits(args sinks.Args) error {
	switch {
	case isKnown(args, "max_targets") && args.Int("max_targets") < 1:
		return errors.New("max_targets must be at least 1")
	case isKnown(args, "silent_after") && args.Duration("silent_after") <= 0:
		return errors.New("silent_after must be longer than 0s")
	}
	_, err := parseMaxFailures(args["max_failures"])
	return err
}

func checkJob(args sinks.Args) error {
	_, batched := args["batch"]
	if batched && !decodeCallArgs(args).wait {
		return errors.New("batch has to wait for each batch: remove wait: false")
	}
	return errors.Join(checkTarget(args), waves.CheckBatch(args["batch"]), checkFun(args), checkLimits(args))
}

func checkTarget(args sinks.Args) error {
	_, targetIsList := args["tgt"].([]any)
	if targetIsList && !mayTakeList(args) {
		return errors.New("tgt is a list: set tgt_type: list")
	}
	return nil
}

// mayTakeList reports whether tgt_type is one that takes a list, or is yet to be filled in.
func mayTakeList(args sinks.Args) bool {
	_, written := args["tgt_type"]
	if written && !isKnown(args, "tgt_type") {
		return true
	}
	tgtType := args.String("tgt_type")
	return tgtType == "list" || tgtType == "compound"
}

// checkMasterCall catches a habit from the command line, which parses arguments
// as the master does not.
func checkMasterCall(args sinks.Args) error {
	for _, item := range asList(args["arg"]) {
		text, _ := item.(string)
		if name := keywordName(text); name != "" {
			return fmt.Errorf("arg: write %q under kwarg, as %s: …", text, name)
		}
	}
	return checkFun(args)
}
