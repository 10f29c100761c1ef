package wire

import "github.com/natron/natron/internal/value"

const pingKey = "natron_ping"

// PingMetadata marks the job by which Natron asks whether silent minions are there.
func PingMetadata() map[string]any { return map[string]any{pingKey: true} }

// IsPingReturn reports whether the data of a return answers such a job.
func IsPingReturn(data []byte) bool {
	return value.Member(value.Member(data, "metadata"), pingKey) != nil
}
