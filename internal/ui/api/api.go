// Package api serves the admin API, and has the client that commands use.
// Lists are JSON Lines, so that neither side has to hold all of one.
package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/reactor"
)

// A Server is the admin listener's handlers. All fields but the last two are required.
type Server struct {
	Bus     *bus.Bus
	Reactor *reactor.Reactor
	Token   string
	Version string
	DryRun  bool
	// Ready returns nil once events are accepted, rules run and Salt is connected.
	Ready func() error
	// ReloadError returns why the rules on disk are not the ones in use, or nil.
	ReloadError func() error

	Metrics http.Handler
	// Console gets every path outside the API, and guards itself.
	Console http.Handler
}

// A handler returns an error in place of writing an answer.
type handler func(http.ResponseWriter, *http.Request) error

func (s *Server) routes() map[string]handler {
	return map[string]handler{
		"POST /api/v1/events":             s.sendEvents,
		"GET /api/v1/events":              s.listEvents,
		"GET /api/v1/runs":                s.listRuns,
		"POST /api/v1/runs/wait":          s.waitForRuns,
		"GET /api/v1/runs/{id}":           s.showRun,
		"POST /api/v1/runs/{id}/{action}": s.changeRun,
		"GET /api/v1/silences":            s.listSilences,
		"POST /api/v1/silences":           s.addSilence,
		"DELETE /api/v1/silences/{id}":    s.removeSilence,
		"GET /api/v1/rules":               s.listRules,
		"GET /api/v1/status":              s.showStatus,
		"GET /api/v1/backup":              s.backup,
	}
}

// Handler returns the listener's handler.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, h := range s.routes() {
		mux.Handle(pattern, s.guard(h))
	}
	mux.Handle("/api/", s.guard(func(_ http.ResponseWriter, r *http.Request) error {
		return statusError{http.StatusNotFound, fmt.Errorf("the API has no %s %s", r.Method, r.URL.Path)}
	}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	if s.Metrics != nil {
		mux.Handle("GET /metrics", s.Metrics)
	}
	if s.Console != nil {
		mux.Handle("/", s.Console)
	}
	return mux
}

// IsToken reports whether text is the admin token, in a time that tells nothing of it.
func (s *Server) IsToken(text string) bool {
	got, want := sha256.Sum256([]byte(text)), sha256.Sum256([]byte(s.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && text != ""
}

// Authorized reports whether r bears the admin token.
func (s *Server) Authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && s.IsToken(token)
}

func (s *Server) guard(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if !s.Authorized(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			reply(w, http.StatusUnauthorized, failure{"the admin token is wrong or missing"})
			return
		}
		if err := h(w, r); err != nil {
			status := StatusOf(err)
			if status == http.StatusServiceUnavailable {
				w.Header().Set("Retry-After", "1")
			}
			reply(w, status, failure{err.Error()})
		}
	})
}

// A failure is the body of an error, and the last line of a list that broke off.
type failure struct {
	Error string `json:"error"`
}

type statusError struct {
	status int
	error
}

// WithStatus has StatusOf give status for err.
func WithStatus(status int, err error) error { return statusError{status, err} }

func badRequest(err error) error { return statusError{http.StatusBadRequest, err} }

// StatusOf returns the HTTP status that answers err.
func StatusOf(err error) int {
	known, isKnown := errors.AsType[statusError](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge || errors.Is(err, bus.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case isKnown:
		return known.status
	case errors.Is(err, reactor.ErrNoRun) || errors.Is(err, bus.ErrGone):
		return http.StatusNotFound
	case errors.Is(err, reactor.ErrRefused):
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

func (e statusError) Unwrap() error { return e.error }

func encoder(w http.ResponseWriter) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = encoder(w).Encode(body) // the client has gone
}

const maxBody = bus.MaxEventSize + 1<<20

// decode passes over nothing in silence: a silence with a misspelt key would hold back every rule.
func decode(w http.ResponseWriter, r *http.Request, into any) error {
	dec := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
	dec.DisallowUnknownFields()
	err := dec.Decode(into)
	if err == nil && dec.More() {
		err = errors.New("there is more after the first value: put several events in one array")
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return bus.ErrTooLarge
	} else if err != nil {
		return badRequest(fmt.Errorf("read the request's JSON: %w", err))
	}
	return nil
}

// replyList writes up to limit items as JSON Lines. 0 means all.
func replyList[T any](w http.ResponseWriter, items iter.Seq2[T, error], limit int) error {
	w.Header().Set("Content-Type", "application/jsonl")
	enc, n := encoder(w), 0
	for item, err := range items {
		switch {
		case err != nil && n == 0:
			return err
		case errors.Is(err, context.Canceled):
			return enc.Encode(failure{"natron is shutting down"})
		case err != nil:
			return enc.Encode(failure{err.Error()})
		}
		if n++; enc.Encode(item) != nil || n == limit {
			break
		}
	}
	return nil
}

// all adapts a slice and its error to replyList.
func all[T any](items []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}
