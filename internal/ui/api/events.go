package api

import (
	"bytes"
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
	query, err := eventQueryOf(r)
	if err != nil {
		return err
	}
	if r.param("follow") == "true" {
		flush := http.NewResponseController(w).Flush
		return replyList(w, r.caller.FollowEvents(r.Context(), query, flush), noLimit)
	}
	return replyList(w, r.caller.Events(r.Context(), query), noLimit)
}

func eventQueryOf(r request) (control.EventQuery, error) {
	limit, err := r.limit()
	if err != nil {
		return control.EventQuery{}, err
	}
	if err := r.checkBooleans("follow", "unmasked"); err != nil {
		return control.EventQuery{}, err
	}
	query := control.EventQuery{
		Tag:      r.param("tag"),
		Limit:    limit,
		Unmasked: r.param("unmasked") == "true",
	}
	if r.URL.Query().Has("since") {
		query.Since, err = ParseSince(r.param("since"))
		if err != nil {
			return control.EventQuery{}, invalid(err)
		}
	}
	return query, nil
}
