package salt

import (
	"fmt"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// A masterResult is the result of a runner, wheel or caller step.
type masterResult struct {
	jid      string
	ok       bool
	returned any
	trimmed  bool
}

func (r masterResult) fields() map[string]any {
	return map[string]any{"jid": r.jid, "ok": r.ok, "return": r.returned, "trimmed": r.trimmed}
}

// failWithoutReturn fails a step with the error as its return, which is where Salt puts its own.
func failWithoutReturn(jid string, err error) (sinks.Outcome, error) {
	result := masterResult{jid: jid, ok: false, returned: err.Error()}
	return sinks.Outcome{Result: result.fields()}, err
}

// judgeStoredReturn ends a step with the return in event seq, to which its result links.
func judgeStoredReturn(fun string, data map[string]any, seq uint64) (sinks.Outcome, error) {
	result, err := judgeMasterReturn(fun, data)
	link := sinks.Link{Path: []string{"return"}, Seq: seq, Field: "return"}
	return sinks.Outcome{Result: result.fields(), Links: []sinks.Link{link}}, err
}

// judgeInlineReturn ends a step with a return that is in no stored event, so its result holds a copy.
func judgeInlineReturn(fun string, data map[string]any) (sinks.Outcome, error) {
	result, err := judgeMasterReturn(fun, data)
	returned, _ := value.Encode(data["return"]) // it came from JSON
	result.returned = fit(returned, maxInline)
	result.trimmed = result.trimmed || len(returned) > maxInline
	return sinks.Outcome{Result: result.fields()}, err
}

// judgeMasterReturn judges the data of a runner's or wheel's return event.
func judgeMasterReturn(fun string, data map[string]any) (masterResult, error) {
	v := verdict.FromReturn(data)
	result := masterResult{jid: v.JID, ok: v.Status.Good(), trimmed: v.Trimmed}
	if !result.ok {
		return result, fmt.Errorf("%s failed: %s", fun, v.Why())
	}
	return result, nil
}
