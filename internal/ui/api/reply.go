package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
)

// A failure is the body of an error, and the last line of a list that broke off.
type failure struct {
	Error string `json:"error"`
}

func newEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = newEncoder(w).Encode(body) // the client has gone
}

const noLimit = 0

// replyList writes up to limit items as JSON Lines. An error before the first is
// returned, to get a status of its own. After that the status has been sent, so
// an error becomes the last line.
func replyList[T any](w http.ResponseWriter, items iter.Seq2[T, error], limit int) error {
	w.Header().Set("Content-Type", "application/jsonl")
	enc := newEncoder(w)
	written := 0
	for item, err := range items {
		switch {
		case err != nil && written == 0:
			return err
		case errors.Is(err, context.Canceled):
			return enc.Encode(failure{Error: "natron is shutting down"})
		case err != nil:
			return enc.Encode(failure{Error: err.Error()})
		}

		clientGone := enc.Encode(item) != nil
		written++
		if clientGone || written == limit {
			break
		}
	}
	return nil
}

// replySlice is replyList for items that are all at hand.
func replySlice[T any](w http.ResponseWriter, items []T) error {
	each := func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
	return replyList(w, each, noLimit)
}
