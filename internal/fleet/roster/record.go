package roster

import (
	"encoding/json"
	"time"
)

// A record is what is stored of a minion. What it points to is never changed.
type record struct {
	ID  string `json:"id"`
	Key Key    `json:"key,omitempty"`
	// KeySince is when Key was first seen as it is.
	KeySince time.Time `json:"key_since"`
	Heard    time.Time `json:"heard,omitzero"`
	// Master is the one of several that last heard it.
	Master string `json:"master,omitempty"`
	// LostAt is set from a lost event until the minion is heard.
	LostAt    time.Time  `json:"lost_at,omitzero"`
	Highstate *Highstate `json:"highstate,omitempty"`
	// FailingSince is set from a highstate that fails until one passes. One whose
	// outcome is unknown changes neither it nor Failures.
	FailingSince time.Time   `json:"failing_since,omitzero"`
	Failures     []Failure   `json:"failures,omitempty"`
	Drift        *Drift      `json:"drift,omitempty"`
	FailedTest   *FailedTest `json:"failed_test,omitempty"`
	// unreturned is stored apart, in a Checkpoint's Awaited.
	unreturned *Unreturned
}

// A State says whether a minion is there.
type State string

// The states.
const (
	Up   State = "up"
	Lost State = "lost"
	// StateUnknown is that of a minion which has not been heard of late and has not
	// been found lost, or whose key does not let it in.
	StateUnknown State = "unknown"
)

// States lists the states.
func States() []State { return []State{Up, Lost, StateUnknown} }

// An Outcome says how a minion's last highstate went.
type Outcome string

// The outcomes.
const (
	OK      Outcome = "ok"
	Changed Outcome = "changed"
	Failed  Outcome = "failed"
	// OutcomeUnknown is that of a highstate that was refused, or whose return does not tell.
	OutcomeUnknown Outcome = "unknown"
	// Never is that of a minion with no highstate on record.
	Never Outcome = "never"
)

// Outcomes lists the outcomes.
func Outcomes() []Outcome { return []Outcome{OK, Changed, Failed, OutcomeUnknown, Never} }

// A Highstate is a minion's last real one.
type Highstate struct {
	Status Outcome   `json:"status"`
	Time   time.Time `json:"time"`
	JID    string    `json:"jid"`
	// Changed and Failed have the ids of the first MaxStates states, masked.
	Changed      []string `json:"changed"`
	Failed       []string `json:"failed"`
	ChangedCount int      `json:"changed_count"`
	FailedCount  int      `json:"failed_count"`
	// Event is the sequence number of its return, which retention may have dropped.
	Event uint64 `json:"event"`
}

// A Drift is what the last test run would change.
type Drift struct {
	Time time.Time `json:"time"`
	// States has the ids of the first MaxStates states, masked.
	States []string `json:"states"`
	Count  int      `json:"count"`
	Event  uint64   `json:"event"`
}

// A FailedTest is a test run that failed. It stands until a whole test run or highstate passes.
type FailedTest struct {
	Time time.Time `json:"time"`
	JID  string    `json:"jid"`
	// State and Cause are those of its first failure, and Count counts the failed states.
	State string `json:"state"`
	Cause string `json:"cause"`
	Count int    `json:"count"`
	Event uint64 `json:"event"`
}

// A Failure is one reason for which a minion's highstate fails.
type Failure struct {
	// State is empty if the run failed as a whole, as after a render error.
	State string    `json:"state"`
	Cause string    `json:"cause"`
	Since time.Time `json:"since"`
	// Group is the same for failures that differ only in their minion or their moment.
	Group string `json:"group"`
}

// A Minion is what people are told of one. What is not known is nil. Nothing
// that it points to may be changed.
type Minion struct {
	ID        string     `json:"id"`
	State     State      `json:"state"`
	LastHeard *time.Time `json:"last_heard"`
	// Master is the one of several that last heard it.
	Master    string     `json:"master,omitempty"`
	Key       Key        `json:"key"`
	Highstate *Highstate `json:"highstate"`
	Drift     *Drift     `json:"drift"`
	// Failures is empty unless its highstate is failing.
	Failures   []Failure   `json:"failures,omitempty"`
	FailedTest *FailedTest `json:"failed_test,omitempty"`
	Unreturned *Unreturned `json:"unreturned,omitempty"`
}

// Outcome returns how the minion's last highstate went.
func (m Minion) Outcome() Outcome {
	if m.Highstate == nil {
		return Never
	}
	return m.Highstate.Status
}

// show takes a minion for up if it has been heard after upSince.
func (m *record) show(upSince time.Time) Minion {
	return Minion{
		ID:         m.ID,
		State:      m.state(upSince),
		LastHeard:  timeOrNil(m.Heard),
		Master:     m.Master,
		Key:        m.Key,
		Highstate:  m.Highstate,
		Drift:      m.Drift,
		Failures:   m.Failures,
		FailedTest: m.FailedTest,
		Unreturned: m.unreturned,
	}
}

func (m *record) state(upSince time.Time) State {
	switch {
	case !m.Key.mayConnect():
		return StateUnknown
	case m.isLost():
		return Lost
	case m.Heard.After(upSince):
		return Up
	default:
		return StateUnknown
	}
}

func (m *record) isLost() bool { return !m.LostAt.IsZero() }

func (m *record) isFailing() bool { return !m.FailingSince.IsZero() }

func timeOrNil(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// A Key says what the master has done with a minion's key.
type Key string

// What can have been done with a key.
const (
	// KeyUnknown is null in JSON. The keys of minions behind a syndic are unknown.
	KeyUnknown  Key = ""
	KeyAccepted Key = "accepted"
	KeyPending  Key = "pending"
	KeyRejected Key = "rejected"
	KeyDeleted  Key = "deleted"
)

// Keys lists what can be known of a key.
func Keys() []Key { return []Key{KeyAccepted, KeyPending, KeyRejected, KeyDeleted} }

func (k Key) mayConnect() bool { return k == KeyAccepted || k == KeyUnknown }

// MarshalJSON implements json.Marshaler.
func (k Key) MarshalJSON() ([]byte, error) {
	if k == KeyUnknown {
		return []byte("null"), nil
	}
	return json.Marshal(string(k))
}
