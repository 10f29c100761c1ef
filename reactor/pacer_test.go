package reactor

import (
	"testing"
	"time"
)

func TestOnlyABurstPutsOffTheNextCommit(t *testing.T) {
	for name, c := range map[string]struct {
		events int
		within time.Duration
		want   time.Duration
	}{
		"a burst":                 {events: 64, within: 10 * time.Millisecond, want: burstPause},
		"a few at once":           {events: minBurst - 1, within: time.Microsecond},
		"a fleet's usual hum":     {events: 200, within: time.Second},
		"only reports from steps": {within: time.Microsecond},
	} {
		var p pacer
		now := time.Now()
		p.noteCommit(now)
		for range c.events {
			p.noteEvent()
		}
		now = now.Add(c.within)
		p.noteCommit(now)
		if got := p.pauseLeft(now); got != c.want {
			t.Errorf("%s: the pause is %v, want %v", name, got, c.want)
		}

		now = now.Add(c.want)
		p.noteCommit(now)
		if got := p.pauseLeft(now); got != 0 {
			t.Errorf("%s: the pause goes on for %v after a commit with no events", name, got)
		}
	}
}
