package wire

import (
	"regexp"
	"slices"

	"github.com/natron/natron/internal/glob"
)

const (
	// User is whom Natron's jobs run as, where the master allows it. A master that is
	// not root takes other names only after sudo_. Runner and wheel events show the
	// master's own user instead.
	User   = "sudo_" + sudoer
	sudoer = "natron"
)

// Caller returns the user that Natron's requests name. That is the master's own, as
// for Salt's reactor, if the master's config would turn User away.
func (c *Config) Caller() string {
	if c.sudoACLRefusesUser() || c.blacklistsUser() {
		return c.User
	}
	return User
}

// sudoACLRefusesUser is false if publisher_acl has an entry for Natron: that is a
// limit which someone has set on purpose.
func (c *Config) sudoACLRefusesUser() bool {
	acl, _ := c.Options["publisher_acl"].(map[string]any)
	_, hasEntry := acl[sudoer]
	return c.Options["sudo_acl"] == true && len(acl) > 0 && !hasEntry
}

// blacklistsUser looks for a pattern, such as sudo_.*, that catches User along with
// others. One who is listed by name is meant to be refused.
func (c *Config) blacklistsUser() bool {
	blacklist, _ := c.Options["publisher_acl_blacklist"].(map[string]any)
	patterns := words(blacklist["users"])
	if slices.Contains(patterns, User) {
		return false
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		asRegexp, _ := regexp.MatchString(`^(?:`+pattern+`)$`, User) // Salt tries each both ways, so it may not be one
		return asRegexp || glob.Match(pattern, User)
	})
}
