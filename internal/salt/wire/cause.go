package wire

import (
	"encoding/json"

	"github.com/natron/natron/internal/event"
)

// Metadata returns the job metadata by which each return names its cause.
func Metadata(run, rule string, depth int) map[string]any {
	return map[string]any{"natron": map[string]any{"run": run, "rule": rule, "depth": depth}}
}

// CauseIn undoes Metadata. It returns nil for anyone else's metadata.
func CauseIn(metadata json.RawMessage) *event.Cause {
	var fields struct{ Natron *event.Cause }
	if json.Unmarshal(metadata, &fields) != nil || fields.Natron == nil || fields.Natron.Run == "" || fields.Natron.Depth < 1 {
		return nil
	}
	return fields.Natron
}

// GapTag is the tag of the event that says some of Salt's events were missed.
const GapTag = "natron/salt/gap"
