package approval

import "github.com/natron/natron/sinks"

// A Follower is a Courier that shows the questions of approve steps which have the
// key slack. Each run that has asked one also gets an End. A question is owed
// a Receipt only if it cannot be shown at all, which then makes a failed run as a lost message does.
type Follower interface {
	sinks.Courier

	// FollowQuestion says how a question stands. It is called whenever that may have
	// changed, so mostly with no news. After Open it is called for each question of each
	// open run, those that have ended too. It must not block. What it is told before
	// an End must be durable when that returns.
	FollowQuestion(News)
}

// News is how a question stands, and which run asks it.
type News struct {
	Run sinks.Run
	Question
}
