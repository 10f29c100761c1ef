package config

import (
	"fmt"
	"strings"
	"testing"
)

const provider = "issuer: 'https://id.example.com', client_id: natron, client_secret: s"

func TestMistakesAboutPeople(t *testing.T) {
	for admin, want := range map[string]string{
		"users: {ada: {role: operater}}":                                              `did you mean "operator"?`,
		"users: {ada: {role: admin, groups: 'sre, leads'}}":                           `a list of names in brackets`,
		"users: {ada: {token: a}}":                                                    `key "role" is missing`,
		"users: {ada: }":                                                              `role`,
		"users: {Admin: {role: admin}}":                                               `taken by the admin token`,
		"users: {ada@example.com: {role: admin}}":                                     `want a name`,
		"users: {'slack:U1': {role: admin}}":                                          `want a name`,
		"users: {ada: {role: admin}, Ada: {role: viewer}}":                            `differ only in case`,
		"users: {ada: {role: admin, email: ada}}":                                     `want an e-mail address`,
		"users: {ada: {role: admin, slack: '@ada'}}":                                  `want a Slack member id`,
		"users: {ada: {role: admin, groups: ['']}}":                                   `want a name`,
		"users: {a: {role: admin}, b: {role: admin, groups: [a]}}":                    `the group a has the name of a user`,
		"users: {a: {role: admin, email: a@b.c}, b: {role: admin, email: A@B.C}}":     `b has the same e-mail address as a`,
		"users: {a: {role: admin, slack: U1}, b: {role: admin, slack: U1}}":           `b has the same Slack id as a`,
		"users: {sre: {role: viewer}}, oidc: {" + provider + ", roles: {sre: admin}}": `has the name of a group`,
		"oidc: {" + provider + ", roles: {sre: root}}":                                `"root"`,
		"oidc: {" + provider + ", roles: {sre: }}":                                    `want text, not nothing`,
		"oidc: {" + provider + ", scopes: 'a b'}":                                     `want one word`,
		"oidc: {issuer: 'https://a', client_id: b}":                                   `key "client_secret" is missing`,
		"oidc: {issuer: 'http://id.example.com'}":                                     `starts with https://`,
		"oidc: {issuer: ''}":                                                          `starts with https://`,
		"oidc: {issuer: 'https://a/.well-known/openid-configuration'}":                `which Natron adds`,
	} {
		if _, err := load(t, t.TempDir(), "admin: {"+admin+"}"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", admin, err, want)
		}
	}
}

func TestABadTokenClosesOnlyItsOwnWayIn(t *testing.T) {
	c, err := load(t, t.TempDir(), `
admin:
  token: sesame
  users:
    a: {role: admin, token: shared-by-two}
    b: {role: viewer, token: shared-by-two}
    c: {role: viewer, token: sesame}
    d: {role: viewer, token: {file: absent}}
    e: {role: viewer, token: {file: absent}}
    f: {role: viewer, token: only-its-own}
`)
	if err != nil {
		t.Fatal(err)
	}
	creds, err := c.ReadCredentials()
	var tokens []string
	for _, user := range creds.People.Users {
		tokens = append(tokens, user.Token)
	}
	if got := strings.Join(tokens, ","); got != ",,,,,only-its-own" {
		t.Errorf("the tokens are %s", got)
	}
	report := fmt.Sprint(err)
	for _, want := range []string{":6:30: the token of b is the same as that of a", "of c is the same as the admin token", ":9:30: read the secret"} {
		if !strings.Contains(report, want) || strings.Contains(report, "shared-by-two") || strings.Contains(report, "of e") {
			t.Errorf("want %q, and no token, in:\n%s", want, report)
		}
	}
}

func TestPeopleNeedNoRestart(t *testing.T) {
	dir := t.TempDir()
	before, _ := load(t, dir, "{}")
	after, err := load(t, dir, "admin: {users: {ada: {role: admin}}, oidc: {"+provider+"}}")
	if keys := before.NeedsRestart(after); err != nil || keys != nil {
		t.Errorf("got %q and %v", keys, err)
	}
	if len(after.Warnings) != 2 {
		t.Errorf("neither ada nor anyone at the provider can get in, and the warnings are %v", after.Warnings)
	}
}
