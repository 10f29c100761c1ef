package api

import (
	"net/http"

	"github.com/natron/natron/internal/control"
)

func listRules(w http.ResponseWriter, r request) error {
	rules, err := r.caller.Rules()
	if err != nil {
		return err
	}
	return replySlice(w, rules)
}

func listFlows(w http.ResponseWriter, r request) error {
	flows, err := r.caller.Flows()
	if err != nil {
		return err
	}
	return replySlice(w, flows)
}

// A Start asks for a rule to be run by hand.
type Start struct {
	control.Start
	By string `json:"by,omitempty"`
}

func startRule(w http.ResponseWriter, r request) error {
	var start Start
	if err := decodeIfGiven(w, r, &start); err != nil {
		return err
	}
	started, err := r.caller.Named(start.By).StartRule(r.Context(), r.PathValue("name"), start.Start)
	if err != nil {
		return err
	}
	reply(w, http.StatusAccepted, started)
	return nil
}

func planRule(w http.ResponseWriter, r request) error {
	var start Start
	if err := decodeIfGiven(w, r, &start); err != nil {
		return err
	}
	made, err := r.caller.Named(start.By).PlanRule(r.Context(), r.PathValue("name"), start.Start)
	if err != nil {
		return err
	}
	reply(w, http.StatusOK, made)
	return nil
}
