package config

import (
	"slices"

	"github.com/natron/natron/internal/control"
)

// A User is a control.User whose token has yet to be read.
type User struct {
	Role   control.Role
	Groups []string
	Token  Secret
	Email  string
	Slack  string
}

var user = parser[User]{shape: sectionOf(new(User).keys()), parse: parseUser}

func parseUser(n node) User {
	var u User
	n.readSection(u.keys())
	return u
}

var role = parser[control.Role]{shape: Shape{Form: FormChoice, Choices: roleNames()}, parse: parseRole}

func roleNames() []string {
	var names []string
	for _, role := range control.Roles() {
		names = append(names, string(role))
	}
	slices.Sort(names)
	return names
}

func parseRole(n node) control.Role { return control.Role(n.OneOf(roleNames()...)) }
