package engine

import (
	"strings"
	"time"

	"github.com/natron/natron/bus"
)

// Bounds on the table of jobs. A Salt return also carries its cause itself.
const (
	maxJobs   = 50_000
	maxJobAge = 24 * time.Hour

	maxDescriptionAge = time.Minute
)

// A Job is outside work that a run began. It is stored.
type Job struct {
	Name  string     `json:"name"`
	Cause *bus.Cause `json:"cause"`
	Time  time.Time  `json:"time"`
}

// jobTable tells which run an event from outside comes of, for the loop guard.
type jobTable struct {
	byName map[string]Job
	byAge  fifo[Job]
}

func (e *Engine) addJob(job Job) {
	e.jobs.add(job)
	e.changes.jobs = append(e.changes.jobs, job)
}

func (t *jobTable) add(job Job) {
	if t.byName == nil {
		t.byName = map[string]Job{}
	}
	t.byName[job.Name] = job
	t.byAge.push(job)
	for t.byAge.length > maxJobs || job.Time.Sub(t.byAge.first().Time) > maxJobAge {
		if old := t.byAge.pop(); t.byName[old.Name] == old {
			delete(t.byName, old.Name)
		}
	}
}

func (t *jobTable) causeOf(event bus.Event) *bus.Cause {
	for _, name := range event.Jobs {
		if job, known := t.byName[name]; known && (!describes(name) || event.Time.Sub(job.Time) < maxDescriptionAge) {
			return job.Cause
		}
	}
	return t.byName[event.ID].Cause
}

// describes tells a description of work, which other work may fit too, from its id.
func describes(name string) bool { return strings.Contains(name, ":") }
