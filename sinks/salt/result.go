package salt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// A return that is in no stored event is copied into the step's result, which is
// journalled. The minions of a step share maxInline bytes, and each gets minInline.
const maxInline, minInline = 1 << 20, 1 << 10

// results is what a step has found out so far.
type results struct {
	Verdicts map[string]judged `json:"verdicts,omitempty"`
	// Lists holds each list of state ids once: a fleet's minions mostly report the same.
	Lists [][]string `json:"lists,omitempty"`
	// Stopped is why no more could be published.
	Stopped string `json:"stopped,omitempty"`
}

// A judged is a verdict as it is saved.
type judged struct {
	Status   verdict.Status `json:"status"`
	JID      string         `json:"jid,omitempty"`
	Retcode  int            `json:"retcode,omitempty"`
	Duration float64        `json:"duration,omitempty"`
	Changed  int            `json:"changed,omitempty"` // from 1 in Lists
	Failed   int            `json:"failed,omitempty"`  // from 1 in Lists
	Why      string         `json:"why,omitempty"`
	Seq      uint64         `json:"seq,omitempty"`    // the event that holds the return
	Return   string         `json:"return,omitempty"` // or else its JSON
}

func (r *results) settle(minion string, v verdict.Verdict, why string, seq uint64) {
	j := judged{v.Status, v.JID, v.Retcode, v.Duration, r.intern(v.Changed), r.intern(v.Failed), why, seq, ""}
	if seq == 0 && v.Return != nil {
		text, _ := value.Encode(v.Return) // it came from JSON
		j.Return = string(text)
	}
	r.Verdicts[minion] = j
}

func (r *results) intern(ids []string) int {
	if len(ids) == 0 {
		return 0
	}
	if i := slices.IndexFunc(r.Lists, func(list []string) bool { return slices.Equal(list, ids) }); i >= 0 {
		return i + 1
	}
	r.Lists = append(r.Lists, ids)
	return len(r.Lists)
}

func (r *results) verdict(j judged) verdict.Verdict {
	v := verdict.Verdict{Status: j.Status, JID: j.JID, Retcode: j.Retcode, Duration: j.Duration}
	if j.Changed > 0 {
		v.Changed = r.Lists[j.Changed-1]
	}
	if j.Failed > 0 {
		v.Failed = r.Lists[j.Failed-1]
	}
	if j.Return != "" {
		v.Return, _ = value.Decode([]byte(j.Return)) // settle wrote it
	}
	return v
}

func (r *rollout) counts(s verdict.Status) bool {
	return !s.Good() && (s != verdict.Running || waits(r.call.Args))
}

func (r *rollout) failures() (n int) {
	for _, j := range r.Verdicts {
		if r.counts(j.Status) {
			n++
		}
	}
	return n
}

func (r *rollout) refuse(err error) (sinks.Outcome, error) {
	return sinks.Outcome{Result: map[string]any{"jid": r.JID, "ok": false, "minions": map[string]any{}}}, err
}

func (r *rollout) finish() (sinks.Outcome, error) {
	for _, id := range r.Queue {
		r.settle(id, verdict.Verdict{Status: verdict.Skipped}, "", 0)
	}
	if len(r.Verdicts) == 0 {
		return r.refuse(errors.New(cmp.Or(r.Stopped, "no minion matches "+r.describeTarget())))
	}
	var outcome sinks.Outcome
	minions := map[string]any{}
	for _, id := range slices.Sorted(maps.Keys(r.Verdicts)) {
		j := r.Verdicts[id]
		if minions[id] = r.verdict(j).Value(); j.Seq != 0 {
			outcome.Links = append(outcome.Links, sinks.Link{Path: []string{"minions", id, "return"}, Seq: j.Seq, Field: "return"})
		}
	}
	ok := r.Stopped == "" && r.failures() <= r.call.Args.Int("max_failures")
	if outcome.Result = map[string]any{"jid": r.JID, "ok": ok, "minions": minions}; !ok {
		return outcome, errors.New(r.explain())
	}
	return outcome, nil
}

// explain names the minions behind a failed step, with the first reason for each status.
func (r *rollout) explain() string {
	var parts []string
	ids := slices.Sorted(maps.Keys(r.Verdicts))
	for _, status := range verdict.Statuses {
		having := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return r.Verdicts[id].Status != status })
		if len(having) == 0 || !r.counts(status) {
			continue
		}
		why := cmp.Or(r.Verdicts[having[0]].Why, verdict.Verdict{Status: status}.Why())
		if slices.ContainsFunc(having, func(id string) bool { return r.Verdicts[id].Why != r.Verdicts[having[0]].Why }) {
			why = having[0] + ": " + why
		}
		parts = append(parts, fmt.Sprintf("%s on %s (%s)", status, verdict.Names(having, 100), why))
	}
	if r.Stopped != "" {
		parts = append(parts, r.Stopped)
	}
	return cmp.Or(r.call.Args.String("fun"), "job "+r.JID) + ": " + strings.Join(parts, "; ")
}

// fit shortens a return to about limit bytes. Of a state run it keeps the failures longest.
func fit(ret any, limit int) any {
	if text, _ := value.Encode(ret); len(text) <= limit { // it came from JSON
		return ret
	}
	if states, ok := ret.(map[string]any); ok {
		kept := maps.Clone(states)
		maps.DeleteFunc(kept, func(key string, state any) bool {
			fields, _ := state.(map[string]any)
			return strings.Contains(key, "_|-") && fields["result"] != false
		})
		if n := len(states) - len(kept); n > 0 {
			kept["trimmed"] = fmt.Sprintf("[%d states that did not fail trimmed]", n)
		}
		ret = kept
	}
	text, _ := value.Trim(ret, limit)
	ret, _ = value.Decode(text)
	return ret
}
