package engine

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/internal/waves"
)

// The types in this file are stored.

// A Nest is the work of a call, each or parallel step, which child runs do. All
// three go in waves: a call or a parallel has just one.
type Nest struct {
	// Parts has the items or the branches, and after them the gates between waves.
	Parts []Part `json:"parts,omitempty"`
	// PartsLost says that the record had no room for them.
	PartsLost bool `json:"parts_lost,omitempty"`
	// OfMinions says that the items are minions' ids.
	OfMinions bool `json:"of_minions,omitempty"`
	// MastersAway names the masters that could not be asked for them.
	MastersAway []string `json:"masters_away,omitempty"`

	Sizes       waves.Sizes `json:"sizes"`
	MaxFailures int         `json:"max_failures,omitempty"`
	HasTimeout  bool        `json:"has_timeout,omitempty"`

	// Waves counts those that have begun, and EarlierWaves those of them from before
	// the latest retry. No wave up to Gated is owed a gate.
	Waves        int `json:"waves,omitempty"`
	EarlierWaves int `json:"earlier_waves,omitempty"`
	Gated        int `json:"gated,omitempty"`
	// Since is how far back a wait looks, if it is the first step of a child.
	Since Position `json:"since,omitzero"`
	// Stopped is why no more parts are started, and IsCut says that those under way were cancelled too.
	Stopped string `json:"stopped,omitempty"`
	IsCut   bool   `json:"cut,omitempty"`

	changed []int // the parts that the journal does not have as they are
}

// A Position is a point among the events: those past Seq, and not before Time, follow it.
type Position struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time,omitzero"`
}

// A Part is what a Nest knows of one of its child runs, begun or not.
type Part struct {
	// Name is the end of the run's id.
	Name string `json:"name"`
	// Title names a part that is not an item, or is a masked one, for people.
	Title string `json:"title,omitempty"`
	// Value is the item, the inputs or the wave that the run is given. It is nil for
	// a branch, and for an item that a rehearsal cannot know.
	Value  json.RawMessage `json:"value,omitempty"`
	Minion string          `json:"minion,omitempty"` // of a call that is about one
	IsGate bool            `json:"gate,omitempty"`

	// Status is Queued until the run starts, and Running until it ends.
	Status Status `json:"status"`
	// Wave is the one that the part goes in or, for a gate, follows. It is 0 until that has begun.
	Wave int `json:"wave,omitempty"`
	// Error is why it failed or was skipped. EarlierError is why it had failed, until it starts again.
	Error        string `json:"error,omitempty"`
	EarlierError string `json:"earlier_error,omitempty"`
	// HasBegun says that it has had a run, and IsDropped that an edit has taken its item away.
	HasBegun  bool `json:"begun,omitempty"`
	IsDropped bool `json:"dropped,omitempty"`
	// Results are the finished steps that the nest's own result is made of.
	Results []Step `json:"results,omitempty"`
	// Kept is what a failed run needs in order to go on where it was, itself included.
	// A run that may have to ask for approval again keeps it too.
	Kept Refs `json:"kept,omitzero"`
}

// maxLabel is how many bytes of an item stand for it in a message.
const maxLabel = 100

// Label names the part for people.
func (p *Part) Label() string {
	if p.Title != "" {
		return p.Title
	}
	if text, isText := p.text(); isText {
		return value.Shorten(mask.Text(text), maxLabel)
	}
	return value.Shorten(string(mask.JSON(p.Value)), maxLabel)
}

// text returns an item that is text.
func (p *Part) text() (text string, isText bool) {
	if len(p.Value) == 0 || p.Value[0] != '"' {
		return "", false
	}
	decoded, _ := value.Decode(p.Value) // it was encoded here
	text, isText = decoded.(string)
	return text, isText
}

// HasFailed reports whether the part's run began, and did not succeed.
func (p *Part) HasFailed() bool { return p.Status == Failed || p.Status == Cancelled }

// HasRun reports whether the part has a run on record.
func (p *Part) HasRun() bool { return p.Status != Queued && p.HasBegun }

// Reason is why the part failed or was skipped or, until it starts again, why it had failed.
func (p *Part) Reason() string {
	switch {
	case p.EarlierError == "":
		return p.Error
	case p.Error == "":
		return "it had failed: " + p.EarlierError
	default:
		return p.Error + "; it had failed: " + p.EarlierError
	}
}

// Items returns the parts that are not gates.
func (n *Nest) Items() []Part {
	items := n.Parts
	for len(items) > 0 && items[len(items)-1].IsGate {
		items = items[:len(items)-1]
	}
	return items
}

// WhyNotStarted is the reason of the parts that were skipped because the nest stopped.
func (n *Nest) WhyNotStarted() string { return "not started: " + n.Stopped }

// Gates returns the parts that follow waves, in order.
func (n *Nest) Gates() []Part { return n.Parts[len(n.Items()):] }

// Lost returns the nest, which may be nil, as it is left when its progress is lost.
// A retry then leaves out only the parts that are known to have succeeded.
func (n *Nest) Lost(reason string) *Nest {
	if n == nil {
		return nil
	}
	lost := n.clone()
	lost.Stopped = reason
	lost.IsCut = true
	for i := range lost.Parts {
		if part := &lost.Parts[i]; !part.Status.Final() {
			part.Status = Failed
			part.Error = "its outcome was lost"
			part.Kept = Refs{}
		}
	}
	return lost
}

// indexOf returns where the part with this name stands, or -1.
func (n *Nest) indexOf(name string) int {
	number, _ := strconv.Atoi(name)
	if 0 < number && number <= len(n.Parts) && n.Parts[number-1].Name == name {
		return number - 1
	}
	return slices.IndexFunc(n.Parts, func(p Part) bool { return p.Name == name })
}

func (n *Nest) clone() *Nest {
	c := *n
	c.Parts = slices.Clone(n.Parts)
	c.changed = nil
	return &c
}

// header returns the nest without its parts.
func (n *Nest) header() *Nest {
	h := *n
	h.Parts = nil
	h.changed = nil
	return &h
}

// An Outer is what a child run sees of the runs around it. It never changes.
type Outer struct {
	Events []Ref `json:"events,omitempty"`
	// Steps are those that have ended, outermost first, and Values the items and inputs by name.
	Steps  []Step                     `json:"steps,omitempty"`
	Values map[string]json.RawMessage `json:"values,omitempty"`
	// FailedStep and Failure are set inside on_failure.
	FailedStep string `json:"failed_step,omitempty"`
	Failure    string `json:"failure,omitempty"`
	// Copies are the masked values that may stand in Values.
	Copies mask.Copies `json:"copies,omitempty"`
}

// result returns no more of a finished step than its result.
func (s Step) result() Step {
	return Step{
		ID:         s.ID,
		Kind:       s.Kind,
		Status:     s.Status,
		Result:     s.Result,
		Links:      s.Links,
		ResultRef:  s.ResultRef,
		Linked:     s.Linked,
		Unresolved: s.Unresolved,
		Copies:     s.Copies,
	}
}

func resultsOf(steps []Step) []Step {
	results := make([]Step, len(steps))
	for i, s := range steps {
		results[i] = s.result()
	}
	return results
}
