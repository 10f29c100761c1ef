package control

import (
	"fmt"
	"slices"
)

// A Role says how much a person may do. The zero Role may do nothing.
type Role string

// The roles. Each may do all that the one before it may.
const (
	RoleViewer   Role = "viewer"
	RoleOperator Role = "operator"
	RoleAdmin    Role = "admin"
)

// Roles lists the roles, the smallest first.
func Roles() []Role { return []Role{RoleViewer, RoleOperator, RoleAdmin} }

// rank orders the roles. It is negative for what is no role.
func (r Role) rank() int { return slices.Index(Roles(), r) }

// A Permission is something that not everyone may do. Its text names it in the
// audit record, and in the console's templates.
type Permission string

// The permissions.
const (
	PermRead         Permission = "read"
	PermReadAudit    Permission = "read-audit"
	PermRetry        Permission = "retry"
	PermDismiss      Permission = "dismiss"
	PermCancel       Permission = "cancel"
	PermAnswer       Permission = "answer"
	PermSilence      Permission = "silence"
	PermStart        Permission = "start"
	PermStartAny     Permission = "start-any"
	PermRetryAny     Permission = "retry-any"
	PermSkipWindow   Permission = "skip-window"
	PermSend         Permission = "send"
	PermRender       Permission = "render"
	PermReadUnmasked Permission = "read-unmasked"
	PermBackup       Permission = "backup"
)

// A requirement is the role that a permission needs.
type requirement struct {
	role Role
	// deed ends the sentence "it takes the role admin to".
	deed string
}

// requirements is the one place that says who may do what. Nobody has a
// permission that is not listed.
var requirements = map[Permission]requirement{
	PermRead:      {RoleViewer, "read"},
	PermReadAudit: {RoleViewer, "read the audit record"},

	PermRetry:   {RoleOperator, "retry a run"},
	PermDismiss: {RoleOperator, "dismiss a run"},
	PermCancel:  {RoleOperator, "cancel a run"},
	PermAnswer:  {RoleOperator, "answer an approval"},
	PermSilence: {RoleOperator, "add or remove a silence"},
	PermStart:   {RoleOperator, "start a rule"},

	PermStartAny:     {RoleAdmin, "start a rule whose run_by names neither you nor a group of yours"},
	PermRetryAny:     {RoleAdmin, "retry a run that was started by hand, if its rule's run_by names neither you nor a group of yours"},
	PermSkipWindow:   {RoleAdmin, "run a rule outside its window"},
	PermSend:         {RoleAdmin, "send events"},
	PermRender:       {RoleAdmin, "have the master render a pasted event"},
	PermReadUnmasked: {RoleAdmin, "read unmasked data"},
	PermBackup:       {RoleAdmin, "make a backup"},
}

// May reports whether the caller has a permission, and records nothing. It is for
// doors that offer only what is allowed. The methods check for themselves.
func (c *Caller) May(permission Permission) bool { return c.objection(permission) == nil }

// require is the guard that each method of a Caller passes before it does anything
// else. It returns a Forbidden error, and records the refusal, unless the caller has
// the permission. The target is what the request is about, such as a run's id, if anything.
func (c *Caller) require(permission Permission, target string) error {
	if err := c.objection(permission); err != nil {
		return c.refuse(permission, target, err)
	}
	return nil
}

// refuse records an objection, and returns it.
func (c *Caller) refuse(permission Permission, target string, objection error) error {
	c.record(Note{Action: string(permission), Target: target, Reason: objection.Error()})
	return objection
}

// requireOnRecord is require for a read that is recorded even when it is allowed.
func (c *Caller) requireOnRecord(permission Permission, target string) error {
	if err := c.require(permission, target); err != nil {
		return err
	}
	c.record(Note{Action: string(permission), Target: target, Allowed: true})
	return nil
}

// objection returns why the caller lacks a permission, or nil.
func (c *Caller) objection(permission Permission) error {
	needed, isListed := requirements[permission]
	person := c.person
	switch {
	case !isListed:
		return forbidden("no role has the permission %q", permission)
	case person.Role.rank() < 0:
		return forbidden("it takes the role %s to %s, and %s has no role", needed.role, needed.deed, person.Name)
	case c.grant.ended() != nil:
		return Mark(Forbidden, c.grant.ended())
	case person.Role.rank() < needed.role.rank():
		return forbidden("it takes the role %s to %s, and %s has the role %s", needed.role, needed.deed, person.Name, person.Role)
	case c.posesAsAnother:
		return forbidden("only the admin token may give a name with --by, and this is the token of %s", person.Name)
	default:
		return nil
	}
}

func forbidden(format string, args ...any) error {
	return Mark(Forbidden, fmt.Errorf(format, args...))
}
