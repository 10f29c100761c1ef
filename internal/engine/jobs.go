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
	// Parent is the cause of the run itself, if it has one.
	Parent *event.Cause `json:"parent,omitempty"`
	// EndsLoop marks the announcement that the run was skipped as part of a loop.
	EndsLoop bool `json:"ends_loop,omitempty"`
}

func (e *Engine) jobOf(run *openRun, name JobName) Job {
	return Job{Name: name, Cause: run.AsCause(), Time: e.cfg.Now(), Parent: run.Cause}
}

func (e *Engine) addJob(job Job) {
	e.jobs.add(job)
	e.changes.jobs = append(e.changes.jobs, job)
}

// sendFrom sends an event that a run has made. The event names its cause itself,
// so it is on record as a job only to keep the run in its chain.
func (e *Engine) sendFrom(run *openRun, ev event.Event) {
	e.send(ev)
	if run.Cause != nil {
		e.addJob(e.jobOf(run, JobName{Text: ev.ID}))
	}
}

// jobTable tells which run an event from outside comes of, for the loop guard.
type jobTable struct {
	byName map[string]Job
	byAge  fifo[Job]
	links  links
}

func (t *jobTable) add(job Job) {
	if t.byName == nil {
		t.byName = map[string]Job{}
		t.links = links{}
	}
	t.links.add(job)
	t.byName[job.Name.Text] = job
	t.byAge.push(job)
	for t.byAge.length > maxJobs || job.Time.Sub(t.byAge.first().Time) > maxJobAge {
		oldest := t.byAge.pop()
		t.links.remove(oldest)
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
