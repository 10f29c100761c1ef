package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// DefaultGroupsClaim is the default of admin.oidc.groups_claim.
const DefaultGroupsClaim = "groups"

// A User is a control.User whose token has yet to be read.
type User struct {
	Role   control.Role
	Groups []string
	Token  Secret
	Email  string
	Slack  string

	// name and fields are as they are written, for reporting mistakes at.
	name   yamlfile.Node
	fields yamlfile.Fields
}

// OIDC is a control.Provider whose secret has yet to be read. There is none if Issuer is empty.
type OIDC struct {
	Issuer       string
	ClientID     string
	ClientSecret Secret
	Scopes       []string
	GroupsClaim  string
	Roles        map[string]control.Role
}

// HasPeople reports whether there is any way in but the admin token.
func (a *Admin) HasPeople() bool { return len(a.Users) > 0 || a.OIDC.Issuer != "" }

// UserNames returns the names of the users, in order.
func (a *Admin) UserNames() []string { return slices.Sorted(maps.Keys(a.Users)) }

var (
	user    = parser[User]{shape: sectionOf(new(User).keys()), parse: parseUser}
	role    = parser[control.Role]{shape: Shape{Form: FormChoice, Choices: roleNames()}, parse: parseRole}
	issuer  = parser[string]{shape: text.shape, parse: parseIssuer}
	word    = matching(`^\S+$`, "one word")
	label   = matching(`^\S(.*\S)?$`, "a name")
	group   = matching(`^[^\s,]([^,]*[^\s,])?$`, "a name, or a list of names in brackets")
	email   = matching(`^[^\s@<>]+@[^\s@<>]+$`, "an e-mail address")
	slackID = matching(`^[UW][A-Z0-9]+$`, "a Slack member id, such as U01ABCDEF")
)

// userName has no @ or colon, which the names of people who are no users have.
var userName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

const maxUserName = 64 // characters

func parseUser(n node) User {
	u := User{name: n.name}
	u.fields = n.readSection(u.keys())
	switch name := n.name.Text(); {
	case strings.EqualFold(name, control.AdminName):
		n.name.Errorf("the name %s is taken by the admin token", control.AdminName)
	case !userName.MatchString(name), utf8.RuneCountInString(name) > maxUserName:
		n.name.Want(fmt.Sprintf("a name of up to %d letters, digits, dots, dashes and underscores", maxUserName))
	}
	return u
}

func roleNames() []string {
	var names []string
	for _, role := range control.Roles() {
		names = append(names, string(role))
	}
	slices.Sort(names)
	return names
}

func parseRole(n node) control.Role { return control.Role(n.OneOf(roleNames()...)) }

// matching reads text that fits a pattern.
func matching(pattern, wanted string) parser[string] {
	compiled := regexp.MustCompile(pattern)
	parse := func(n node) string {
		written := n.Text()
		if n.IsScalar() && !compiled.MatchString(written) {
			n.Want(wanted)
		}
		return written
	}
	return parser[string]{shape: text.shape, parse: parse}
}

// parseIssuer takes plain HTTP only on this machine: whoever can change the
// provider's answers on their way can be anyone.
func parseIssuer(n node) string {
	written := n.Text()
	if !n.IsScalar() {
		return written
	}
	parsed, err := url.Parse(written)
	isURL := err == nil && parsed.Host != "" && parsed.User == nil
	isSafe := isURL && (parsed.Scheme == "https" || parsed.Scheme == "http" && isLoopback(parsed.Hostname()))
	switch {
	case !isSafe:
		n.Errorf("want a URL that starts with https://, with no password in it")
	case strings.Contains(parsed.Path, "/.well-known/"):
		n.Errorf("give the issuer without /.well-known/openid-configuration, which Natron adds")
	}
	return written
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // it may be a name
	return host == "localhost" || address.IsLoopback()
}

