package control

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"
)

// Session returns a text that stands for the caller until expiry, so that a
// browser need not hold the token. Nothing is stored, so a session outlasts a
// restart, holds on every instance, and ends when the token changes.
func (c *Caller) Session(expiry time.Time) string {
	if !c.hasAdminToken() {
		return ""
	}
	return newSession(c.control.people.Load().admin.Token, c.Name(), expiry)
}

// Resume returns the Caller that a session stands for, if it is still good.
func (c *Control) Resume(session string) (*Caller, bool) {
	admin := c.people.Load().admin
	name, valid := readSession(admin.Token, session, time.Now())
	if !valid || admin.Token == "" {
		return nil, false
	}
	return c.callerFor(admin.person(), ViaConsole, admin.grant).Named(name), true
}

// newSession returns "expiry.name.signature", signed with token.
func newSession(token, name string, expiry time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	claim := strconv.FormatInt(expiry.Unix(), 10) + "." + encode([]byte(name))
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("console session " + claim))
	return claim + "." + encode(mac.Sum(nil))
}

func readSession(token, session string, now time.Time) (name string, valid bool) {
	seconds, rest, _ := strings.Cut(session, ".")
	encodedName, _, _ := strings.Cut(rest, ".")
	// What does not parse cannot equal the session that is made from it.
	unix, _ := strconv.ParseInt(seconds, 10, 64)
	decoded, _ := base64.RawURLEncoding.DecodeString(encodedName)

	name = string(decoded)
	expiry := time.Unix(unix, 0)
	genuine := hmac.Equal([]byte(session), []byte(newSession(token, name, expiry)))
	return name, genuine && now.Before(expiry)
}
