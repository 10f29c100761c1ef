package control

import "github.com/natron/natron/internal/audit"

func actorOf(person Person, via Door) audit.Actor {
	return audit.Actor{Name: person.Name, Email: person.Email, Groups: person.Groups, Via: string(via), Verified: person.Verified}
}

// Entry returns the note as the audit record keeps it. It has no time yet.
func (n Note) Entry() audit.Entry {
	entry := actorOf(n.By, n.Via).Did(audit.Action(n.Action), n.Target)
	entry.Reason = n.Reason
	entry.Allowed = n.Allowed
	return entry
}
