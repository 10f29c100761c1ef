package api

import (
	"net/http"

	"github.com/natron/natron/reactor"
)

func listSilences(w http.ResponseWriter, r request) error {
	silences, err := r.caller.Silences(r.Context())
	if err != nil {
		return err
	}
	return replySlice(w, silences)
}

// An AddedSilence is in force, even if Warning says that it may be mistyped.
type AddedSilence struct {
	reactor.Silence
	Warning string `json:"warning,omitempty"`
}

func addSilence(w http.ResponseWriter, r request) error {
	var silence reactor.Silence
	if err := decode(w, r, &silence); err != nil {
		return err
	}
	added, err := r.caller.Named(silence.By).AddSilence(r.Context(), silence)
	if err != nil {
		return err
	}
	warnings, _ := r.caller.SilenceWarnings(r.Context(), added) // it is in force, so the request has succeeded
	reply(w, http.StatusCreated, AddedSilence{Silence: added, Warning: warnings[added.ID]})
	return nil
}

func removeSilence(w http.ResponseWriter, r request) error {
	if err := r.caller.RemoveSilence(r.Context(), r.PathValue("id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
