package control

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"sync"
)

// People are those who may get in, beside the holder of the admin token.
type People struct {
	Users    []User
	Provider *Provider // may be nil
}

// A User is a person whom the config names. No two share a name, a token, an
// e-mail address or a Slack id. The last three may be empty.
type User struct {
	Name   string
	Role   Role
	Groups []string
	Token  string
	Email  string
	Slack  string
}

// An account is a person, or the admin token, with the access that it has now.
type account struct {
	User
	isAdminToken bool
	grant        *grant
}

func (a *account) person() Person {
	groups := append([]string{}, a.Groups...)
	return Person{Name: a.Name, Role: a.Role, Groups: groups, Email: FoldEmail(a.Email), Verified: !a.isAdminToken}
}

func adminAccount(token string) *account {
	user := User{Name: AdminName, Role: RoleAdmin, Token: token}
	return &account{User: user, isAdminToken: true, grant: newGrant()}
}

// A directory is everyone who may get in. Once in use it never changes, but is replaced.
type directory struct {
	admin    *account
	byName   map[string]*account
	provider *Provider
	// membersGrant is shared by those who have their role from the provider's groups.
	membersGrant *grant

	bySlack map[string]*account
	byEmail map[string]*account
	// byToken goes by digests, so the time of a lookup tells nothing of any token.
	byToken map[digest]*account
}

type digest [sha256.Size]byte

func digestOf(token string) digest { return sha256.Sum256([]byte(token)) }

// indexed returns the directory with its indexes made anew.
func (d directory) indexed() *directory {
	d.bySlack = map[string]*account{}
	d.byEmail = map[string]*account{}
	d.byToken = map[digest]*account{}
	for _, user := range d.byName {
		d.bySlack[user.Slack] = user
		d.byEmail[FoldEmail(user.Email)] = user
		d.byToken[digestOf(user.Token)] = user
	}
	d.byToken[digestOf(d.admin.Token)] = d.admin
	delete(d.bySlack, "")
	delete(d.byEmail, "")
	delete(d.byToken, digestOf(""))
	return &d
}

// HasPeople reports whether there is any way in but the admin token.
func (c *Control) HasPeople() bool {
	d := c.people.Load()
	return len(d.byName) > 0 || d.provider != nil
}

var (
	errTokenReplaced   = errors.New("the admin token has been replaced")
	errProviderChanged = errors.New("the settings of the provider have changed")
)

// SetToken replaces the admin token, unless a user has that token. The sessions
// and the feeds of events that were opened with the old one end.
func (c *Control) SetToken(text string) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	old := c.people.Load()
	if holder := old.byToken[digestOf(text)]; holder != nil && !holder.isAdminToken {
		return fmt.Errorf("that is the token of the user %s", holder.Name)
	}
	next := *old
	next.admin = adminAccount(text)
	c.people.Store(next.indexed())
	old.admin.grant.revoke(errTokenReplaced)
	return nil
}

// SetPeople replaces the users and the provider. Each request from now on goes by
// them, and the feeds of a user who is changed or removed end.
func (c *Control) SetPeople(people People) {
	c.changing.Lock()
	defer c.changing.Unlock()
	old := c.people.Load()
	next := *old
	next.byName = map[string]*account{}
	for _, user := range people.Users {
		kept := old.byName[user.Name]
		if kept == nil || !reflect.DeepEqual(kept.User, user) {
			kept = &account{User: user, grant: newGrant()}
			kept.grant.fingerprints = sync.OnceValue(user.fingerprints)
		}
		next.byName[user.Name] = kept
	}
	if !reflect.DeepEqual(old.provider, people.Provider) {
		next.provider = people.Provider
		next.membersGrant = newGrant()
		defer old.membersGrant.revoke(errProviderChanged)
	}
	c.people.Store(next.indexed())

	for name, before := range old.byName {
		if next.byName[name] != before {
			before.grant.revoke(fmt.Errorf("the user %s has been changed or removed", name))
		}
	}
}
