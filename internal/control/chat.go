package control

import "time"

// SlackStatus is how an instance's connection for Slack's buttons and command stands.
type SlackStatus struct {
	Connected bool `json:"connected"`
	// LastError is the last failure to connect or to stay connected, which may be over.
	LastError   string    `json:"last_error"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// Failures counts those since the instance started.
	Failures uint64 `json:"failures"`
}

// RequireRole refuses a stranger, and records that. It is for a door that answers by itself, as with help.
func (c *Caller) RequireRole(target string) error { return c.require(PermRead, target) }
