package api

import "net/http"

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
	if err := r.caller.Backup(r.Context(), w); err != nil {
		w.Header().Set(backupErrorTrailer, err.Error())
	}
	return nil
}
