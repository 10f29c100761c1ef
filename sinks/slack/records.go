package slack

import (
	"fmt"
	"time"

	"github.com/natron/natron/sinks"
)

// format begins every key in the ledger.
const format = "v1"

// keepFailed is how long a failed run's messages can still be updated by a retry.
const keepFailed = 7 * 24 * time.Hour

// keepRollout is that for a run with child runs, which may have to wait for a monthly window.
const keepRollout = 35 * 24 * time.Hour

// noPost is the id of no post. Ids start at 1.
const noPost = 0

// A run is what one run's steps have posted.
type run struct {
	ID     string           `json:"id"`
	Steps  map[string]step  `json:"steps"`
	Posts  map[uint64]*post `json:"posts"`
	Groups []uint64         `json:"groups,omitempty"`
	// Questions are those of its approve steps, by id.
	Questions map[string]asked `json:"questions,omitempty"`
	Ended     time.Time        `json:"ended,omitzero"`
	// Failed says that the run or one of its deliveries failed, so it may be retried.
	Failed bool `json:"failed,omitempty"`
	// Top is set for a child run, and HasParts for the run at the top of some.
	Top      string `json:"top,omitempty"`
	HasParts bool   `json:"has_parts,omitempty"`

	queued int // how many waiting messages need it
}

func newRun(id string) *run {
	return &run{ID: id, Steps: map[string]step{}, Posts: map[uint64]*post{}}
}

func (r *run) key() string { return format + "/run/" + r.ID }

func (r *run) hasEnded() bool { return !r.Ended.IsZero() }

// hasAccepted reports whether call is a repeat of one whose message is already on record.
func (r *run) hasAccepted(call sinks.Call) bool {
	last, called := r.Steps[call.Step]
	return called && last.Key == call.Key
}

func (r *run) reopen() {
	r.Ended = time.Time{}
	r.Failed = false
}

// mayGoOn reports whether r is under way, or may yet be retried.
func (r *run) mayGoOn(now time.Time) bool {
	keep := keepFailed
	if r.HasParts {
		keep = keepRollout
	}
	return !r.hasEnded() || r.Failed && now.Sub(r.Ended) < keep
}

// hasPosted reports whether a retry would have any message to go on with.
func (r *run) hasPosted() bool {
	return len(r.Posts) > 0 || len(r.Groups) > 0 || r.HasParts || r.Top != ""
}

// A step remembers its last call, and where a later thread or update leads.
type step struct {
	Key string `json:"key,omitempty"`
	destination
}

// A destination is where a step's message is shown.
type destination struct {
	Post    uint64 `json:"post,omitempty"` // a group, or a post of the run or of one around it
	Group   string `json:"group,omitempty"`
	Channel string `json:"channel,omitempty"`
}

func (d destination) hasPost() bool { return d.Post != noPost }
func (d destination) isGroup() bool { return d.Group != "" }

// A post is one message in Slack. It has no address until Slack has taken it.
type post struct {
	address
	Channel string `json:"channel,omitempty"`
	Parent  uint64 `json:"parent,omitempty"` // the post at the top of its thread
}

func (p *post) isInSlack() bool { return p.isSet() }

// A message asks that a post show some content: by posting it or, once it has
// an address, by updating it. A group's content is drawn up when it is sent.
type message struct {
	content
	ID     uint64    `json:"id"`
	Post   uint64    `json:"post"`
	Run    string    `json:"run,omitempty"`
	Step   string    `json:"step,omitempty"`
	Queued time.Time `json:"queued"`
	// IsQuestion says that Step is an approve step, which hears only if its question cannot be posted.
	IsQuestion bool `json:"question,omitempty"`

	delayReported bool
	needs         []*run // those whose records must last until it is sent
}

func (m *message) key() string { return fmt.Sprintf("%s/message/%d", format, m.ID) }

// isFromStep reports whether a step has sent m. The other messages only refresh a group.
func (m *message) isFromStep() bool { return m.Run != "" }

// needsReceipt reports whether m's step is to hear that it has ended with reason.
func (m *message) needsReceipt(reason string) bool {
	return !m.IsQuestion || m.isFirstOfPost() && reason != delivered
}

// isFirstOfPost reports whether m made its post, which then took m's id.
func (m *message) isFirstOfPost() bool { return m.ID == m.Post }
