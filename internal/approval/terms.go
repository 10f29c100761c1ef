package approval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/audit"
)

// Limits on the terms.
const (
	MaxCount = 20
	MaxNames = 200 // in by, and in except
)

// Terms say whose answers count, and how many it takes. They are stored.
type Terms struct {
	// By names users and groups. If it is empty, any operator may answer.
	By    []string `json:"by,omitempty"`
	Count int      `json:"count"`
	// Except has users, groups and e-mail addresses.
	Except []string `json:"except,omitempty"`
	// Starters are those who started the run. They are noted only with By.
	Starters []string `json:"starters,omitempty"`
}

// ErrNotAllowed marks an answer by someone whom the terms leave out.
var ErrNotAllowed = errors.New("not allowed to answer")

type notAllowedError string

func (e notAllowedError) Error() string { return string(e) }
func (notAllowedError) Unwrap() error   { return ErrNotAllowed }

func notAllowed(format string, args ...any) error {
	return notAllowedError(fmt.Sprintf(format, args...))
}

// NeedsPerson reports whether it matters who answers. A label could get round any of the terms.
func (t Terms) NeedsPerson() bool { return len(t.By) > 0 || len(t.Except) > 0 || t.Count > 1 }

// Admits returns nil if the actor's answer would count, and else ErrNotAllowed with the reason.
//
// The names that let someone in must be exact. Those that keep someone out often
// come from another system, and so fit in either case.
func (t Terms) Admits(actor audit.Actor) error {
	letsIn := func(name string) bool { return name == actor.Name || slices.Contains(actor.Groups, name) }
	keepsOut := func(name string) bool {
		return strings.EqualFold(name, actor.Name) || strings.EqualFold(name, actor.Email)
	}
	switch {
	case t.NeedsPerson() && !actor.Verified:
		return notAllowed("only a named user can answer this, and a name that goes with the admin token proves nothing")
	case len(t.By) > 0 && !slices.ContainsFunc(t.By, letsIn):
		return notAllowed("only %s can answer this, and %s is not among them", strings.Join(t.By, ", "), actor.Name)
	case slices.ContainsFunc(t.Except, keepsOut):
		return notAllowed("%s cannot answer this: the step names them under except", actor.Name)
	case slices.ContainsFunc(actor.Groups, t.Excepts):
		return notAllowed("%s cannot answer this: the step names a group of theirs under except", actor.Name)
	case slices.ContainsFunc(t.Starters, keepsOut):
		return notAllowed("%s started this run, so someone else must answer", actor.Name)
	}
	return nil
}

// Excepts reports whether Except has a name, in either case.
func (t Terms) Excepts(name string) bool {
	return slices.ContainsFunc(t.Except, func(out string) bool { return strings.EqualFold(out, name) })
}

// String says the terms in words, such as "2 of leads, sre, but not ada". It is
// empty if one answer of any operator will do.
func (t Terms) String() string {
	if !t.NeedsPerson() {
		return ""
	}
	text := fmt.Sprintf("%d of the operators", t.Count)
	if len(t.By) > 0 {
		text = fmt.Sprintf("%d of %s", t.Count, strings.Join(t.By, ", "))
	}
	if out := slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Except, t.Starters)))); len(out) > 0 {
		text += ", but not " + strings.Join(out, ", ")
	}
	return text
}

// People are those who could answer, as far as the config tells.
type People struct {
	// Users are those whose role lets them answer.
	Users []audit.Actor
	// Names are those of all users, whatever their roles, with their groups and addresses.
	Names []string
	// HasOthers says that more people may sign in, whose names and groups are not known.
	HasOthers bool
}
