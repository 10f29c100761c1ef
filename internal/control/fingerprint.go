package control

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"

	"github.com/natron/natron/internal/event"
)

// A token's digest is slow to make, so that whoever reads the store cannot try guesses quickly.
const (
	fingerprintSalt   = "natron approval fingerprint"
	fingerprintRounds = 100_000
	fingerprintSize   = 16
)

// fingerprints returns a digest of each of the user's ways in.
func (u User) fingerprints() []string {
	var digests []string
	if u.Token != "" {
		key, _ := pbkdf2.Key(sha256.New, u.Token, []byte(fingerprintSalt), fingerprintRounds, fingerprintSize) // the sizes are valid
		digests = append(digests, hex.EncodeToString(key))
	}
	if u.Email != "" {
		digests = append(digests, event.DeriveID("email", FoldEmail(u.Email)))
	}
	if u.Slack != "" {
		digests = append(digests, event.DeriveID("slack", u.Slack))
	}
	return digests
}

// fingerprints has those of all the person's ways in, whichever they came by.
func (c *Caller) fingerprints() []string {
	if c.grant.fingerprints != nil {
		return c.grant.fingerprints()
	}
	return User{Email: c.person.Email}.fingerprints()
}
