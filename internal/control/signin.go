package control

import (
	"cmp"
	"errors"
	"fmt"
)

// The actions of the notes on getting in and out.
const (
	actionSignIn  = "sign-in"
	actionSignOut = "sign-out"
)

// An Attempt is a token that someone shows at a door.
type Attempt struct {
	Token string
	Via   Door
	// From is the address that it came from, with or without a port.
	From string
}

// StrongToken is the length from which a token is taken to be past guessing.
const StrongToken = 20

var (
	// ErrWrongToken reports a token that is nobody's.
	ErrWrongToken = Mark(Unauthenticated, errors.New("the token is wrong or missing"))

	errTooManyGuesses = Mark(TooMany, errors.New("too many wrong tokens have come from this address: try again in a minute"))
)

// Authenticate returns the Caller whose token is shown.
//
// An address that has shown too many wrong tokens is refused for a while. A strong
// token gets in even then: the limit adds nothing to its safety, and would let a
// stranger behind the same proxy lock its holder out.
func (c *Control) Authenticate(attempt Attempt) (*Caller, error) {
	holder, err := c.holderOf(attempt)
	if err != nil {
		return nil, err
	}
	return c.callerFor(holder.person(), attempt.Via, holder.grant), nil
}

func (c *Control) holderOf(attempt Attempt) (*account, error) {
	if attempt.Token == "" {
		return nil, ErrWrongToken
	}
	holder := c.people.Load().byToken[digestOf(attempt.Token)]
	if holder != nil && !holder.hasWeakToken() {
		return holder, nil
	}
	if err := c.countGuess(attempt, holder != nil); err != nil {
		return nil, err
	}
	return holder, nil
}

func (a *account) hasWeakToken() bool { return a != nil && len(a.Token) < StrongToken }

// countGuess returns nil only for a right guess that is within the limit.
func (c *Control) countGuess(attempt Attempt, isRight bool) error {
	switch c.guesses.judge(attempt.From, digestOf(attempt.Token), isRight) {
	case guessRight:
		return nil
	case guessTooMany:
		return errTooManyGuesses
	case guessWrong:
		c.RefuseSignIn(attempt.Via, attempt.From, ErrWrongToken)
	case guessRepeated:
	}
	return ErrWrongToken
}

// SignIn returns a session for the holder of a token. The label counts only with the admin token.
func (c *Control) SignIn(attempt Attempt, label string) (string, error) {
	holder, err := c.holderOf(attempt)
	if err != nil {
		return "", err
	}
	person := holder.person()
	s := session{Proof: proofUserToken}
	if holder.isAdminToken {
		s.Proof = proofAdminToken
		person.Name = cmp.Or(label, person.Name)
	}
	s.Name = person.Name
	c.Record(Note{By: person, Via: attempt.Via, Action: actionSignIn, Target: hostOf(attempt.From), Reason: "by token", Allowed: true})
	return s.issue(tokenKey(holder)), nil
}

// SignInAs returns a session for someone whom the provider has vouched for.
func (c *Control) SignInAs(who Identity, from string) (string, error) {
	d := c.people.Load()
	admitted, err := d.admit(who)
	if err != nil {
		c.RefuseSignIn(ViaConsole, from, err)
		return "", err
	}
	s := session{Proof: proofProvider, Name: admitted.Name, Email: who.Email}
	reason := "by " + d.provider.Issuer
	if isUser := d.byName[admitted.Name] != nil; !isUser {
		s.Groups = d.provider.groupsThatFit(admitted.Groups)
		if len(s.Groups) < len(admitted.Groups) {
			reason += fmt.Sprintf("; the session holds only %d of %d groups", len(s.Groups), len(admitted.Groups))
		}
	}
	c.Record(Note{By: admitted.person(), Via: ViaConsole, Action: actionSignIn, Target: hostOf(from), Reason: reason, Allowed: true})
	return s.issue(d.providerKey()), nil
}

// RefuseSignIn records a sign-in that has failed.
func (c *Control) RefuseSignIn(via Door, from string, why error) {
	c.Record(Note{Via: via, Action: actionSignIn, Target: hostOf(from), Reason: why.Error()})
}
