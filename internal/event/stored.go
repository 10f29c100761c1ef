package event

import (
	"encoding/json"

	"github.com/natron/natron/internal/salt/verdict"
)

// A Stored is an event whose data has not been read, and may be compressed.
type Stored struct {
	// Envelope is the event without its Data.
	Envelope Event

	data   section
	judged *judged
}

// judged is what is known of a return without reading it. It is never changed.
type judged struct {
	judgement verdict.Judgement
	ids       section // verdict.StateIDs as JSON; empty if there are none
	of        []byte  // the data, in an Event
}

func judge(data []byte) *judged {
	judgement, ids := verdict.Judge(data)
	j := &judged{judgement: judgement, of: data}
	if len(ids.Changed)+len(ids.Failed) > 0 {
		text, _ := json.Marshal(ids) // strings always encode
		j.ids = pack(text)
	}
	return j
}

// isOf reports whether data is the very slice that was judged. A program may give an Event other Data.
func (j *judged) isOf(data []byte) bool {
	return j != nil && len(data) > 0 && len(j.of) == len(data) && &j.of[0] == &data[0]
}

// AsStored returns an event that is at hand as a Stored.
func AsStored(e Event) Stored {
	stored := Stored{Envelope: e, data: section{stored: e.Data}}
	stored.Envelope.Data = nil
	stored.Envelope.judged = nil
	if e.judged.isOf(e.Data) {
		stored.judged = e.judged
	}
	return stored
}

// Size returns the bytes of the event's data.
func (s Stored) Size() int { return s.data.size() }

// Open returns the event with its data.
func (s Stored) Open() (Event, error) {
	e := s.Envelope
	data, err := s.data.open()
	if err != nil {
		return Event{}, damaged(e.Seq, err)
	}
	e.Data = data
	if s.judged != nil {
		e.judged = &judged{judgement: s.judged.judgement, ids: s.judged.ids, of: data}
	}
	return e, nil
}

// Judged returns what is known of the event, taken as a return. Only one that was
// stored without a judgement has its data read.
func (s Stored) Judged() (Judged, error) {
	j := s.judged
	if j == nil {
		e, err := s.Open()
		if err != nil {
			return Judged{}, err
		}
		j = judge(e.Data)
	}
	return Judged{Judgement: j.judgement, seq: s.Envelope.Seq, ids: j.ids}, nil
}

// A Judged is the judgement of a return, and the way to its state ids.
type Judged struct {
	verdict.Judgement
	seq uint64
	ids section
}

// IDsSize returns the bytes that the state ids take as JSON.
func (j Judged) IDsSize() int { return j.ids.size() }

// IDs reads the ids of the states that changed or failed.
func (j Judged) IDs() (verdict.StateIDs, error) {
	var ids verdict.StateIDs
	text, err := j.ids.open()
	if err == nil && len(text) > 0 {
		err = json.Unmarshal(text, &ids)
	}
	if err != nil {
		return verdict.StateIDs{}, damaged(j.seq, err)
	}
	return ids, nil
}
