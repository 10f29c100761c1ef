package salt

import (
	"bytes"
	"fmt"

	"github.com/natron/natron/internal/value"
)

// A return that is in no stored event is copied into the step's result, which is journalled.
const (
	maxInline = 1 << 20 // bytes that the minions of a step share
	minInline = 1 << 10 // bytes that each gets, however many they are
)

// fit decodes a return, shortened to about limit bytes. Of a state run it keeps the failures longest.
func fit(text []byte, limit int) any {
	if len(text) <= limit {
		return value.Part(text)
	}
	var ret any
	if value.HasMembers(text) {
		ret = withoutGoodStates(text)
	} else {
		ret = value.Part(text)
	}
	text, _ = value.Trim(ret, limit) // it came from JSON
	return value.Part(text)
}

// withoutGoodStates decodes a return, with a note in place of the states that did not fail.
func withoutGoodStates(ret []byte) map[string]any {
	kept := map[string]any{}
	dropped := 0
	for key, entry := range value.Members(ret) {
		isState := bytes.Contains(key, []byte("_|-"))
		failed := string(value.Member(entry, "result")) == "false"
		if isState && !failed {
			dropped++
			continue
		}
		kept[string(key)] = value.Part(entry)
	}
	if dropped > 0 {
		kept["trimmed"] = fmt.Sprintf("[%d states that did not fail trimmed]", dropped)
	}
	return kept
}
