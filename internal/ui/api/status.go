package api

import (
	"net/http"

	"github.com/natron/natron/internal/control"
)

func showStatus(w http.ResponseWriter, r request) error {
	status, err := r.caller.Status(r.Context())
	if err != nil {
		return err
	}
	reply(w, http.StatusOK, status)
	return nil
}

// backupErrorTrailer says why a backup broke off, since its status has been sent by then.
const backupErrorTrailer = "Natron-Error"

func backup(w http.ResponseWriter, r request) error {
	w.Header().Set("Content-Type", "application/gzip")
	w.Header().Set("Trailer", backupErrorTrailer)
	body := &watchedWriter{Writer: w}
	err := r.caller.Backup(r.Context(), body)
	if control.KindOf(err) == control.Forbidden && !body.wasUsed {
		w.Header().Del("Trailer")
		return err
	}
	if err != nil {
		w.Header().Set(backupErrorTrailer, err.Error())
	}
	return nil
}
