package verdict

import "github.com/natron/natron/internal/glob"

// IsReturnTag reports whether tag is that of a minion's or a runner's return,
// whose data FromReturn can judge.
func IsReturnTag(tag string) bool {
	return glob.Match("salt/job/*/ret/*", tag) || glob.Match("salt/run/*/ret", tag)
}

// SentByMinion reports whether cmd, that field of an event's data, is the mark
// that the master puts on each event that a minion sends. Such an event may have
// any tag, and so is no return, whatever it looks like.
func SentByMinion(cmd any) bool { return cmd == "_minion_event" }
