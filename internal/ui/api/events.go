package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/natron/natron/internal/control"
)

// accepted has the id of an event that was sent alone, or the ids of an array.
type accepted struct {
	ID  string   `json:"id,omitempty"`
	IDs []string `json:"ids,omitzero"`
}

func sendEvents(w http.ResponseWriter, r request) error {
	var body json.RawMessage
	if err := decode(w, r, &body); err != nil {
		return err
	}
	isArray := bytes.HasPrefix(body, []byte("["))
	if !isArray {
		body = slices.Concat([]byte("["), body, []byte("]"))
	}
	var submissions []Submission
	if err := json.Unmarshal(body, &submissions); err != nil {
		return invalid(fmt.Errorf(`want {"tag", "data"} or a list of them: %w`, err))
	}

	ids, err := r.caller.Send(r.Context(), submissions)
	if err != nil {
		return err
	}
	if isArray {
		reply(w, http.StatusAccepted, accepted{IDs: ids})
	} else {
		reply(w, http.StatusAccepted, accepted{ID: ids[0]})
	}
	return nil
}

func listEvents(w http.ResponseWriter, r request) error {
	search, err := eventSearchOf(r)
	if err != nil {
		return err
	}
	switch {
	case r.param("follow") == "true":
		flush := http.NewResponseController(w).Flush
		return replyList(w, r.caller.FollowEvents(r.Context(), search, flush), noLimit)
	case search.IsPaged():
		return listEventPage(w, r, search)
	default:
		return replyList(w, r.caller.Events(r.Context(), search.EventFilter), noLimit)
	}
}

func listEventPage(w http.ResponseWriter, r request, search control.EventSearch) error {
	found, err := r.caller.SearchEvents(r.Context(), search)
	if err != nil {
		return err
	}
	setPageHeaders(w, found.Page)
	setText(w, stoppedHeader, timeParam(found.StoppedAt))
	setText(w, whereErrorHeader, found.WhereError)
	return replyList(w, found.OldestFirst, noLimit)
}

func eventSearchOf(r request) (control.EventSearch, error) {
	paging, pagingErr := r.paging()
	since, until, spanErr := r.span()
	filter := control.EventFilter{
		Tag:      r.param("tag"),
		Minion:   r.param("minion"),
		Since:    since,
		Until:    until,
		Where:    r.param("where"),
		Unmasked: r.param("unmasked") == "true",
	}
	err := cmp.Or(pagingErr, r.checkBooleans("follow", "unmasked"), spanErr)
	return control.EventSearch{EventFilter: filter, Paging: paging}, err
}
