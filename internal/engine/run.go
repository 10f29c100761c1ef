package engine

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/sinks"
)

// The types in this file are stored, in the journal and in history. A change to
// them must read what earlier releases wrote.

// A Status is the state of a run or of a step.
type Status string

// The statuses.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Waiting   Status = "waiting"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
	Cancelled Status = "cancelled"
)

// Final reports whether nothing more will happen, short of a retry.
func (s Status) Final() bool { return s != Queued && s != Running && s != Waiting }

func (s Status) isActive() bool { return s == Running || s == Waiting }

// A Ref points at an event that a run reacts to.
type Ref struct {
	Seq  uint64 `json:"seq"`
	Item int    `json:"item,omitempty"`
	ID   string `json:"id,omitempty"`
	By   string `json:"by,omitempty"` // who has sent it by hand
}

// A Run is one rule reacting to one event, or to one group of them.
type Run struct {
	ID     RunID  `json:"id"`
	Rule   string `json:"rule"`
	Hash   string `json:"hash"`
	Key    string `json:"key,omitempty"` // a ruleset.Key
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
	Events []Ref  `json:"events"`

	// Tag, Minion and Created are those of the last event.
	Tag     string       `json:"tag,omitempty"`
	Minion  string       `json:"minion,omitempty"`
	Cause   *event.Cause `json:"cause,omitempty"`
	Created time.Time    `json:"created,omitzero"`
	Started time.Time    `json:"started,omitzero"`
	Ended   time.Time    `json:"ended,omitzero"`

	Steps []Step `json:"steps,omitempty"` // those that have been reached
	// Next indexes the rule's steps or, once FailedStep is set, its on_failure.
	Next       int    `json:"next,omitempty"`
	FailedStep string `json:"failed_step,omitempty"`
	Failure    string `json:"failure,omitempty"`
	// Revision counts retries and dismissals. The highest is the run's true record.
	Revision int `json:"revision,omitempty"`
	// Closing says that couriers have yet to hear of the run's end.
	Closing bool `json:"closing,omitempty"`
	// Earlier has the failed steps that a retry is to go on with, where they got to.
	Earlier       []Step `json:"earlier,omitempty"`
	IgnoresWindow bool   `json:"ignores_window,omitempty"`
	// Carried counts the steps that a retry has kept, if it has reopened any of them.
	Carried int `json:"carried,omitempty"`
	// FirstQuestion is the id of the first that the run, or one below it, has asked in this revision.
	FirstQuestion string `json:"first_question,omitempty"`

	// History and Tries are the run's past, oldest first. The Attempts of a try is its number.
	History        []Deed `json:"history,omitempty"`
	HistoryLeftOut int    `json:"history_left_out,omitempty"`
	Tries          []Step `json:"tries,omitempty"`

	// Children counts the parts of all nests at and below a top run. Rounds counts the
	// times that parts were tried again, and is the Revision of each child that starts.
	Children int `json:"children,omitempty"`
	Rounds   int `json:"rounds,omitempty"`

	// A child has the Label and the Value of its Part, and the Since of its Nest.
	Label string          `json:"label,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
	Since Position        `json:"since,omitzero"`
	// Outer is stored only for a child's lost message, which outlasts the runs around it.
	Outer *Outer `json:"outer,omitempty"`

	Live *Live `json:"live,omitempty"` // never stored
}

// A Step is the record of one step of a run.
type Step struct {
	ID       string          `json:"id"`
	Kind     string          `json:"kind"`
	Status   Status          `json:"status"`
	Attempts int             `json:"attempts,omitempty"`
	Error    string          `json:"error,omitempty"`
	With     json.RawMessage `json:"with,omitempty"` // for display: masked and trimmed
	Result   json.RawMessage `json:"result,omitempty"`
	Links    []sinks.Link    `json:"links,omitempty"`
	// A large result is stored apart, with its links. Linked has the events of those.
	ResultRef *ValueRef `json:"result_ref,omitempty"`
	Linked    []uint64  `json:"linked,omitempty"`
	// Handed has the events that the sink has been given, any of which its state
	// may point at. It is emptied when the step ends.
	Handed   []uint64  `json:"handed,omitempty"`
	Jobs     []string  `json:"jobs,omitempty"`
	Delivery *Delivery `json:"delivery,omitempty"`
	// Unresolved says that the step was only rehearsed, so its result is unknown.
	Unresolved bool `json:"unresolved,omitempty"`
	// Args is set for a step that another step worked out, and Order may be.
	Args  json.RawMessage `json:"args,omitempty"`
	Order string          `json:"order,omitempty"`
	// Copies are hidden in all that people see of the step.
	Copies mask.Copies `json:"copies,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	Cursor  uint64    `json:"place,omitempty"` // the engine's, when the step started

	Attempt *Attempt  `json:"attempt,omitempty"` // nil between attempts
	Wake    time.Time `json:"wake,omitzero"`
	// Held is since when the step, or one below it, has been kept back by a hold.
	Held time.Time `json:"held,omitzero"`
	Nest *Nest     `json:"nest,omitempty"`

	Question *approval.Question `json:"question,omitempty"` // of an approve step that has parked
	// Answerers has the fingerprints of those who have answered Question, while that is open.
	Answerers []string `json:"answerers,omitempty"`
	// Covers is set for a step that asks, or has one below it that does. IsReopened says
	// that a retry has it ask again. See renew.go.
	Covers     string `json:"covers,omitempty"`
	IsReopened bool   `json:"reopened,omitempty"`
}

