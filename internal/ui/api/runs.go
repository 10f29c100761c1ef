package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/natron/natron/reactor"
)

func (s *Server) listRuns(w http.ResponseWriter, r *http.Request) error {
	limit, err := limitOf(r)
	if err = cmp.Or(err, checkSwitches(r, "results")); err != nil {
		return err
	}
	q := r.URL.Query()
	query := reactor.Query{Rule: q.Get("rule"), Status: q.Get("status"), Event: q.Get("event"), Results: q.Get("results") != "false"}
	return asBadRequest(replyList(w, s.Reactor.Runs(r.Context(), query), limit))
}

// asBadRequest is for calls that the reactor refuses for what they say, and not for how things stand.
func asBadRequest(err error) error {
	if errors.Is(err, reactor.ErrRefused) {
		return badRequest(err)
	}
	return err
}

type waitRequest struct {
	Events []string `json:"events"`
}

func (s *Server) waitForRuns(w http.ResponseWriter, r *http.Request) error {
	var body waitRequest
	if err := decode(w, r, &body); err != nil {
		return err
	}
	return replyList(w, all(s.Reactor.Wait(r.Context(), body.Events...)), 0)
}

func (s *Server) showRun(w http.ResponseWriter, r *http.Request) error {
	run, err := s.Reactor.Show(r.Context(), r.PathValue("id"))
	if err == nil {
		reply(w, http.StatusOK, run)
	}
	return err
}

type changeRequest struct {
	By string `json:"by"`
}

// Actions returns what can be done to a run, by name.
func Actions(r *reactor.Reactor) map[string]func(ctx context.Context, id, by string) error {
	return map[string]func(context.Context, string, string) error{
		"retry": r.Retry, "cancel": r.Cancel, "dismiss": r.Dismiss, "approve": r.Approve, "deny": r.Deny,
	}
}

func (s *Server) changeRun(w http.ResponseWriter, r *http.Request) error {
	action := Actions(s.Reactor)[r.PathValue("action")]
	if action == nil {
		return statusError{http.StatusNotFound, fmt.Errorf("a run has no action %q", r.PathValue("action"))}
	}
	var body changeRequest
	if err := decode(w, r, &body); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := action(r.Context(), r.PathValue("id"), body.By); err != nil {
		return err
	}
	return s.showRun(w, r)
}

func (s *Server) listSilences(w http.ResponseWriter, r *http.Request) error {
	return replyList(w, all(s.Reactor.Silences(r.Context())), 0)
}

func (s *Server) addSilence(w http.ResponseWriter, r *http.Request) error {
	var silence reactor.Silence
	if err := decode(w, r, &silence); err != nil {
		return err
	}
	if silence.Rule == "" && silence.Key == "" {
		return badRequest(errors.New(`give a rule or a key; the rule "*" silences everything`))
	}
	silence, err := s.Reactor.AddSilence(r.Context(), silence)
	if err == nil {
		reply(w, http.StatusCreated, silence)
	}
	return asBadRequest(err)
}

func (s *Server) removeSilence(w http.ResponseWriter, r *http.Request) error {
	err := s.Reactor.RemoveSilence(r.Context(), r.PathValue("id"))
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
