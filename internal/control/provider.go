package control

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Provider is where people sign in by OpenID Connect.
type Provider struct {
	Issuer       string
	ClientID     string
	ClientSecret string
	Scopes       []string // beside the usual ones
	GroupsClaim  string
	// Roles gives a role to the members of the provider's groups who are no users.
	Roles map[string]Role
}

// Provider returns the provider in use, or nil. It must not be changed.
func (c *Control) Provider() *Provider { return c.people.Load().provider }

// An Identity is what a provider has said of someone. It has no name, since
// people choose their own at most providers.
type Identity struct {
	Email         string
	EmailVerified bool
	Groups        []string
}

// FoldEmail returns an address in the form in which it is compared. Only ASCII is
// put in lower case, or else the Kelvin sign would pass for a k.
func FoldEmail(address string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, address)
}

const maxEmail = 254

// isPlainEmail reports whether an address can serve as a name: it can be no user's
// name, and has no letter that only looks like another.
func isPlainEmail(address string) bool {
	isOdd := func(r rune) bool { return r <= ' ' || r > '~' }
	return strings.Contains(address, "@") && len(address) <= maxEmail && !strings.ContainsFunc(address, isOdd)
}

// admit returns the account of someone whom the provider has vouched for. That is
// the user with their address if there is one, whatever their groups are.
func (d *directory) admit(who Identity) (*account, error) {
	email := FoldEmail(who.Email)
	user := d.byEmail[email]
	switch {
	case d.provider == nil:
		return nil, Mark(Unauthenticated, errors.New("no provider is configured"))
	case email == "":
		return nil, Mark(Unauthenticated, errors.New("the provider gives no e-mail address"))
	case !who.EmailVerified:
		return nil, Mark(Unauthenticated, fmt.Errorf("the provider has not verified the e-mail address %.254q", email))
	case user != nil:
		return user, nil
	case !isPlainEmail(email):
		return nil, forbidden("no user has the address %+.254q, which is not one in plain ASCII", email)
	}

	member := User{Name: email, Email: email, Groups: slices.DeleteFunc(slices.Clone(who.Groups), d.couldPassForAPerson)}
	for _, group := range member.Groups {
		if role := d.provider.Roles[group]; role.rank() > member.Role.rank() {
			member.Role = role
		}
	}
	if member.Role == "" {
		return nil, forbidden("%s has no role: no user has that address, and admin.oidc.roles has none of their groups", email)
	}
	return &account{User: member, grant: d.membersGrant}, nil
}

// couldPassForAPerson reports whether a group of the provider's is to be ignored.
// Rules name people and groups in one list, and at some providers anyone can make a group.
func (d *directory) couldPassForAPerson(group string) bool {
	isConfigured := d.provider.Roles[group] != ""
	return d.byName[group] != nil || strings.Contains(group, "@") && !isConfigured
}

// maxGroupBytes keeps a session within the 4,096 bytes that a browser stores of a cookie.
const maxGroupBytes = 2000

// groupsThatFit returns as many groups as a session can hold: first those that give a role, then the shortest.
func (p *Provider) groupsThatFit(groups []string) []string {
	groups = slices.Clone(groups)
	slices.SortFunc(groups, func(a, b string) int {
		return cmp.Or(p.Roles[b].rank()-p.Roles[a].rank(), len(a)-len(b), strings.Compare(a, b))
	})
	size := 0
	for i, group := range groups {
		size += encodedSize(group) + len(",")
		if size > maxGroupBytes {
			return groups[:i]
		}
	}
	return groups
}

func encodedSize(text string) int {
	encoded, _ := json.Marshal(text) // a string always encodes
	return len(encoded)
}