// An Attempt is the progress of one try at a step.
type Attempt struct {
	// These three go by the attempt's own clock, which lags the wall clock by Jumped.
	// It does not follow a jump, as the sink's state may hold times too.
	Began    time.Time     `json:"began"`
	Called   time.Time     `json:"called,omitzero"` // when the latest call was issued
	Deadline time.Time     `json:"deadline"`
	Jumped   time.Duration `json:"jumped,omitempty"`
	// Excused is how far Deadline has been put off, for outages, holds and waits for a turn.
	Excused time.Duration `json:"excused,omitempty"`
	// NextWave says that the next call begins a wave of a rollout.
	NextWave bool `json:"next_wave,omitempty"`
	// Calling says that a call may be under way, and Misses counts the calls in a
	// row that reached nobody.
	Calling bool `json:"calling,omitempty"`
	Misses  int  `json:"misses,omitempty"`

	State    json.RawMessage `json:"state,omitempty"`
	StateRef *ValueRef       `json:"state_ref,omitempty"` // in place of a large State
	// Tracked says that the step's Handed is complete. Format 1 had no such list.
	Tracked bool `json:"tracked,omitempty"`

	Await []sinks.Await `json:"await,omitempty"`
	// Key, if set, is that of the only events that a wait step can accept.
	Key string `json:"key,omitempty"`
	// The events up to Seen have been tested against Await, less those in Unseen,
	// which were too old for the index. Matches passed, and Counts has how many for each.
	Seen    uint64   `json:"seen,omitempty"`
	Unseen  Span     `json:"unseen,omitzero"`
	Matches []uint64 `json:"matches,omitempty"`
	Counts  []int    `json:"counts,omitempty"`
}

// excuse has a time in which the step could not act not count towards its timeout.
func (a *Attempt) excuse(lost time.Duration) {
	a.Deadline = a.Deadline.Add(lost)
	a.Excused += lost
}

// Timeout is the time that the attempt is given.
func (a *Attempt) Timeout() time.Duration { return a.Deadline.Sub(a.Began) - a.Excused }

// HasParked reports whether the next call resumes the step.
func (a *Attempt) HasParked() bool { return a.State != nil || a.StateRef != nil }

// A Delivery is the state of a courier's work for one step.
type Delivery struct {
	State DeliveryState `json:"state"`
	Error string        `json:"error,omitempty"`
}

// A DeliveryState says how far a courier has got.
type DeliveryState string

