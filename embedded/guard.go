package embedded

import (
	"crypto/subtle"
	"math"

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
	case presents(g.s.token()):
		c.RegisterUser(&server.User{Username: "client", Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: append([]string{"_INBOX.>"}, g.s.cfg.Publish...)},
			Subscribe: &server.SubjectPermission{Allow: append([]string{"_INBOX.>"}, g.s.cfg.Subscribe...)},
		}})
	default:
		return false
	}
	return true
}

// SetToken replaces Config.Token, and disconnects the clients that came in with the old one.
func (s *Server) SetToken(token string) {
	s.mu.Lock()
	s.cfg.Token = token
	s.mu.Unlock()

	ns := s.current()
	clients, err := ns.Connz(&server.ConnzOptions{Limit: math.MaxInt32})
	if err != nil {
		s.cfg.Logger.Warn("clients with the old token may still be connected", "error", err)
		return
	}
	for _, client := range clients.Conns {
		isInProcess := client.IP == ""
		if !isInProcess {
			_ = ns.DisconnectClientByID(client.Cid) // it may have left already
		}
	}
}

func (s *Server) token() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cfg.Token
}
