package reactor

import "time"

// A burst is at least minBurst events, that have come less than burstGap apart on average.
const (
	minBurst   = 16
	burstGap   = time.Millisecond
	burstPause = 10 * time.Millisecond
)

// A pacer spaces the loop's commits during a burst of events. Each costs a sync
// however little it holds, and after a pause more of the burst shares the next.
type pacer struct {
	events      int // since lastCommit
	lastCommit  time.Time
	pausedUntil time.Time
}

func (p *pacer) noteEvent() { p.events++ }

func (p *pacer) noteCommit(now time.Time) {
	isBurst := p.events >= minBurst && now.Sub(p.lastCommit) < time.Duration(p.events)*burstGap
	if isBurst {
		p.pausedUntil = now.Add(burstPause)
	}
	p.events = 0
	p.lastCommit = now
}

// pauseLeft returns how long the next commit should wait.
func (p *pacer) pauseLeft(now time.Time) time.Duration { return max(p.pausedUntil.Sub(now), 0) }
