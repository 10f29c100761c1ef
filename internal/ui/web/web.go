// Package web has what the API and the console must do alike over HTTP: read a
// token, and give each kind of failure its status.
package web

import (
	"errors"
	"net/http"
	"strings"

	"github.com/natron/natron/internal/control"
)

// BearerToken returns the token in r's Authorization header. It is empty if there is none.
func BearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

const (
	retryAfterSeconds = "1"
	guessAgainSeconds = "60"
)

// Failure returns the status that answers err. If that is one which may pass, it
// also says in w's header when to ask again.
func Failure(w http.ResponseWriter, err error) (status int) {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge
	}
	switch control.KindOf(err) {
	case control.Invalid:
		return http.StatusBadRequest
	case control.TooLarge:
		return http.StatusRequestEntityTooLarge
	case control.NotFound:
		return http.StatusNotFound
	case control.Conflict:
		return http.StatusConflict
	case control.Unauthenticated:
		w.Header().Set("WWW-Authenticate", "Bearer")
		return http.StatusUnauthorized
	case control.Forbidden:
		return http.StatusForbidden
	case control.TooMany:
		w.Header().Set("Retry-After", guessAgainSeconds)
		return http.StatusTooManyRequests
	case control.Transient:
		w.Header().Set("Retry-After", retryAfterSeconds)
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