// The states of a delivery.
const (
	DeliveryPending DeliveryState = "pending"
	Delivered       DeliveryState = "delivered"
	DeliveryFailed  DeliveryState = "failed"
)

// IsGenerated reports whether another step worked this one out.
func (s Step) IsGenerated() bool { return s.Args != nil }

func (s Step) awaitsDelivery() bool { return s.Delivery != nil && s.Delivery.State == DeliveryPending }

func (s *Step) end(status Status, now time.Time) {
	s.Status = status
	s.Ended = now
	s.Attempt = nil
	s.Handed = nil
	s.Wake = time.Time{}
	s.Held = time.Time{}
}

// reset makes the step one that has yet to be tried.
func (s *Step) reset() {
	*s = Step{ID: s.ID, Kind: s.Kind, Args: s.Args, Order: s.Order, Status: Queued}
}

// LastEvent returns the event that the run's expressions see as theirs.
func (r *Run) LastEvent() *Ref { return &r.Events[len(r.Events)-1] }

func (r *Run) lastStep() *Step { return &r.Steps[len(r.Steps)-1] }

// IdempotencyKey names one action of a run. It does not depend on sequence numbers,
// so it is the same in a rehearsal and different after the bus has been wiped.
func (r *Run) IdempotencyKey(action string, attempt int) string {
	first := r.Events[0]
	// An embedding program could once store events that have no id.
	eventID := cmp.Or(first.ID, strconv.FormatUint(first.Seq, 10))
	return event.DeriveID(
		eventID,
		r.Rule+r.ID.Path,
		action,
		strconv.Itoa(first.Item),
		strconv.Itoa(attempt),
		strconv.Itoa(r.Revision),
		strconv.Itoa(int(r.ID.Part)),
	)
}

// Depth is 1, plus the runs in the chain that led to this one.
func (r *Run) Depth() int { return depthAfter(r.Cause) }

func depthAfter(cause *event.Cause) int {
	if cause == nil {
		return 1
	}
	return max(cause.Depth, 0) + 1
}

// AsCause returns the cause of the events that the run leads to.
func (r *Run) AsCause() *event.Cause {
	return &event.Cause{Run: r.ID.String(), Rule: r.Rule, Depth: r.Depth()}
}

// Clone returns a copy that later changes to r do not reach. Only the steps, their
// attempts, and the nests of steps under way are ever changed in place.
func (r *Run) Clone() *Run {
	c := *r
	c.Steps = slices.Clone(r.Steps)
	for i, s := range c.Steps {
		if s.Attempt != nil {
			a := *s.Attempt
			a.Counts = slices.Clone(a.Counts)
			c.Steps[i].Attempt = &a
		}
		if s.Nest != nil && !s.Status.Final() {
			c.Steps[i].Nest = s.Nest.clone()
		}
	}
	return &c
}

// current returns the first step that is not over, or nil.
func (r *Run) current() *Step {
	for i := range r.Steps {
		if !r.Steps[i].Status.Final() {
			return &r.Steps[i]
		}
	}
	return nil
}

// StepIndex returns where the step with this id stands in Steps, or -1.
func (r *Run) StepIndex(id string) int {
	return slices.IndexFunc(r.Steps, func(s Step) bool { return s.ID == id })
}

// An openRun is a Run, and what the engine can work out again after a restart.
type openRun struct {
	*Run
	version *version
	timer   timer
	token   uint64    // of the task in flight, or 0
	saved   *savedRun // nil if the journal needs the whole record

	parent   *openRun
	children map[RunID]*openRun // those that history does not have yet
	outer    *Outer             // of a child
	rollout  *rollout           // while its step's children run

	isHeld bool
	holds  int // how many runs are held, of this one and those below it

	watching bool // listed among the waiters
	busy     bool // counted in its queue's busy
	dirty    bool // listed in changes.runs
	filing   bool // on its way to history

	closeFailures int // how often couriers have failed to take the news of its end
}

func compareRuns(a, b *openRun) int { return a.ID.Compare(b.ID) }
