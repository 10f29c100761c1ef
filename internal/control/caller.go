package control

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
)

// defaultName stands for a caller who gives no name.
const defaultName = "admin"

// A Caller is someone who has shown the admin token, and so may do anything.
type Caller struct {
	service *Config
	token   *token // the one that was shown
	name    string
}

// Authenticate returns a Caller if shown is the admin token. The time that it
// takes tells nothing of that.
func (c *Control) Authenticate(shown string) (*Caller, bool) {
	token := c.token.Load()
	got := sha256.Sum256([]byte(shown))
	want := sha256.Sum256([]byte(token.text))
	matches := subtle.ConstantTimeCompare(got[:], want[:]) == 1
	if !matches || shown == "" {
		return nil, false
	}
	return &Caller{service: &c.cfg, token: token, name: defaultName}, true
}

// Name returns the name that is recorded with the caller's changes.
func (c *Caller) Name() string { return c.name }

// Named returns the caller under a name of their own choosing, if that is not empty.
func (c *Caller) Named(name string) *Caller {
	return &Caller{service: c.service, token: c.token, name: cmp.Or(name, c.name)}
}
