package engine

import (
	"time"

	"github.com/natron/natron/bus"
)

// Bounds on the table of jobs. A Salt return also carries its cause itself.
const (
	maxJobs   = 50_000
	maxJobAge = 24 * time.Hour
)

// A Job is outside work that a run began. It is stored.
type Job struct {
	Name  string     `json:"name"`
	Cause *bus.Cause `json:"cause"`
	Time  time.Time  `json:"time"`
}

// jobTable tells which run an event from outside comes of, for the loop guard.
type jobTable struct {
	causes map[string]*bus.Cause
	byAge  fifo[Job]
}

func (e *Engine) addJob(job Job) {
	e.jobs.add(job)
	e.changes.jobs = append(e.changes.jobs, job)
}

func (t *jobTable) add(job Job) {
	if t.causes == nil {
		t.causes = map[string]*bus.Cause{}
	}
	t.causes[job.Name] = job.Cause
	t.byAge.push(job)
	for t.byAge.length > maxJobs || job.Time.Sub(t.byAge.first().Time) > maxJobAge {
		if old := t.byAge.pop(); t.causes[old.Name] == old.Cause {
			delete(t.causes, old.Name)
		}
	}
}

func (t *jobTable) causeOf(event bus.Event) *bus.Cause {
	for _, name := range event.Jobs {
		if cause := t.causes[name]; cause != nil {
			return cause
		}
	}
	return t.causes[event.ID]
}
