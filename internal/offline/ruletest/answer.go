package ruletest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// An answerKey names a list of canned results: those under a key of results that are for one item, or for none.
type answerKey struct{ step, item string }

// answer gives a call its canned result. One that takes time parks, with its place in the list.
func (x *trial) answer(_ string, call sinks.Call) (sinks.Outcome, error) {
	key, list := x.answersFor(call)
	if len(list) == 0 {
		return sinks.Outcome{Result: engine.Unknown}, nil
	}
	var i int
	if call.State == nil {
		i = min(x.answered[key], len(list)-1)
		x.answered[key]++
	} else if err := json.Unmarshal(call.State, &i); err != nil {
		return sinks.Outcome{}, err
	}
	switch c := list[i]; {
	case c.unreachable != "":
		return sinks.Outcome{}, sinks.Unreachable(errors.New(c.unreachable))
	case c.takes > 0 && call.State == nil:
		return sinks.Outcome{Park: &sinks.Park{State: []byte(strconv.Itoa(i)), Wake: call.Now.Add(c.takes)}}, nil
	case c.takes > call.Timeout:
		return sinks.Outcome{}, fmt.Errorf("timed out after %s", duration.Format(call.Timeout))
	case c.failure != "":
		return sinks.Outcome{Result: c.result}, errors.New(c.failure)
	default:
		return sinks.Outcome{Result: c.result}, nil
	}
}

// answersFor returns the list that fits a call most closely.
func (x *trial) answersFor(call sinks.Call) (answerKey, []canned) {
	owner, items := x.placeOf(call)
	for _, step := range []string{owner + "/" + call.Step, call.Run.Rule + "/" + call.Step, call.Step} {
		for _, item := range append(items, "") {
			list := slices.DeleteFunc(slices.Clone(x.results[step]), func(c canned) bool { return c.item != item })
			if len(list) > 0 {
				return answerKey{step: step, item: item}, list
			}
		}
	}
	return answerKey{}, nil
}

// placeOf returns the flow or rule that a call's step is written in, and the items
// and minions of the runs that it stands in, innermost first.
func (x *trial) placeOf(call sinks.Call) (owner string, items []string) {
	id, _ := engine.ParseRunID(call.Run.ID) // the engine wrote it
	for ; id.IsChild(); id = id.Parent() {
		run := x.sim.Run(id)
		flow, isFlow := strings.CutPrefix(run.Label, ruleset.FlowPrefix)
		if isFlow && owner == "" {
			owner = flow
		}
		items = append(items, run.Label)
		if run.Minion != "" {
			items = append(items, run.Minion)
		}
	}
	if owner == "" {
		owner = strings.TrimPrefix(call.Run.Rule, ruleset.FlowPrefix)
	}
	return owner, items
}

// checkItemsWereAsked keeps a mistyped for from making a test that shows nothing.
func (x *trial) checkItemsWereAsked() {
	for _, step := range slices.Sorted(maps.Keys(x.results)) {
		for _, c := range x.results[step] {
			if c.item != "" && x.answered[answerKey{step: step, item: c.item}] == 0 {
				x.fail(c.at, "results", "a call of "+step+" for "+c.item, "none")
			}
		}
	}
}
