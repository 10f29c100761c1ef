package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/ui/web"
)

// localUserHeader has the name, escaped as in a query, of whoever runs a command. It
// labels the admin token. Unlike "by" it is no claim, so with a user's token it is ignored.
const localUserHeader = "Natron-Local-User"

// identify finds out who asks.
func (s *Server) identify(r *http.Request) (*control.Caller, error) {
	caller, err := s.Control.Authenticate(control.Attempt{Token: web.BearerToken(r), Via: control.ViaAPI, From: r.RemoteAddr})
	if err != nil || caller.Person().Verified {
		return caller, err
	}
	label, _ := url.QueryUnescape(r.Header.Get(localUserHeader)) // without one, the name is "admin"
	return caller.Named(label), nil
}

func whoami(w http.ResponseWriter, r request) error {
	reply(w, http.StatusOK, r.caller.Person())
	return nil
}

// Whoami returns who the service takes the client for.
func (c *Client) Whoami(ctx context.Context) (control.Person, error) {
	return one[control.Person](ctx, c, http.MethodGet, "/whoami", nil)
}
