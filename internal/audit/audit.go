// Package audit says who acts, and what the audit record holds of that. It does no
// I/O: the engine commits the entries for changes, and package auditlog stores them all.
package audit

import (
	"time"

	"github.com/natron/natron/internal/value"
)

// DefaultRetain is how long entries are kept, unless the config says otherwise.
const DefaultRetain = 400 * 24 * time.Hour

// An Actor is whoever does something. It is stored.
type Actor struct {
	Name string `json:"name"`
	// Email is another name by which an approval's except knows the person.
	Email  string   `json:"email,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// Via is the door that they came by, such as api, console or slack.
	Via string `json:"via,omitempty"`
	// Verified says that Name is that of a person who has proved it. A label that
	// goes with the admin token is not.
	Verified bool `json:"verified,omitempty"`
	// Fingerprints are digests of the person's ways in, by which an approval knows
	// them under another name. Only an answer has them, and they are never shown.
	Fingerprints []string `json:"fingerprints,omitempty"`
}

// The doors of actors who are not people.
const (
	// ViaService is for what Natron does by itself, such as a reload.
	ViaService = "natron"
	// ViaProgram is for a program that embeds the reactor.
	ViaProgram = "program"
)

// Service returns Natron itself, under the name of what has made it act.
func Service(name string) Actor { return Actor{Name: name, Via: ViaService} }

// IsUnverified reports whether anybody could have given the name.
func (a Actor) IsUnverified() bool { return !a.Verified && a.Via != ViaService }

// An Action names what was done, or refused.
type Action string

// The changes. Their entries are committed with them.
const (
	Send      Action = "send"
	Start     Action = "start"
	Approve   Action = "approve"
	Deny      Action = "deny"
	Retry     Action = "retry"
	Cancel    Action = "cancel"
	Dismiss   Action = "dismiss"
	Silence   Action = "silence"
	Unsilence Action = "unsilence"
)

// Changes lists them.
func Changes() []Action {
	return []Action{Send, Start, Approve, Deny, Retry, Cancel, Dismiss, Silence, Unsilence}
}

// An Entry is one line of the audit record. It is stored.
type Entry struct {
	Time   time.Time `json:"time"`
	User   string    `json:"user"`
	Via    string    `json:"via"`
	Action Action    `json:"action"`
	// Target is the id of a run or a silence, the name of a rule, or the tag of an event.
	Target string `json:"target"`
	// Reason is the one that the user gave or, for a refusal, why it was refused.
	Reason  string `json:"reason"`
	Allowed bool   `json:"allowed"`

	Unverified bool `json:"unverified,omitempty"`
	// Detail says more of the target, so that the entry is still of use once that is gone.
	Detail string `json:"detail,omitempty"`
}

// Did returns the entry for something that the actor was allowed to do. It has no time yet.
func (a Actor) Did(action Action, target string) Entry {
	return Entry{User: a.Name, Via: a.Via, Unverified: a.IsUnverified(), Action: action, Target: target, Allowed: true}
}

// Limits on the text of an entry, in bytes.
const (
	MaxName = 200
	MaxText = 1000
)

// Cleaned returns the entry as it may be stored: clean has seen its text, and that is within the limits.
func (e Entry) Cleaned(clean func(string) string) Entry {
	e.User = value.Shorten(e.User, MaxName)
	e.Target = value.Shorten(clean(e.Target), MaxText)
	e.Reason = value.Shorten(clean(e.Reason), MaxText)
	e.Detail = value.Shorten(clean(e.Detail), MaxText)
	return e
}

// A Record is an Entry with an id, by which it is stored only once. It is stored.
type Record struct {
	ID string `json:"id,omitempty"`
	Entry
}
