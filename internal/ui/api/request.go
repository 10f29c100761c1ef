package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/event"
)

// maxBody leaves room for the largest event, and the JSON around it.
const maxBody = event.MaxSize + 1<<20

func invalid(err error) error { return control.Mark(control.Invalid, err) }

// decode reads the request's body. It passes over nothing in silence: a silence
// with a misspelt key would hold back every rule.
func decode(w http.ResponseWriter, r request, into any) error {
	dec := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
	dec.DisallowUnknownFields()
	err := dec.Decode(into)
	if err == nil && dec.More() {
		err = errors.New("there is more after the first value: put several events in one array")
	}

	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return event.ErrTooLarge
	}
	if err != nil {
		return invalid(fmt.Errorf("read the request's JSON: %w", err))
	}
	return nil
}

// decodeIfGiven is decode for a body that may be left out.
func decodeIfGiven(w http.ResponseWriter, r request, into any) error {
	if err := decode(w, r, into); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// param returns a parameter of the URL. It is empty if it is not given.
func (r request) param(name string) string { return r.URL.Query().Get(name) }

// limit returns the parameter of that name, where 0 means all.
func (r request) limit() (int, error) {
	text := r.param("limit")
	limit, err := strconv.Atoi(cmp.Or(text, "0"))
	if err != nil || limit < 0 {
		return 0, invalid(fmt.Errorf("limit must be a whole number, not %q", text))
	}
	return limit, nil
}

// checkBooleans checks that each of the named parameters is true, false or not given.
func (r request) checkBooleans(names ...string) error {
	for _, name := range names {
		switch text := r.param(name); text {
		case "", "true", "false":
		default:
			return invalid(fmt.Errorf("%s must be true or false, not %q", name, text))
		}
	}
	return nil
}

// ParseSince reads a time, a date, or a duration that counts back from now.
func ParseSince(text string) (time.Time, error) {
	ago := func(d time.Duration) time.Time { return time.Now().Add(-d) }
	return duration.ParseTime(text, ago)
}
