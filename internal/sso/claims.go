package sso

import (
	"encoding/json"

	"github.com/natron/natron/internal/control"
)

// claims are what a provider says of a person.
type claims map[string]json.RawMessage

// text returns a claim that is a string, or else nothing.
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text) // it may be absent
	return text
}

// list returns a claim that is a list of strings, or one.
func (c claims) list(name string) []string {
	if one := c.text(name); one != "" {
		return []string{one}
	}
	var many []string
	if err := json.Unmarshal(c[name], &many); err != nil {
		return nil
	}
	return many
}

// isTrue also takes the string "true", which some providers send.
func (c claims) isTrue(name string) bool {
	return string(c[name]) == "true" || c.text(name) == "true"
}

// lacksAny reports whether it is worth asking the provider for more.
func (c claims) lacksAny(p *control.Provider) bool {
	needsGroups := len(p.Roles) > 0
	return c["email"] == nil || needsGroups && c[p.GroupsClaim] == nil
}

// complete takes what is lacking from more. An address and the word that it is
// verified go together, so that one source never vouches for the other's address.
func (c claims) complete(p *control.Provider, more claims) {
	if c["email"] == nil {
		c["email"] = more["email"]
		c["email_verified"] = more["email_verified"]
	}
	if c[p.GroupsClaim] == nil {
		c[p.GroupsClaim] = more[p.GroupsClaim]
	}
}

func (c claims) identity(p *control.Provider) control.Identity {
	return control.Identity{
		Email:         c.text("email"),
		EmailVerified: c.isTrue("email_verified"),
		Groups:        c.list(p.GroupsClaim),
	}
}
