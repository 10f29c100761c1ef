package eventfile

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/natron/natron/internal/event"
)

// ReadCopies is Read for events that will only be looked at. Each keeps what is
// written beside its tag and data, as `natron events --json` prints that.
func ReadCopies(r io.Reader, name string) iter.Seq2[event.Event, error] {
	return read(r, name, record.copy)
}

func (r record) copy() (event.Event, error) {
	e, err := r.event()
	if err != nil || r.tag != "" {
		return e, err
	}
	written := struct {
		Seq    uint64       `json:"seq"`
		ID     string       `json:"id"`
		Time   time.Time    `json:"time"`
		Source event.Source `json:"source"`
		Minion string       `json:"minion"`
		Cause  *event.Cause `json:"cause"`
	}{ID: e.ID, Minion: e.Minion}
	if err := json.Unmarshal(r.object, &written); err != nil {
		return event.Event{}, fmt.Errorf("beside the event's tag and data: %w", err)
	}
	e.Seq = written.Seq
	e.ID = written.ID
	e.Time = written.Time
	e.Minion = written.Minion
	e.Cause = written.Cause
	if written.Source == event.SourceManual {
		e.Source = written.Source
	}
	return e, nil
}
