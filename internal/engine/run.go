package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/sinks"
)

// The types in this file are stored, in the journal and in history. A change to
// them must read what earlier releases wrote.

// A RunID is written 1042-1: the first run made by the event at place 1042.
// A message that a run could not deliver is a run of its own, such as 1042-1.3.
type RunID struct {
	Seq     uint64
	N, Part uint32
}

// ParseRunID reads what String writes.
func ParseRunID(s string) (RunID, error) {
	var id RunID
	return id, id.UnmarshalText([]byte(s))
}

func (id RunID) String() string {
	s := strconv.FormatUint(id.Seq, 10) + "-" + strconv.Itoa(int(id.N))
	if id.Part > 0 {
		s += "." + strconv.Itoa(int(id.Part))
	}
	return s
}

// MarshalText implements encoding.TextMarshaler.
func (id RunID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *RunID) UnmarshalText(text []byte) error {
	seqText, rest, _ := strings.Cut(string(text), "-")
	nText, partText, _ := strings.Cut(rest, ".")
	seq, err1 := strconv.ParseUint(seqText, 10, 64)
	n, err2 := strconv.ParseUint(nText, 10, 31)
	part, err3 := strconv.ParseUint(cmp.Or(partText, "0"), 10, 31)
	if err1 != nil || err2 != nil || err3 != nil {
		return fmt.Errorf("%q is not a run id, which looks like 1042-1", text)
	}
	*id = RunID{seq, uint32(n), uint32(part)}
	return nil
}

// Compare orders ids by age.
func (id RunID) Compare(other RunID) int {
	return cmp.Or(cmp.Compare(id.Seq, other.Seq), cmp.Compare(id.N, other.N), cmp.Compare(id.Part, other.Part))
}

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

// A Ref points at an event that a run reacts to.
type Ref struct {
	Seq  uint64 `json:"seq"`
	Item int    `json:"item,omitempty"`
	ID   string `json:"id,omitempty"`
}

// A Run is one rule reacting to one event, or to one group of them.
type Run struct {
	ID     RunID  `json:"id"`
	Rule   string `json:"rule"`
	Hash   string `json:"hash"`
	Key    string `json:"key,omitempty"`
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
	Events []Ref  `json:"events"`

	// Tag, Minion and Created are those of the last event.
	Tag     string     `json:"tag,omitempty"`
	Minion  string     `json:"minion,omitempty"`
	Cause   *bus.Cause `json:"cause,omitempty"`
	Created time.Time  `json:"created,omitzero"`
	Started time.Time  `json:"started,omitzero"`
	Ended   time.Time  `json:"ended,omitzero"`

	Steps []Step `json:"steps,omitempty"` // those that have been reached
	// Next indexes the rule's steps or, once FailedStep is set, its on_failure.
	Next       int    `json:"next,omitempty"`
	FailedStep string `json:"failed_step,omitempty"`
	Failure    string `json:"failure,omitempty"`
	// Revision counts retries and dismissals. The highest is the run's true record.
	Revision int `json:"revision,omitempty"`
	// Closing says that couriers have yet to hear of the run's end.
	Closing bool `json:"closing,omitempty"`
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
	Jobs     []string        `json:"jobs,omitempty"`
	Delivery *Delivery       `json:"delivery,omitempty"`
	// Unresolved says that the step was only rehearsed, so its result is unknown.
	Unresolved bool `json:"unresolved,omitempty"`
	// Args is set for a step that another step worked out.
	Args json.RawMessage `json:"args,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	Place   uint64    `json:"place,omitempty"` // the cursor when it started

	Attempt *Attempt  `json:"attempt,omitempty"` // nil between attempts
	Wake    time.Time `json:"wake,omitzero"`
}

// An Attempt is the progress of one try at a step.
type Attempt struct {
	Began    time.Time `json:"began"`
	Deadline time.Time `json:"deadline"`
	// Calling says that a call may be under way, and Misses counts the calls in a
	// row that reached nobody.
	Calling bool `json:"calling,omitempty"`
	Misses  int  `json:"misses,omitempty"`

	State json.RawMessage `json:"state,omitempty"`
	Await []sinks.Await   `json:"await,omitempty"`
	// The events up to Seen have been tested against Await, less those in Unseen,
	// which were too old for the index. Matches passed, and Counts has how many for each.
	Seen    uint64    `json:"seen,omitempty"`
	Unseen  [2]uint64 `json:"unseen,omitzero"`
	Matches []uint64  `json:"matches,omitempty"`
	Counts  []int     `json:"counts,omitempty"`
}

// A Delivery is the state of a courier's work for one step.
type Delivery struct {
	State string `json:"state"` // pending, delivered or failed
	Error string `json:"error,omitempty"`
}

const deliveryPending = "pending"

// Depth is 1, plus the runs in the chain that led to this one.
func (r *Run) Depth() int { return depthAfter(r.Cause) }

func depthAfter(cause *bus.Cause) int {
	if cause == nil {
		return 1
	}
	return max(cause.Depth, 0) + 1
}

func (r *Run) asCause() *bus.Cause {
	return &bus.Cause{Run: r.ID.String(), Rule: r.Rule, Depth: r.Depth()}
}

// Clone returns a copy that later changes to r do not reach. Only the steps and
// their attempts are ever changed in place.
func (r *Run) Clone() *Run {
	c := *r
	c.Steps = slices.Clone(r.Steps)
	for i, s := range c.Steps {
		if s.Attempt != nil {
			a := *s.Attempt
			a.Counts = slices.Clone(a.Counts)
			c.Steps[i].Attempt = &a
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

func (r *Run) stepIndex(id string) int {
	return slices.IndexFunc(r.Steps, func(s Step) bool { return s.ID == id })
}

// Needs returns the places of the events that the run refers to.
func (r *Run) Needs() []uint64 {
	var seqs []uint64
	for _, ref := range r.Events {
		seqs = append(seqs, ref.Seq)
	}
	for _, s := range r.Steps {
		for _, link := range s.Links {
			seqs = append(seqs, link.Seq)
		}
		if s.Attempt != nil {
			seqs = append(seqs, s.Attempt.Matches...)
		}
	}
	return seqs
}

// An open run is a Run, and what the engine can work out again after a restart.
type open struct {
	*Run
	version  *version
	timer    timer
	token    uint64 // of the task in flight, or 0
	watching bool   // listed among the waiters
	busy     bool   // counted in its track's busy
	dirty    bool
	filing   bool
}
