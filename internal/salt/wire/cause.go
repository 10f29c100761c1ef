package wire

import (
	"encoding/json"
	"net/url"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/value"
)

// Metadata returns the job metadata by which each return names its cause.
func Metadata(cause event.Cause) map[string]any {
	return map[string]any{"natron": fieldsOf(cause)}
}

// MergedMetadata is Metadata for a job whose jid several runs may have. If it goes out
// for more than one, cause has no run: a list of them would come back on every return.
func MergedMetadata(cause event.Cause) map[string]any {
	fields := fieldsOf(cause)
	fields["merged"] = true
	return map[string]any{"natron": fields}
}

func fieldsOf(cause event.Cause) map[string]any {
	return map[string]any{"run": cause.Run, "rule": cause.Rule, "depth": cause.Depth}
}

// IsMerged reports whether metadata is from MergedMetadata.
func IsMerged(metadata json.RawMessage) bool {
	return string(value.Member(value.Member(metadata, "natron"), "merged")) == "true"
}

// ShareName names one minion's part of a merged job, for the table of jobs. Without a
// minion, it names what belongs to the whole job, such as its announcement.
func ShareName(jid, minion string) string {
	return jid + "/" + url.QueryEscape(minion) // a colon would make it a description
}

// CauseIn undoes Metadata. It returns nil for anyone else's metadata.
func CauseIn(metadata json.RawMessage) *event.Cause {
	var fields struct{ Natron *event.Cause }
	if json.Unmarshal(metadata, &fields) != nil || fields.Natron == nil {
		return nil
	}
	if fields.Natron.Run == "" || fields.Natron.Depth < 1 {
		return nil
	}
	return fields.Natron
}

// GapTag is the tag of the event that says some of Salt's events were missed.
const GapTag = "natron/salt/gap"
