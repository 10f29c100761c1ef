package wire

import "strings"

// A JobKind says what a jid stands for.
type JobKind string

// The kinds, as they stand in tags.
const (
	MinionJob JobKind = "job"
	RunnerJob JobKind = "run"
	WheelJob  JobKind = "wheel"
)

// A JobTag is a tag of the form salt/<kind>/<jid>/<rest>.
type JobTag struct {
	Kind JobKind
	// JID may be any text, such as "nocache". See IsJID.
	JID  string
	Rest string
}

// ParseJobTag returns the zero JobTag for a tag of any other form.
func ParseJobTag(tag string) JobTag {
	path, isSalts := strings.CutPrefix(tag, "salt/")
	if !isSalts {
		return JobTag{}
	}
	kind, path, _ := strings.Cut(path, "/")
	jid, rest, hasRest := strings.Cut(path, "/")
	parsed := JobTag{Kind: JobKind(kind), JID: jid, Rest: rest}
	isOfJob := parsed.Kind == MinionJob || parsed.IsOnMaster()
	if !isOfJob || !hasRest {
		return JobTag{}
	}
	return parsed
}

// IsOnMaster reports whether t is that of a runner or a wheel call.
func (t JobTag) IsOnMaster() bool { return t.Kind == RunnerJob || t.Kind == WheelJob }

// IsNewJob reports whether t announces a job for minions.
func (t JobTag) IsNewJob() bool { return t.Kind == MinionJob && t.Rest == "new" }

// Returner returns the minion that the tag of a return names. Any minion can send such a tag.
func (t JobTag) Returner() (minion string, isReturn bool) {
	minion, isReturn = strings.CutPrefix(t.Rest, "ret/")
	if !isReturn || t.Kind != MinionJob {
		return "", false
	}
	return minion, true
}

// IsJID allows for the process id that `unique_jid` appends to the 20 digits of a time.
func IsJID(s string) bool {
	const shortest, longest = 20, 32
	if len(s) < shortest || len(s) > longest {
		return false
	}
	return strings.Trim(s, "0123456789_") == ""
}
