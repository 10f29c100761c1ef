package slack

import (
	"testing"
	"time"

	"github.com/natron/natron/sinks"
)

// A process that wakes from a pause has a queue which is all on disk, and no
// word yet that another has taken over.
func TestDeposedCourierSendsNothing(t *testing.T) {
	bubble(t, withToken, func(r *rig) {
		r.do("1-1", "a", sinks.Args{"text": "first"})
		r.do("2-1", "a", sinks.Args{"text": "second"})
		r.pass(postGap / 2)
		r.mu.Lock()
		r.term++
		r.mu.Unlock()
		r.pass(time.Minute)
		if got := r.slack.Messages(); len(got) != 1 {
			t.Errorf("want only the message from before the takeover, got %+v", got)
		}
	})
}
