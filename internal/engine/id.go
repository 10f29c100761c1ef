package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A RunID is written 1042-1: the first run made by event number 1042. A message
// that a run could not deliver is a run of its own, such as 1042-1.3.
type RunID struct {
	Seq uint64
	N   uint32
	// Part is the number, from 1, of the step whose message was lost.
	Part uint32
}

// ParseRunID reads what String writes.
func ParseRunID(s string) (RunID, error) {
	var id RunID
	err := id.UnmarshalText([]byte(s))
	return id, err
}

// IsZero reports whether id is the zero value, which no run has.
func (id RunID) IsZero() bool { return id == RunID{} }

// IsRedelivery reports whether the run stands for a message that was not delivered.
func (id RunID) IsRedelivery() bool { return id.Part > 0 }

func (id RunID) String() string {
	s := strconv.FormatUint(id.Seq, 10) + "-" + strconv.Itoa(int(id.N))
	if id.IsRedelivery() {
		s += "." + strconv.Itoa(int(id.Part))
	}
	return s
}

// MarshalText implements encoding.TextMarshaler.
func (id RunID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *RunID) UnmarshalText(text []byte) error {
	seqText, rest, _ := strings.Cut(string(text), "-")
	nText, partText, _ := strings.Cut(rest, ".")
	seq, badSeq := strconv.ParseUint(seqText, 10, 64)
	n, badN := strconv.ParseUint(nText, 10, 31)
	part, badPart := strconv.ParseUint(cmp.Or(partText, "0"), 10, 31)
	if errors.Join(badSeq, badN, badPart) != nil {
		return fmt.Errorf("%q is not a run id, which looks like 1042-1", text)
	}
	*id = RunID{Seq: seq, N: uint32(n), Part: uint32(part)}
	return nil
}

// Compare orders ids by age.
func (id RunID) Compare(other RunID) int {
	return cmp.Or(
		cmp.Compare(id.Seq, other.Seq),
		cmp.Compare(id.N, other.N),
		cmp.Compare(id.Part, other.Part),
	)
}

// A Span is the sequence numbers from First to Last. It is stored as a pair.
type Span struct{ First, Last uint64 }

// IsZero reports whether the span is not set.
func (s Span) IsZero() bool { return s.Last == 0 }

// Contains reports whether seq lies in the span.
func (s Span) Contains(seq uint64) bool { return s.First <= seq && seq <= s.Last }

// MarshalJSON implements json.Marshaler.
func (s Span) MarshalJSON() ([]byte, error) { return json.Marshal([2]uint64{s.First, s.Last}) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Span) UnmarshalJSON(text []byte) error {
	var pair [2]uint64
	err := json.Unmarshal(text, &pair)
	*s = Span{First: pair[0], Last: pair[1]}
	return err
}
