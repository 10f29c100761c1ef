package engine

import (
	"strings"
	"time"

	"github.com/natron/natron/internal/event"
)

// Bounds on the table of jobs. A Salt return also carries its cause itself.
const (
	maxJobs   = 50_000
	maxJobAge = 24 * time.Hour

	maxDescriptionAge = time.Minute
)

// A JobName is the id of outside work, or a description of work whose id is not
// known yet. Other work may fit a description too, so it holds only briefly.
type JobName struct {
	Text          string
	IsDescription bool
}

// ParseJobName reads one of sinks.Outcome.Jobs, where a colon marks a description.
func ParseJobName(text string) JobName {
	return JobName{Text: text, IsDescription: strings.Contains(text, ":")}
}

// MarshalText implements encoding.TextMarshaler.
func (n JobName) MarshalText() ([]byte, error) { return []byte(n.Text), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *JobName) UnmarshalText(text []byte) error {
	*n = ParseJobName(string(text))
	return nil
}

// A Job is outside work that a run began. It is stored.
type Job struct {
	Name  JobName      `json:"name"`
	Cause *event.Cause `json:"cause"`
	Time  time.Time    `json:"time"`
}

// jobTable tells which run an event from outside comes of, for the loop guard.
type jobTable struct {
	byName map[string]Job
	byAge  fifo[Job]
}

func (t *jobTable) add(job Job) {
	if t.byName == nil {
		t.byName = map[string]Job{}
	}
	t.byName[job.Name.Text] = job
	t.byAge.push(job)
	for t.byAge.length > maxJobs || job.Time.Sub(t.byAge.first().Time) > maxJobAge {
		oldest := t.byAge.pop()
		if t.byName[oldest.Name.Text] == oldest {
			delete(t.byName, oldest.Name.Text)
		}
	}
}

func (t *jobTable) shift(d time.Duration) {
	was := t.byAge
	*t = jobTable{}
	for job := range was.all() {
		shift(&job.Time, d)
		t.add(job)
	}
}

// causeOf returns the cause of an event that was stored at a time.
func (t *jobTable) causeOf(ev event.Event, at time.Time) *event.Cause {
	for _, name := range ev.Jobs {
		job, isKnown := t.byName[name]
		hasLapsed := job.Name.IsDescription && at.Sub(job.Time) >= maxDescriptionAge
		if isKnown && !hasLapsed {
			return job.Cause
		}
	}
	return t.byName[ev.ID].Cause
}
