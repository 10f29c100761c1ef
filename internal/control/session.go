package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/internal/seal"
)

// SessionLife is how long a sign-in lasts.
const SessionLife = 12 * time.Hour

// A session stands for someone who has signed in, so that a browser need not hold
// a token. It is sealed and not stored, so it outlasts a restart and holds on every
// instance. It has no role in it: that is looked up for each request.
type session struct {
	ID     string    `json:"id"`
	Expiry time.Time `json:"expiry"`
	Proof  proof     `json:"proof"`
	Name   string    `json:"name"`
	// Email and Groups are as the provider gave them.
	Email  string   `json:"email,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// A proof is what someone has signed in with.
type proof string

const (
	proofAdminToken proof = "admin"
	proofUserToken  proof = "token"
	proofProvider   proof = "oidc"
)

func (s session) issue(key seal.Key) string {
	s.ID = rand.Text()
	s.Expiry = time.Now().Add(SessionLife)
	return seal.Seal(key, s)
}

// isCurrent is false too for a session that Natron would not issue. A token's holder
// can seal any, and signing one out has it remembered until it expires.
func (s session) isCurrent() bool {
	const maxID, maxSkew = 64, time.Hour
	left := time.Until(s.Expiry)
	return left > 0 && left <= SessionLife+maxSkew && s.ID != "" && len(s.ID) <= maxID
}

// tokenKey seals the sessions that a token opens, which so end when it changes. No
// other secret goes into it, as its holder could try guesses at that against the seal.
func tokenKey(holder *account) seal.Key { return seal.NewKey("token session", holder.Token) }

// providerKey needs the admin token too, so that whoever has only the client's secret can forge no session.
func (d *directory) providerKey() seal.Key {
	return seal.NewKey("provider session", d.provider.Issuer, d.provider.ClientSecret, d.admin.Token)
}

var errNoSession = Mark(Unauthenticated, errors.New("the session has ended"))

// Resume returns the Caller that a session stands for. The error is Unauthenticated
// or TooMany if the session is no good, and of another kind if that cannot be found out.
func (c *Control) Resume(ctx context.Context, sealed, from string) (*Caller, error) {
	d := c.people.Load()
	s, holder := d.open(sealed)
	// A session can be made from a token, and so can be a guess at one.
	if d.tokenHolderOf(sealed).hasWeakToken() {
		if err := c.countGuess(Attempt{Token: sealed, Via: ViaConsole, From: from}, holder != nil); err != nil {
			return nil, err
		}
	}
	if holder == nil || !s.isCurrent() {
		return nil, errNoSession
	}
	isSignedOut, err := c.signOuts.has(ctx, c.cfg.Bus, s.ID)
	if err != nil {
		return nil, fmt.Errorf("find out whether the session has been signed out: %w", err)
	}
	if isSignedOut {
		return nil, errNoSession
	}
	caller := c.callerFor(holder.person(), ViaConsole, holder.grant).Named(s.Name)
	caller.session = s
	return caller, nil
}

// open returns a session, and whose it is. That is nil unless it is genuine, and they may still get in.
func (d *directory) open(sealed string) (session, *account) {
	if seal.Peek[session](sealed).Proof == proofProvider {
		return d.openByProvider(sealed)
	}
	return openByToken(sealed, d.tokenHolderOf(sealed))
}

// tokenHolderOf returns whose token a session claims to have been opened with, or nil.
func (d *directory) tokenHolderOf(sealed string) *account {
	switch claimed := seal.Peek[session](sealed); claimed.Proof {
	case proofAdminToken:
		return d.admin
	case proofUserToken:
		return d.byName[claimed.Name]
	default:
		return nil
	}
}

func openByToken(sealed string, holder *account) (session, *account) {
	if holder == nil || holder.Token == "" {
		return session{}, nil
	}
	s, isGenuine := seal.Open[session](tokenKey(holder), sealed)
	if !isGenuine {
		return session{}, nil
	}
	return s, holder
}

func (d *directory) openByProvider(sealed string) (session, *account) {
	if d.provider == nil {
		return session{}, nil
	}
	s, isGenuine := seal.Open[session](d.providerKey(), sealed)
	if !isGenuine {
		return session{}, nil
	}
	admitted, err := d.admit(Identity{Email: s.Email, EmailVerified: true, Groups: s.Groups})
	if err != nil || admitted.Name != s.Name { // the address has been given to a user, or taken from one
		return session{}, nil
	}
	return s, admitted
}

// SignOut ends the session that the caller came by, if any, on every instance.
func (c *Caller) SignOut(ctx context.Context) error {
	if err := c.require(PermRead, ""); err != nil {
		return err
	}
	if c.session.ID == "" {
		return nil
	}
	if err := c.control.signOuts.add(ctx, c.service.Bus, c.session); err != nil {
		return fmt.Errorf("the sign-out could not be stored, so the session may still be good elsewhere: %w", err)
	}
	c.record(Note{Action: actionSignOut, Allowed: true})
	return nil
}
