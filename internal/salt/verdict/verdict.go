// Package verdict judges what Salt jobs return, and puts that in a few lines
// that a person can read. It does no I/O.
package verdict

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// A Status says how a job went on one minion.
type Status string

// The statuses. The first four go by a return; the rest mean that there is none to go by.
const (
	OK      Status = "ok"
	Changed Status = "changed"
	Failed  Status = "failed"
	Busy    Status = "busy"    // another state run holds the minion
	Running Status = "running" // still at it at the deadline
	Silent  Status = "silent"  // answers no probe, and has nothing in the job cache
	Unknown Status = "unknown" // may have run the job, but how it went cannot be had
	Skipped Status = "skipped" // the rollout stopped first, or the minion is held
)

// Statuses lists every status, worst first.
var Statuses = []Status{Failed, Silent, Unknown, Running, Busy, Skipped, Changed, OK}

// Good reports whether the job did what was asked.
func (s Status) Good() bool { return s == OK || s == Changed }

// A Verdict is the outcome of one job on one minion.
type Verdict struct {
	Status  Status
	JID     string
	Retcode int
	// Changed and Failed hold state ids, in run order.
	Changed []string
	Failed  []string
	// Duration is the seconds that the states took; 0 for other jobs.
	Duration float64
	// Return may be a value.Lazy.
	Return any
	// Trimmed says that parts of the return are missing, and so perhaps of Changed and Failed.
	Trimmed bool

	isTestRun bool // going by the job's arguments
}

// ReasonField is added to the value of a minion that was skipped because it is held,
// or that may have been missed because a master was away.
const ReasonField = "reason"

// Value returns the verdict as rules see it. A minion that did not return has
// no retcode.
func (v Verdict) Value() map[string]any {
	var retcode any = v.Retcode
	if v.Status == Running || v.Status == Silent || v.Status == Unknown || v.Status == Skipped {
		retcode = nil
	}
	return map[string]any{
		"status": string(v.Status), "jid": v.JID, "retcode": retcode, "duration": v.Duration,
		"changed": toList(v.Changed), "failed": toList(v.Failed), "return": v.Return, "trimmed": v.Trimmed,
	}
}

var heldBy = regexp.MustCompile(`^The function "state\.\w+" is running as PID`)

// FromReturn judges the data of a job-return event, of a runner's or wheel's
// return event, or an entry of the job cache. No single field can be trusted:
// success may be absent, or true for a failure.
func FromReturn(data map[string]any) Verdict {
	v, _ := judgeDecoded(data)
	v.Trimmed = hasTrimmedValue(v.Return)
	return v
}

// judgeDecoded is FromReturn, less the search for what was trimmed.
func judgeDecoded(data map[string]any) (Verdict, Explanation) {
	if hasSeveralFunctions(data) {
		return judgeFunctions(data)
	}
	states := statesOfJob(data["fun"], data["return"])
	v := fromStates(data, states)
	return v, v.explainStates(states)
}

// fromStates is FromReturn for data whose states have been read.
func fromStates(data map[string]any, states []state) Verdict {
	v := Verdict{Status: OK, Retcode: retcode(data["retcode"]), Return: data["return"]}
	v.JID, _ = data["jid"].(string)
	var millis float64
	for _, s := range states {
		millis += s.millis
		if s.failed {
			v.Failed = append(v.Failed, s.id)
		} else if s.changed {
			v.Changed = append(v.Changed, s.id)
		}
	}
	v.Failed = unique(v.Failed)
	v.Changed = unique(v.Changed)
	v.Duration = math.Round(millis) / 1000

	fun, _ := data["fun"].(string)
	messages := messagesOf(v.Return)
	switch {
	case len(messages) > 0 && heldBy.MatchString(messages[0]) && fun != "state.running":
		v.Status = Busy
	case isQueueNotice(v.Return):
		v.Status = Running
	case v.Retcode != 0, data["success"] == false, len(v.Failed) > 0, masterFailed(fun, v.Return), isDisabledNotice(v.Return):
		v.Status = Failed
	case len(v.Changed) > 0:
		v.Status = Changed
		v.isTestRun = asksForTest(data["fun_args"])
	}
	return v
}

// isDisabledNotice reports whether ret is what a highstate returns after state.disable.
// Salt takes it for a success, since its result is the text "False".
func isDisabledNotice(ret any) bool {
	fields, _ := ret.(map[string]any)
	return fields["result"] == "False" && fields["comment"] == "Disabled"
}

// isQueueNotice reports whether ret says that a state run waits behind another. A
// minion keeps that to itself, except for a proxy's job and one of several functions.
func isQueueNotice(ret any) bool {
	fields, _ := ret.(map[string]any)
	return fields["queued"] == true && fields["__no_return__"] == true
}

var masterError = regexp.MustCompile(`^\s*(Exception occurred in |Passed invalid arguments: |'[^']*' is not available\.)`)

// masterFailed finds the errors that runners and wheels report as a success.
func masterFailed(fun string, ret any) bool {
	if !strings.HasPrefix(fun, "runner.") && !strings.HasPrefix(fun, "wheel.") {
		return false
	}
	if text, ok := ret.(string); ok {
		return masterError.MatchString(text)
	}
	fields, _ := ret.(map[string]any)
	saysNo := fields["result"] == false || fields["success"] == false
	if saysNo && fun == "runner.salt.cmd" { // a minion would have given the function a return code for it
		return true
	}
	return retcode(fields["retcode"]) != 0
}

// retcode also reads the map or list of codes that a job of several functions has,
// and gives the first that is not 0.
func retcode(x any) (code int) {
	switch x := x.(type) {
	case int:
		return x
	case float64:
		return int(x)
	case []any:
		for _, item := range x {
			code = cmp.Or(code, retcode(item))
		}
	case map[string]any:
		for _, fun := range slices.Sorted(maps.Keys(x)) {
			code = cmp.Or(code, retcode(x[fun]))
		}
	}
	return code
}

// unwrap takes an orchestration's states, or its errors, out of {data: {master: …}}.
func unwrap(ret any) any {
	outer, _ := ret.(map[string]any)
	if data, _ := outer["data"].(map[string]any); len(data) == 1 && outer["outputter"] == "highstate" {
		for _, inner := range data {
			return inner
		}
	}
	return ret
}

// messagesOf reads a string, or a list of nothing else.
func messagesOf(x any) []string {
	if s, ok := x.(string); ok {
		return []string{s}
	}
	list, _ := x.([]any)
	var messages []string
	for _, item := range list {
		s, ok := item.(string)
		if !ok {
			return nil
		}
		messages = append(messages, s)
	}
	return messages
}

// unique drops the repeats that a state with `names` leaves.
func unique(ids []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(ids, func(id string) bool {
		repeat := seen[id]
		seen[id] = true
		return repeat
	})
}

func toList(ids []string) []any {
	list := make([]any, len(ids))
	for i, id := range ids {
		list[i] = id
	}
	return list
}
