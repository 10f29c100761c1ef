// Package button says what Natron's buttons in Slack carry. The slack sink writes
// them, and internal/ui/chat reads them when they are clicked.
package button

import (
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// An Action is what a button does. Its text is the button's action_id.
type Action string

// prefix begins the action_id of each of Natron's own buttons.
const prefix = "natron."

// The actions.
const (
	Approve Action = prefix + "approve"
	Deny    Action = prefix + "deny"
	Retry   Action = prefix + "retry"
	Dismiss Action = prefix + "dismiss"
)

// IsOwn reports whether an action_id is reserved for Natron's own buttons.
func IsOwn(actionID string) bool { return strings.HasPrefix(actionID, prefix) }

// Name returns the action as `natron runs` has it.
func (a Action) Name() string { return strings.TrimPrefix(string(a), prefix) }

// A Target is what a button acts on. It is the button's value.
type Target struct {
	Run string `json:"run"`
	// Question is the one that Approve and Deny answer.
	Question string `json:"question,omitempty"`
	// AsOf is for Retry and Dismiss, which do nothing if the run has been retried since.
	AsOf time.Time `json:"as_of,omitzero"`
}

// Value returns the target as a button's value.
func (t Target) Value() string {
	text, _ := json.Marshal(t) // it has only text and a time
	return string(text)
}

// ParseValue reads the value of a button. It refuses one that would act on
// whatever its run is at by now.
func ParseValue(action Action, value string) (Target, error) {
	var t Target
	err := json.Unmarshal([]byte(value), &t)
	isPinned := !t.AsOf.IsZero()
	if action == Approve || action == Deny {
		isPinned = t.Question != ""
	}
	if err != nil || t.Run == "" || !isPinned {
		return Target{}, errors.New("the value names no question or failure of a run")
	}
	return t, nil
}
