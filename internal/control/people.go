package control

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
)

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

// An account is a user, or the admin token, with the access that it has now.
type account struct {
	User
	isAdminToken bool
	grant        *grant
}

func (a *account) person() Person {
	return Person{Name: a.Name, Role: a.Role, Groups: a.Groups, Verified: !a.isAdminToken}
}

// A directory is everyone who may get in. It never changes, but is replaced.
type directory struct {
	admin   *account
	byName  map[string]*account
	bySlack map[string]*account
	byEmail map[string]*account // in lower case
	// byToken goes by digests, so the time of a lookup tells nothing of any token.
	byToken map[digest]*account
}

type digest [sha256.Size]byte

func digestOf(token string) digest { return sha256.Sum256([]byte(token)) }

func newDirectory(admin *account, byName map[string]*account) *directory {
	d := &directory{
		admin:   admin,
		byName:  byName,
		bySlack: map[string]*account{},
		byEmail: map[string]*account{},
		byToken: map[digest]*account{digestOf(admin.Token): admin},
	}
	for _, user := range byName {
		d.bySlack[user.Slack] = user
		d.byEmail[strings.ToLower(user.Email)] = user
		d.byToken[digestOf(user.Token)] = user
	}
	delete(d.bySlack, "")
	delete(d.byEmail, "")
	delete(d.byToken, digestOf(""))
	return d
}

func adminAccount(token string) *account {
	user := User{Name: AdminName, Role: RoleAdmin, Token: token}
	return &account{User: user, isAdminToken: true, grant: newGrant()}
}

var errTokenReplaced = errors.New("the admin token has been replaced")

// SetToken replaces the admin token. The sessions and the feeds of events that
// were opened with the old one end.
func (c *Control) SetToken(text string) {
	c.changing.Lock()
	defer c.changing.Unlock()
	old := c.people.Load()
	c.people.Store(newDirectory(adminAccount(text), old.byName))
	old.admin.grant.revoke(errTokenReplaced)
}

// SetUsers replaces the users. The feeds of one who is removed or changed end.
func (c *Control) SetUsers(users []User) {
	c.changing.Lock()
	defer c.changing.Unlock()
	old := c.people.Load()
	accounts := map[string]*account{}
	for _, user := range users {
		kept := old.byName[user.Name]
		if kept == nil || !kept.equal(user) {
			kept = &account{User: user, grant: newGrant()}
		}
		accounts[user.Name] = kept
	}
	c.people.Store(newDirectory(old.admin, accounts))

	for name, before := range old.byName {
		if accounts[name] != before {
			before.grant.revoke(fmt.Errorf("the user %s has been changed or removed", name))
		}
	}
}

func (u User) equal(other User) bool {
	sameProof := u.Token == other.Token && u.Email == other.Email && u.Slack == other.Slack
	return sameProof && u.Role == other.Role && slices.Equal(u.Groups, other.Groups)
}
