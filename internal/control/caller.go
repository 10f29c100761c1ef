package control

import "slices"

// AdminName stands for whoever shows the admin token and gives no name.
const AdminName = "admin"

// A Person is who asks.
type Person struct {
	Name   string   `json:"name"`
	Role   Role     `json:"role"`
	Groups []string `json:"groups"`
	Email  string   `json:"email,omitempty"`
	// Verified says that Name is proved. It is false for the admin token, whose
	// holder may give any name, and for a stranger.
	Verified bool `json:"verified"`
}

// IsAmong reports whether names has the person, or one of their groups. A name
// that is not verified is among none.
func (p Person) IsAmong(names []string) bool {
	isTheirs := func(name string) bool { return name == p.Name || slices.Contains(p.Groups, name) }
	return p.Verified && slices.ContainsFunc(names, isTheirs)
}

// A Door is a way to Natron.
type Door string

// The doors.
const (
	ViaAPI     Door = "api"
	ViaConsole Door = "console"
	ViaSlack   Door = "slack"
)

// A Caller is a person at a door. It is good for one request: once the person is
// removed, or their role or token changes, it may do nothing more.
type Caller struct {
	service *Config
	control *Control
	person  Person
	via     Door
	grant   *grant  // nil for a stranger
	session session // zero unless the caller came by one
	// posesAsAnother says that a verified person has given a name that is not theirs.
	posesAsAnother bool
}

func (c *Control) callerFor(person Person, via Door, g *grant) *Caller {
	return &Caller{service: &c.cfg, control: c, person: person, via: via, grant: g}
}

// SlackUser returns the Caller for a Slack user's id. If no user has that id, it is a
// stranger named "slack:" and the id, whose every request is refused and recorded.
func (c *Control) SlackUser(id string) *Caller {
	user, isKnown := c.people.Load().bySlack[id]
	if !isKnown {
		return c.callerFor(Person{Name: "slack:" + id}, ViaSlack, nil)
	}
	return c.callerFor(user.person(), ViaSlack, user.grant)
}

// Person returns who the caller is.
func (c *Caller) Person() Person { return c.person }

// Name returns the name that is recorded with the caller's changes.
func (c *Caller) Name() string { return c.person.Name }

// Via returns the door that the caller came by.
func (c *Caller) Via() Door { return c.via }

// Named returns the caller under a name of their own choosing, if that is not empty.
// Only the admin token may give one. Anyone else is then refused whatever they ask.
func (c *Caller) Named(name string) *Caller {
	named := *c
	switch {
	case name == "" || name == c.person.Name:
	case c.hasAdminToken():
		named.person.Name = name
	default:
		named.posesAsAnother = true
	}
	return &named
}

func (c *Caller) hasAdminToken() bool { return c.person.Role == RoleAdmin && !c.person.Verified }
