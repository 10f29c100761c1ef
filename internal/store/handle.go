package store

// A Handle lets a public type carry a Store without exporting it: the type embeds
// the Handle under an unexported name, and Of gets the Store out again.
type Handle struct{ store *Store }

// NewHandle returns a Handle on s.
func NewHandle(s *Store) Handle { return Handle{s} }

func (h Handle) unwrap() *Store { return h.store }

// Of returns the Store behind a *bus.Bus.
func Of(bus interface{ unwrap() *Store }) *Store { return bus.unwrap() }
