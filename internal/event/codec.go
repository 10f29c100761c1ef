package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/compress"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/salt/verdict"
)

// minCompressed is the size from which a part of an event is stored compressed.
const minCompressed = 4 << 10

// An envelope is the first line of a stored event. A return's state ids follow
// it, and then the data, so reading the envelope never has to touch either.
type envelope struct {
	Format   int       `json:"v"`
	ID       string    `json:"id"`
	Tag      string    `json:"tag"`
	Time     time.Time `json:"time"`
	Source   Source    `json:"source"`
	Cause    *Cause    `json:"cause,omitempty"`
	Minion   string    `json:"minion,omitempty"`
	Jobs     []string  `json:"jobs,omitempty"`
	Reserved bool      `json:"reserved,omitempty"`

	// Format 1 has none of these.
	Sender      *audit.Actor       `json:"sender,omitempty"`
	Master      string             `json:"master,omitempty"`
	Judgement   *verdict.Judgement `json:"judgement,omitempty"`
	IDsLength   int                `json:"ids_length,omitempty"` // as they are stored
	IDsExpanded int                `json:"ids_expanded,omitempty"`
	Expanded    int                `json:"expanded,omitempty"` // of the data
	Copies      mask.Copies        `json:"copies,omitempty"`
}

func envelopeOf(e Event, format int) envelope {
	return envelope{
		Format:   format,
		ID:       e.ID,
		Tag:      e.Tag,
		Time:     e.Time,
		Source:   e.Source,
		Cause:    e.Cause,
		Minion:   e.Minion,
		Master:   e.Master,
		Jobs:     e.Jobs,
		Reserved: e.Reserved,
		Copies:   e.copies,
		Sender:   e.sender,
	}
}

func (env envelope) followedBy(parts ...[]byte) ([]byte, error) {
	head, err := json.Marshal(env)
	if err != nil {
		return nil, fmt.Errorf("encode event: %w", err)
	}
	return slices.Concat(append([][]byte{head, {'\n'}}, parts...)...), nil
}

// A section is a part of a stored event, which may be compressed.
type section struct {
	stored   []byte
	expanded int // its size once decompressed; 0 if it is not compressed
}

func pack(text []byte) section {
	if len(text) >= minCompressed {
		if packed := compress.Encode(nil, text); len(packed) < len(text) {
			return section{stored: packed, expanded: len(text)}
		}
	}
	return section{stored: text}
}

func (s section) size() int { return max(s.expanded, len(s.stored)) }

func (s section) open() ([]byte, error) {
	if s.expanded == 0 {
		return s.stored, nil
	}
	const slack = 16 // lets the decoder copy in whole words
	room := min(max(s.expanded, 0), MaxSize) + slack
	return compress.Decode(make([]byte, 0, room), s.stored)
}

// PlainSize returns the bytes that e takes to store with no compression and no judgement.
func PlainSize(e Event, format int) (int, error) {
	head, err := envelopeOf(e, format).followedBy()
	return len(head) + len(e.Data), err
}

// Encode returns e as it is stored. If e is a return it is judged, and keeps the
// judgement. The result fits in limit bytes if PlainSize does.
func Encode(e *Event, format, limit int) ([]byte, error) {
	env := envelopeOf(*e, format)
	data := pack(e.Data)
	env.Expanded = data.expanded
	var ids section
	e.judged = nil
	if verdict.IsReturnTag(e.Tag) || IsCachedReturn(*e) {
		e.judged = judge(e.Data)
		e.judged.explainWithout(e.copies)
		ids = e.judged.ids
		env.Judgement = &e.judged.judgement
		env.IDsLength = len(ids.stored)
		env.IDsExpanded = ids.expanded
	}
	text, err := env.followedBy(ids.stored, data.stored)
	if len(text) > limit {
		return envelopeOf(*e, format).followedBy(e.Data)
	}
	return text, err
}

// Parse reads the envelope of the event that is stored at seq. It fails if
// checkFormat refuses the format.
func Parse(seq uint64, text []byte, checkFormat func(int) error) (Stored, error) {
	head, body, _ := bytes.Cut(text, []byte{'\n'})
	var env envelope
	if err := json.Unmarshal(head, &env); err != nil {
		return Stored{}, damaged(seq, err)
	}
	if err := checkFormat(env.Format); err != nil {
		return Stored{}, err
	}
	if env.IDsLength < 0 || env.IDsLength > len(body) {
		return Stored{}, damaged(seq, errors.New("it is shorter than its envelope says"))
	}
	stored := Stored{
		Envelope: Event{
			ID:       env.ID,
			Tag:      env.Tag,
			Time:     env.Time,
			Source:   env.Source,
			Cause:    env.Cause,
			Minion:   env.Minion,
			Master:   env.Master,
			Jobs:     env.Jobs,
			Reserved: env.Reserved,
			Seq:      seq,
			copies:   env.Copies,
			sender:   env.Sender,
		},
		data: section{stored: body[env.IDsLength:], expanded: env.Expanded},
	}
	if env.Judgement != nil {
		ids := section{stored: body[:env.IDsLength], expanded: env.IDsExpanded}
		stored.judged = &judged{judgement: *env.Judgement, ids: ids}
	}
	return stored, nil
}

// A DamagedError reports a stored event that is not as it was written.
type DamagedError struct {
	Seq   uint64
	Cause error
}

func (e *DamagedError) Error() string { return fmt.Sprintf("stored event %d: %v", e.Seq, e.Cause) }

func damaged(seq uint64, cause error) error { return &DamagedError{Seq: seq, Cause: cause} }
