package event

import "github.com/natron/natron/internal/audit"

// SentBy returns the event as one that a person has sent by hand, which the engine
// records when it takes the event in.
//
// The sender is stored in the envelope. It is no part of an Event's JSON or of its
// data, so nothing that a minion, a webhook or a NATS client sends can set it.
func SentBy(e Event, sender audit.Actor) Event {
	e.sender = &audit.Actor{Name: sender.Name, Via: sender.Via, Verified: sender.Verified}
	return e
}

// SenderOf returns who has sent the event by hand, or nil.
func SenderOf(e Event) *audit.Actor { return e.sender }
