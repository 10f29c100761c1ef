package salt

import (
	"fmt"
	"strings"

	"github.com/natron/natron/internal/value"
)

// A return that is in no stored event is copied into the step's result, which is journalled.
const (
	maxInline = 1 << 20 // bytes that the minions of a step share
	minInline = 1 << 10 // bytes that each gets, however many they are
)

// fit shortens a return to about limit bytes. Of a state run it keeps the failures longest.
func fit(ret any, limit int) any {
	text, _ := value.Encode(ret) // it came from JSON, so here and below it encodes and decodes
	if len(text) <= limit {
		return ret
	}
	if states, ok := ret.(map[string]any); ok {
		ret = withoutGoodStates(states)
	}
	text, _ = value.Trim(ret, limit)
	trimmed, _ := value.Decode(text)
	return trimmed
}

// withoutGoodStates puts a note in place of the states that did not fail.
func withoutGoodStates(ret map[string]any) map[string]any {
	kept := map[string]any{}
	for key, entry := range ret {
		fields, _ := entry.(map[string]any)
		isState := strings.Contains(key, "_|-")
		failed := fields["result"] == false
		if !isState || failed {
			kept[key] = entry
		}
	}
	if dropped := len(ret) - len(kept); dropped > 0 {
		kept["trimmed"] = fmt.Sprintf("[%d states that did not fail trimmed]", dropped)
	}
	return kept
}
