package verdict

import "github.com/natron/natron/internal/glob"

// IsReturnTag reports whether tag is that of a minion's or a runner's return,
// whose data FromReturn can judge.
func IsReturnTag(tag string) bool {
	return glob.Match("salt/job/*/ret/*", tag) || glob.Match("salt/run/*/ret", tag)
}
