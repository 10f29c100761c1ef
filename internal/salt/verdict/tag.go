package verdict

import "github.com/natron/natron/internal/glob"

// IsReturnTag reports whether tag is that of a minion's or a runner's return,
// whose data FromReturn can judge.
func IsReturnTag(tag string) bool {
	return glob.Match("salt/job/*/ret/*", tag) || glob.Match("salt/run/*/ret", tag)
}

// SentByMinion reports whether cmd, that field of an event's data, is the mark
// of an event that a minion has sent. Such an event may have any tag, and so is no
// return, whatever it looks like. The entries of a minion's batch have no mark, and
// nothing tells them from the master's own events: see docs/security.md.
func SentByMinion(cmd any) bool { return cmd == "_minion_event" }
