// Package api serves the admin API, and has the client that commands use. It is a
// door to package control, and only turns requests into calls and results into JSON.
//
// Lists are JSON Lines, so that neither side has to hold all of one.
package api

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/ui/web"
)

// The types that the API sends and takes as they are.
type (
	// A Submission is an event to send.
	Submission = control.Submission
	// A Rule describes a rule that is in use.
	Rule = control.Rule
	// Status is the state of an instance, and of the reactor that it is part of.
	Status = control.Status
)

// A Server is the API's handlers. All fields are required.
type Server struct {
	Control *control.Control
	Logger  *slog.Logger
}

// A handler writes the answer to a request, or else returns an error.
type handler func(http.ResponseWriter, request) error

// A request is one that bears a good token.
type request struct {
	*http.Request
	caller *control.Caller
}

func (s *Server) routes() map[string]handler {
	return map[string]handler{
		"POST /api/v1/events":              sendEvents,
		"GET /api/v1/events":               listing(listEvents, "tag", "minion", "since", "until", "where", "limit", "cursor", "follow", "unmasked"),
		"GET /api/v1/runs":                 listing(listRuns, "rule", "status", "event", "parent", "minion", "key", "since", "until", "limit", "cursor", "results"),
		"POST /api/v1/runs/wait":           waitForRuns,
		"POST /api/v1/runs/{action}":       changeRuns,
		"GET /api/v1/runs/{id}":            showRun,
		"POST /api/v1/runs/{id}/{action}":  s.changeRun,
		"GET /api/v1/minions":              listing(listMinions, "glob", "state", "highstate", "key", "drifted", "limit", "cursor"),
		"GET /api/v1/minions/{id}":         showMinion,
		"GET /api/v1/minions/{id}/history": listing(listHistory, "since", "until", "limit", "cursor"),
		"GET /api/v1/fleet":                showFleet,
		"GET /api/v1/fleet/causes":         listing(listCauses, "glob"),
		"GET /api/v1/silences":             listing(listSilences),
		"POST /api/v1/silences":            addSilence,
		"DELETE /api/v1/silences/{id}":     removeSilence,
		"GET /api/v1/rules":                listing(listRules),
		"POST /api/v1/rules/{name}/run":    startRule,
		"POST /api/v1/rules/{name}/plan":   planRule,
		"GET /api/v1/flows":                listing(listFlows),
		"GET /api/v1/audit":                listing(listAudit, "since", "user", "action", "before", "limit"),
		"GET /api/v1/status":               showStatus,
		"GET /api/v1/whoami":               whoami,
		"GET /api/v1/backup":               backup,
	}
}

// Routes lists the patterns that need a token, for the test of who may use each.
func Routes() []string { return slices.Sorted(maps.Keys(new(Server).routes())) }

// Register gives the API every path of mux under /api/, and the two health checks.
func (s *Server) Register(mux *http.ServeMux) {
	for pattern, h := range s.routes() {
		mux.Handle(pattern, s.guard(h))
	}
	mux.Handle("/api/", s.guard(noSuchRoute))
	mux.HandleFunc("GET /healthz", healthz)
	mux.HandleFunc("GET /readyz", s.readyz)
}

// guard lets only those with a token through to h, and answers its error.
func (s *Server) guard(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")

		caller, err := s.identify(r)
		if err == nil {
			err = h(w, request{Request: r, caller: caller})
		}
		if err != nil {
			status := web.Failure(w, err)
			reply(w, status, failureOf(err))
		}
	})
}

func noSuchRoute(_ http.ResponseWriter, r request) error {
	return control.Mark(control.NotFound, fmt.Errorf("the API has no %s %s", r.Method, r.URL.Path))
}

func healthz(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (s *Server) readyz(w http.ResponseWriter, _ *http.Request) {
	if err := s.Control.Ready(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}