// checkPeople finds what would make two people one, and people who cannot get in.
func (a *Admin) checkPeople(_ node, fields yamlfile.Fields) {
	names := map[string]string{}
	emails := map[string]string{}
	slackIDs := map[string]string{}
	for _, name := range a.UserNames() {
		u := a.Users[name]
		if other := claim(names, strings.ToLower(name), name); other != "" {
			u.name.Errorf("the names %s and %s differ only in case", other, name)
		}
		if other := claim(emails, control.FoldEmail(u.Email), name); other != "" {
			u.fields["email"].Errorf("%s has the same e-mail address as %s", name, other)
		}
		if other := claim(slackIDs, u.Slack, name); other != "" {
			u.fields["slack"].Errorf("%s has the same Slack id as %s", name, other)
		}
		for _, joined := range u.Groups {
			if _, isUser := a.Users[joined]; isUser && joined != name {
				u.fields["groups"].Errorf("the group %s has the name of a user, so a rule could not tell them apart", joined)
			}
		}
		if a.OIDC.Roles[name] != "" {
			u.name.Errorf("the user %s has the name of a group in admin.oidc.roles, so a rule could not tell them apart", name)
		}
		signsInAtProvider := u.Email != "" && a.OIDC.Issuer != ""
		if !u.Token.IsSet() && u.Slack == "" && !signsInAtProvider {
			u.name.Warnf("%s cannot get in: give a token, a slack id, or an email and admin.oidc", name)
		}
	}
	if a.OIDC.Issuer != "" && len(a.OIDC.Roles) == 0 && len(emails) == 0 {
		fields["oidc"].Warnf("nobody can sign in at the provider: give roles, or a user an email")
	}
}

// claim gives a value to an owner, and returns who had it already. Nobody has the empty value.
func claim(owners map[string]string, value, owner string) (earlier string) {
	earlier = owners[value]
	if earlier == "" && value != "" {
		owners[value] = owner
	}
	return earlier
}

// PeopleSecrets returns the secrets that ReadPeople reads.
func (c *Config) PeopleSecrets() []Secret {
	secrets := []Secret{c.Admin.OIDC.ClientSecret}
	for _, u := range c.Admin.Users {
		secrets = append(secrets, u.Token)
	}
	return secrets
}

// ReadPeople returns the users and the provider, with their secrets as read gives
// them. A failure closes only the way in that it concerns: a token that cannot be
// read, or that two have, is nobody's, and there is no provider without its secret.
func (c *Config) ReadPeople(adminToken string, read func(Secret) (string, error)) (control.People, error) {
	var people control.People
	var failures []error
	holders := map[string]string{}
	claim(holders, adminToken, "the admin token")
	isShared := map[string]bool{}
	for _, name := range c.Admin.UserNames() {
		u := c.Admin.Users[name]
		token, err := read(u.Token)
		failures = append(failures, err)
		if other := claim(holders, token, "that of "+name); other != "" {
			isShared[token] = true
			failures = append(failures, diagnostic.Errorf(u.Token.at, "the token of %s is the same as %s", name, other))
		}
		people.Users = append(people.Users, control.User{
			Name:   name,
			Role:   u.Role,
			Groups: u.Groups,
			Token:  token,
			Email:  u.Email,
			Slack:  u.Slack,
		})
	}
	for i, u := range people.Users {
		if isShared[u.Token] {
			people.Users[i].Token = ""
		}
	}

	clientSecret, err := read(c.Admin.OIDC.ClientSecret)
	if clientSecret != "" {
		people.Provider = c.Admin.OIDC.provider(clientSecret)
	}
	return people, errors.Join(append(failures, err)...)
}

func (o *OIDC) provider(clientSecret string) *control.Provider {
	return &control.Provider{
		Issuer:       o.Issuer,
		ClientID:     o.ClientID,
		ClientSecret: clientSecret,
		Scopes:       o.Scopes,
		GroupsClaim:  cmp.Or(o.GroupsClaim, DefaultGroupsClaim),
		Roles:        o.Roles,
	}
}
