package api

import (
	"cmp"
	"context"
	"io"
	"net/http"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/reactor"
)

// maxRunPage is the highest limit for which a list of runs has a cursor. A page is held in memory.
const maxRunPage = 10_000

func listRuns(w http.ResponseWriter, r request) error {
	paging, pagingErr := r.paging()
	query, queryErr := runQueryOf(r)
	if err := cmp.Or(pagingErr, r.checkBooleans("results"), queryErr); err != nil {
		return err
	}
	if paging.Limit == 0 || paging.Limit > maxRunPage {
		return listAllRuns(w, r, query, paging)
	}
	page, err := r.caller.SearchRuns(r.Context(), query, paging)
	if err != nil {
		return err
	}
	setPageHeaders(w, page)
	return replyLines(w, each(page.Items), noLimit, r.writeRun)
}

func listAllRuns(w http.ResponseWriter, r request, query reactor.Query, paging control.Paging) error {
	query.After = paging.Cursor
	incomplete, err := r.caller.RunsIncomplete(r.Context(), query)
	if err != nil {
		return err
	}
	setText(w, incompleteHeader, incomplete)
	err = replyLines(w, r.caller.Outlines(r.Context(), query), paging.Limit, r.writeRun)
	if control.KindOf(err) == control.Conflict { // a query is refused only for what it says
		return invalid(err)
	}
	return err
}

func runQueryOf(r request) (reactor.Query, error) {
	since, until, err := r.span()
	return reactor.Query{
		Rule:   r.param("rule"),
		Status: r.param("status"),
		Event:  r.param("event"),
		Parent: r.param("parent"),
		Minion: r.param("minion"),
		Key:    r.param("key"),
		Since:  since,
		Until:  until,
	}, err
}

// writeRun writes a run as one line, with its results unless the request says otherwise.
func (r request) writeRun(run reactor.Outline, w io.Writer) error {
	if r.param("results") == "false" {
		return newEncoder(w).Encode(run.Run)
	}
	return run.WriteJSON(r.Context(), w)
}

type waitRequest struct {
	Events []string `json:"events"`
}

func waitForRuns(w http.ResponseWriter, r request) error {
	if err := r.checkBooleans("results"); err != nil {
		return err
	}
	var body waitRequest
	if err := decode(w, r, &body); err != nil {
		return err
	}
	runs, err := r.caller.AwaitRuns(r.Context(), body.Events)
	if err != nil {
		return err
	}
	return replyLines(w, each(runs), noLimit, r.writeRun)
}

func showRun(w http.ResponseWriter, r request) error {
	if err := r.checkBooleans("summary", "brief"); err != nil {
		return err
	}
	switch {
	case r.param("summary") == "true":
		return showAs(w, r, r.caller.RunSummary)
	case r.param("brief") == "true":
		return showAs(w, r, r.caller.BriefRun)
	}
	run, err := r.caller.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return writeWhole(w, func(w io.Writer) error { return run.WriteJSON(r.Context(), w) })
}

func showAs(w http.ResponseWriter, r request, read func(context.Context, string) (reactor.Run, error)) error {
	run, err := read(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	reply(w, http.StatusOK, run)
	return nil
}

// ChangeOptions go with an action on a run.
type ChangeOptions struct {
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"`
	// Question and Step say what an approval or a denial is for.
	Question string `json:"question,omitempty"`
	Step     string `json:"step,omitempty"`
	reactor.RetryOptions
}

// changeRun answers with the changed run, or with no content if that cannot be
// read. An error would be a lie that does harm:
//
//  1. A script approves a run, and the approval is stored.
//  2. The owner goes away, so the run cannot be read.
//  3. The script gets 503, and asks again.
//  4. That is refused, so the script takes the run for one that was not approved.
func (s *Server) changeRun(w http.ResponseWriter, r request) error {
	action, err := control.ParseAction(r.PathValue("action"))
	if err != nil {
		return err
	}
	if err := r.checkBooleans("summary"); err != nil {
		return err
	}
	var body ChangeOptions
	if err := decodeIfGiven(w, r, &body); err != nil {
		return err
	}
	action, err = action.With(body.RetryOptions)
	if err != nil {
		return err
	}
	action, err = action.Because(body.Reason).For(body.Question, body.Step)
	if err != nil {
		return err
	}

	id := r.PathValue("id")
	if err := r.caller.Named(body.By).ChangeRun(r.Context(), id, action); err != nil {
		return err
	}
	if err := showRun(w, r); err != nil {
		s.Logger.Warn("a run was changed, and could not be shown afterwards", "run", id, "error", err)
		w.WriteHeader(http.StatusNoContent)
	}
	return nil
}
