package control

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/auditlog"
)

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

func (c *Caller) actor() audit.Actor {
	actor := actorOf(c.person, c.via)
	actor.Name = cmp.Or(strings.TrimSpace(actor.Name), AdminName) // a label may be blank
	return actor
}

func (c *Caller) driver() engine.Driver { return engine.DriverOf(c.service.Reactor) }

// Audit yields the entries of the audit record that q picks, newest first. It reads no further than its caller does.
func (c *Caller) Audit(ctx context.Context, q audit.Query) iter.Seq2[audit.Listed, error] {
	if err := c.require(PermReadAudit, ""); err != nil {
		return failing[audit.Listed](err)
	}
	if err := CheckAuditAction(q.Action); err != nil {
		return failing[audit.Listed](err)
	}
	if q.Before == 0 {
		c.driver().AwaitAudit(ctx)
	}
	return auditlog.New(store.Of(c.service.Bus)).Entries(ctx, q)
}

// CheckAuditAction refuses a filter for an action that no entry can have. The empty one picks all.
func CheckAuditAction(action audit.Action) error {
	known := []string{actionSignIn, actionSignOut, actionRefusals, ActionReload}
	for _, change := range audit.Changes() {
		known = append(known, string(change))
	}
	for permission := range requirements {
		known = append(known, string(permission))
	}
	if action == "" || slices.Contains(known, string(action)) {
		return nil
	}
	slices.Sort(known)
	return Mark(Invalid, fmt.Errorf("there is no action %q: %s", action, suggest.Instead(string(action), slices.Compact(known))))
}
