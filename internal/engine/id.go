package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"
)

// A RunID is written 1042-1: the first run made by event number 1042. A child run
// adds its parent's step and its own part of that, as in 1042-1-roll-17. A message
// that a run could not deliver is a run of its own, such as 1042-1.3.
type RunID struct {
	Seq uint64
	N   uint32
	// Part is the number, from 1, of the step whose message was lost.
	Part uint32
	// Path has "-step-part" for each run above this one.
	Path string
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

// sender returns the id of the run that lost a redelivery's message, or else id itself.
func (id RunID) sender() RunID {
	id.Part = 0
	return id
}

// IsChild reports whether the run does a part of another run's step.
func (id RunID) IsChild() bool { return id.Path != "" && !id.IsRedelivery() }

// Child returns the id of the run that does one part of a step.
func (id RunID) Child(step, part string) RunID {
	id.Path += "-" + step + "-" + part
	return id
}

// Parent returns the id of the run whose step a child does a part of.
func (id RunID) Parent() RunID {
	step, part := id.Place()
	id.Path = strings.TrimSuffix(id.Path, "-"+step+"-"+part)
	return id
}

// Top returns the id of the run at the top of those above a child, or else id itself.
func (id RunID) Top() RunID {
	if id.IsChild() {
		id.Path = ""
	}
	return id
}

// Place returns the step of its parent that a child belongs to, and its part of that.
func (id RunID) Place() (step, part string) {
	for s, p := range id.levels() {
		step = s
		part = p
	}
	return step, part
}

// levels yields the step and the part of each run on the way down to this one.
func (id RunID) levels() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := strings.TrimPrefix(id.Path, "-"); rest != ""; {
			var step, part string
			step, rest, _ = strings.Cut(rest, "-")
			part, rest, _ = strings.Cut(rest, "-")
			if !yield(step, part) {
				return
			}
		}
	}
}

func (id RunID) String() string {
	s := strconv.FormatUint(id.Seq, 10) + "-" + strconv.Itoa(int(id.N)) + id.Path
	if id.IsRedelivery() {
		s += "." + strconv.Itoa(int(id.Part))
	}
	return s
}

// MarshalText implements encoding.TextMarshaler.
func (id RunID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

var pathForm = regexp.MustCompile(`^(-\w+-\w+)+$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *RunID) UnmarshalText(text []byte) error {
	seqText, rest, _ := strings.Cut(string(text), "-")
	rest, partText, _ := strings.Cut(rest, ".")
	nText, _, isNested := strings.Cut(rest, "-")
	path := rest[len(nText):]
	seq, badSeq := strconv.ParseUint(seqText, 10, 64)
	n, badN := strconv.ParseUint(nText, 10, 31)
	part, badPart := strconv.ParseUint(cmp.Or(partText, "0"), 10, 31)
	if errors.Join(badSeq, badN, badPart) != nil || isNested && !pathForm.MatchString(path) {
		return fmt.Errorf("%q is not a run id, which looks like 1042-1", text)
	}
	*id = RunID{Seq: seq, N: uint32(n), Part: uint32(part), Path: path}
	return nil
}

// Compare orders ids by age. A parent comes before its children, and items are in their order.
func (id RunID) Compare(other RunID) int {
	return cmp.Or(
		cmp.Compare(id.Seq, other.Seq),
		cmp.Compare(id.N, other.N),
		comparePaths(id.Path, other.Path),
		cmp.Compare(id.Part, other.Part),
	)
}

// comparePaths puts a shorter name first, so that 9 comes before 10.
func comparePaths(a, b string) int {
	for a != b {
		var first, second string
		first, a, _ = strings.Cut(a, "-")
		second, b, _ = strings.Cut(b, "-")
		if first != second {
			return cmp.Or(cmp.Compare(len(first), len(second)), cmp.Compare(first, second))
		}
	}
	return 0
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
