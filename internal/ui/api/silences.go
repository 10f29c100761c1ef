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

func addSilence(w http.ResponseWriter, r request) error {
	var silence reactor.Silence
	if err := decode(w, r, &silence); err != nil {
		return err
	}
	added, err := r.caller.Named(silence.By).AddSilence(r.Context(), silence)
	if err != nil {
		return err
	}
	reply(w, http.StatusCreated, added)
	return nil
}

func removeSilence(w http.ResponseWriter, r request) error {
	if err := r.caller.RemoveSilence(r.Context(), r.PathValue("id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
