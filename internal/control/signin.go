package control

import "errors"

// An Attempt is a token that someone shows at a door.
type Attempt struct {
	Token string
	Via   Door
	// From is the address that it came from, with or without a port.
	From string
}

// ErrWrongToken reports a token that is nobody's.
var ErrWrongToken = Mark(Unauthenticated, errors.New("the token is wrong or missing"))

// Authenticate returns the Caller whose token is shown.
func (c *Control) Authenticate(attempt Attempt) (*Caller, error) {
	holder, isKnown := c.people.Load().byToken[digestOf(attempt.Token)]
	if !isKnown {
		return nil, ErrWrongToken
	}
	return c.callerFor(holder.person(), attempt.Via, holder.grant), nil
}
