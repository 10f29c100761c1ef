package api

import (
	"context"
	"net/http"

	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
)

// Status is the state of an instance, and of the reactor that it is part of.
type Status struct {
	Version string `json:"version"`
	DryRun  bool   `json:"dry_run"`
	// NotReady is why /readyz fails, and ReloadError why the rules on disk are not in use.
	NotReady    string `json:"not_ready"`
	ReloadError string `json:"reload_error"`
	Rules       int    `json:"rules"`
	reactor.Status
}

// Status reports on the service. With an error, it still has what this instance knows by itself.
func (s *Server) Status(ctx context.Context) (status Status, err error) {
	status = Status{Version: s.Version, DryRun: s.DryRun, Rules: len(s.Reactor.Rules().Rules())}
	if err := s.Ready(); err != nil {
		status.NotReady = err.Error()
	}
	if err := s.ReloadError(); err != nil {
		status.ReloadError = err.Error()
	}
	status.Status, err = s.Reactor.Status(ctx)
	return status, err
}

func (s *Server) showStatus(w http.ResponseWriter, r *http.Request) error {
	status, err := s.Status(r.Context())
	if err == nil {
		reply(w, http.StatusOK, status)
	}
	return err
}

// A Rule describes a rule that is in use.
type Rule struct {
	Name string   `json:"name"`
	On   []string `json:"on"`
	File string   `json:"file"`
	Line int      `json:"line"`
	Hash string   `json:"hash"`
}

func (s *Server) listRules(w http.ResponseWriter, _ *http.Request) error {
	var list []Rule
	for _, r := range s.Reactor.Rules().Rules() {
		list = append(list, Rule{r.Name, r.On, r.File, r.Line, r.Hash})
	}
	return replyList(w, all(list, nil), 0)
}

func (s *Server) backup(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/gzip")
	w.Header().Set("Trailer", backupErrorTrailer)
	if err := store.Of(s.Bus).Backup(r.Context(), w); err != nil {
		w.Header().Set(backupErrorTrailer, err.Error())
	}
	return nil
}

const backupErrorTrailer = "Natron-Error"
