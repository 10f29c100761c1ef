package waves

import "github.com/natron/natron/sinks"

// A Follower is a Courier that shows how far rollouts have got. It is told of every
// run that has child runs or is one, if the rule has a step of its kind anywhere.
// Each of those runs also gets an End.
type Follower interface {
	sinks.Courier

	// Follow says how a run stands. It is called whenever that may have changed, before
	// any call that comes of the change, and for each open run after Open. It must not
	// block. What it is told before an End must be durable when that returns.
	Follow(Progress)
}

// Progress is how one run stands.
type Progress struct {
	Run, Top string
	// Item is the nearest run, from this one up, that is an item of an each or goes
	// between two of its waves. Without one it is Top.
	Item string
	// Label names the run for people. Name does so too, but never with JSON.
	Label, Name string

	Status string // running, or as in an End
	Reason string // why it waits, or has ended
	// Counts are those of the run's own each steps together.
	Counts Counts
}

// Counts are items by their status. They are stored.
type Counts struct {
	Queued    int `json:"queued,omitempty"`
	Running   int `json:"running,omitempty"`
	Succeeded int `json:"succeeded,omitempty"`
	Failed    int `json:"failed,omitempty"`
	Cancelled int `json:"cancelled,omitempty"`
	Skipped   int `json:"skipped,omitempty"`
}

// Total counts all the items.
func (c Counts) Total() int {
	return c.Queued + c.Running + c.Succeeded + c.Failed + c.Cancelled + c.Skipped
}

// Add counts more items.
func (c *Counts) Add(more Counts) {
	c.Queued += more.Queued
	c.Running += more.Running
	c.Succeeded += more.Succeeded
	c.Failed += more.Failed
	c.Cancelled += more.Cancelled
	c.Skipped += more.Skipped
}
