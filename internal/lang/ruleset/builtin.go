package ruleset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/waves"
	"github.com/natron/natron/sinks"
)

// The kinds of step that belong to the language.
const (
	KindEmit     = "emit"
	KindWait     = "wait"
	KindSleep    = "sleep"
	KindApprove  = "approve"
	KindFail     = "fail"
	KindCall     = "call"
	KindEach     = "each"
	KindParallel = "parallel"
)

// The kinds that nobody writes.
const (
	// KindRender is the only step of a Script.
	KindRender = "render"
	// KindResult is the last step of a flow that has a result.
	KindResult = "flow.result"
	// KindTargets is the sink that lists the minions of an each. Its keys are tgt and
	// tgt_type, and its result is a verdict.Listing.
	KindTargets = "each.targets"
)

// KindSalt is the kind of step whose retry leaves out the minions that had succeeded.
const KindSalt = "salt"

// ResultKey is the one key of KindResult, and FailKey that of KindFail.
const (
	ResultKey = "result"
	FailKey   = "reason"
)

const sleepKey = "duration"

// IsBare reports whether a kind's one value is written with no key, as in sleep: 5m.
func IsBare(kind sinks.Kind) bool {
	hasOnly := func(key string) bool { return len(kind.Keys) == 1 && kind.Keys[0].Name == key }
	return kind.Name == KindSleep && hasOnly(sleepKey) || kind.Name == KindFail && hasOnly(FailKey)
}

// Kinds returns every kind of step that rules of this set may use, by name.
func (s *Set) Kinds() map[string]sinks.Kind { return newLoader(s.opts).kinds }

func builtinKinds() map[string]sinks.Kind {
	return map[string]sinks.Kind{
		KindEmit: {
			Name: KindEmit,
			Doc:  "Sends an event.",
			Keys: []sinks.Key{
				{Name: "tag", Doc: "The event's tag.", Type: sinks.String, Required: true},
				{Name: "data", Doc: "The event's data.", Type: sinks.Map, Default: map[string]any{}},
				{Name: "salt", Doc: "Fire it on the master's bus.", Type: sinks.Bool},
			},
			Result: []string{"id"},
		},
		KindWait: {
			Name: KindWait,
			Doc:  "Waits for an event.",
			Keys: []sinks.Key{
				{Name: "on", Doc: "A tag glob, or a list of them.", Type: sinks.String | sinks.List, Required: true},
				{Name: "if", Doc: "A condition, which sees the awaited event as next.", Type: sinks.String},
			},
			Prepare: prepareWait,
		},
		KindSleep: {
			Name: KindSleep,
			Doc:  "Waits for a duration.",
			Keys: []sinks.Key{
				{Name: sleepKey, Type: sinks.Duration, Required: true},
			},
		},
		KindApprove: approveKind(),
		KindFail: {
			Name:  KindFail,
			Doc:   "Fails, with this text as the reason.",
			Keys:  []sinks.Key{{Name: FailKey, Type: sinks.String, Required: true}},
			Shown: true,
		},
		KindCall: {
			Name: KindCall,
			Doc:  "Runs a flow, and gives its result.",
			Keys: []sinks.Key{
				{Name: "flow", Doc: "The flow's name.", Type: sinks.String, Required: true},
				{Name: "with", Doc: "The flow's inputs.", Type: sinks.Map},
			},
		},
		KindEach: {
			Name:   KindEach,
			Doc:    "Runs steps for each item or minion, in waves.",
			Keys:   slices.Concat(eachValueKeys(), eachOtherKeys()),
			Result: []string{"ok", "items", "masters_away"},
			Check:  checkWaves,
		},
		KindParallel: {
			Name: KindParallel,
			Doc:  "Runs several named lists of steps at once.",
		},
	}
}

// eachValueKeys are the keys that an each fills in itself.
func eachValueKeys() []sinks.Key {
	return []sinks.Key{
		{Name: "items", Doc: "The items, as a list.", Type: sinks.List, FromEvent: true},
		{Name: "batch", Doc: "The size of a wave: a count, a percentage, or a list of them whose last repeats.", Type: sinks.Int | sinks.String | sinks.List, Default: 1},
		{Name: "max_failures", Doc: "How many items may fail: a count or a percentage.", Type: sinks.Int | sinks.String, Default: 0},
	}
}

func eachOtherKeys() []sinks.Key {
	return []sinks.Key{
		{Name: "tgt", Doc: "A Salt target, whose minions are the items.", Type: sinks.String | sinks.List},
		{Name: "tgt_type", Doc: "The target's type.", Type: sinks.String},
		{Name: "as", Doc: "The name under which the steps see their item.", Type: sinks.String, Default: "item"},
		{Name: "steps", Doc: "What to do for one item.", Type: sinks.List, Required: true},
		{Name: "on_failure", Doc: "What to do for an item once one of its steps has failed.", Type: sinks.List},
		{Name: "between", Doc: "What to do after each wave but the last. A failure stops the rollout.", Type: sinks.List},
	}
}

// checkWaves passes over what is filled in, which is nil here.
func checkWaves(args sinks.Args) error {
	if err := waves.CheckBatch(args["batch"]); err != nil {
		return err
	}
	if items, _ := args["items"].([]any); len(items) > MaxEachItems {
		return fmt.Errorf("there are %d items, past the limit of %d", len(items), MaxEachItems)
	}
	if args["max_failures"] == nil {
		return nil
	}
	_, err := waves.ParseLimit(args["max_failures"])
	return err
}

func prepareWait(args sinks.Args) (sinks.Args, error) {
	if one, ok := args["on"].(sinks.Text); ok {
		args["on"] = one.Escape(glob.Quote)
		return args, nil
	}
	patterns, _ := args["on"].([]any)
	for i, item := range patterns {
		text, ok := item.(sinks.Text)
		if !ok {
			return nil, errors.New("on: each pattern must be text")
		}
		patterns[i] = text.Escape(glob.Quote)
	}
	if len(patterns) == 0 {
		return nil, errors.New("on: the list is empty")
	}
	return args, nil
}
