package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"

	"github.com/natron/natron/internal/control"
)

// A failure is the body of an error, and the last line of a list that broke off.
type failure struct {
	Error string `json:"error"`
	// Forbidden stands for the status 403, which a list that has begun can no longer give.
	Forbidden bool `json:"forbidden,omitempty"`
}

func failureOf(err error) failure {
	return failure{Error: err.Error(), Forbidden: control.KindOf(err) == control.Forbidden}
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
	return replyLines(w, items, limit, func(item T, w io.Writer) error { return newEncoder(w).Encode(item) })
}

// replyLines is replyList for items that write their own lines.
func replyLines[T any](w http.ResponseWriter, items iter.Seq2[T, error], limit int, write func(T, io.Writer) error) error {
	w.Header().Set("Content-Type", "application/jsonl")
	enc := newEncoder(w)
	written := 0
	for item, err := range items {
		if err == nil {
			err = writeWhole(w, func(w io.Writer) error { return write(item, w) })
		}
		switch {
		case err != nil && written == 0:
			return err
		case errors.Is(err, context.Canceled):
			return enc.Encode(failure{Error: "natron is shutting down"})
		case err != nil:
			return enc.Encode(failureOf(err))
		}
		written++
		if written == limit {
			break
		}
	}
	return nil
}

// writeWhole returns the error of write only if nothing was written. A value that is
// half sent cannot be taken back, so the connection is then broken for the client to notice.
func writeWhole(w io.Writer, write func(io.Writer) error) error {
	watched := &watchedWriter{Writer: w}
	err := write(watched)
	if err != nil && watched.wasUsed {
		panic(http.ErrAbortHandler)
	}
	return err
}

type watchedWriter struct {
	io.Writer
	wasUsed bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.wasUsed = true
	return w.Writer.Write(p)
}

// replySlice is replyList for items that are all at hand.
func replySlice[T any](w http.ResponseWriter, items []T) error {
	return replyList(w, each(items), noLimit)
}

func each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}
