package embedded

import (
	"crypto/subtle"

	"github.com/nats-io/nats-server/v2/server"
)

// guard authenticates clients. NATS's own token check cannot confine a client to subjects.
type guard struct{ s *Server }

func (g guard) Check(c server.ClientAuthentication) bool {
	presents := func(token string) bool {
		return token != "" && subtle.ConstantTimeCompare([]byte(c.GetOpts().Token), []byte(token)) == 1
	}
	switch {
	case presents(g.s.secret):
		c.RegisterUser(&server.User{Username: "natron"})
	case presents(g.s.cfg.Token):
		c.RegisterUser(&server.User{Username: "client", Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: append([]string{"_INBOX.>"}, g.s.cfg.Publish...)},
			Subscribe: &server.SubjectPermission{Allow: append([]string{"_INBOX.>"}, g.s.cfg.Subscribe...)},
		}})
	default:
		return false
	}
	return true
}
