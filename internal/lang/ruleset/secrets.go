package ruleset

import (
	"maps"
	"sync"
)

// Secrets are the values that secret() gives. Rules read them whenever a step is
// filled in, so a new value also reaches the runs that are already open.
type Secrets struct {
	mu     sync.Mutex
	byName map[string]string // replaced, and never changed
}

// NewSecrets returns Secrets that start with the given values.
func NewSecrets(byName map[string]string) *Secrets { return &Secrets{byName: byName} }

// Set gives a secret a new value.
func (s *Secrets) Set(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := map[string]string{}
	maps.Copy(next, s.byName)
	next[name] = value
	s.byName = next
}

// values returns the secrets as they are now. A Script's rule has none.
func (s *Secrets) values() map[string]string {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byName
}

// UseSecrets has the rules of s, and those that it restores, take their values
// from secrets and not from Options.Secrets. Call it before s is put to use.
func (s *Set) UseSecrets(secrets *Secrets) {
	s.secrets = secrets
	for _, rule := range s.rules {
		rule.secrets = secrets
	}
}
