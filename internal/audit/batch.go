package audit

import (
	"encoding/json"

	"github.com/natron/natron/internal/compress"
)

// A Batch is the records of one commit. It is stored as a list or, if they are many,
// as a compressed one: a flood of events would else have the journal grow five times as fast.
type Batch []Record

const minCompressedBatch = 16

// MarshalJSON implements json.Marshaler.
func (b Batch) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal([]Record(b))
	if err != nil || len(b) < minCompressedBatch {
		return text, err
	}
	return json.Marshal(compress.Encode(nil, text))
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Batch) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*[]Record)(b))
	}
	var packed []byte
	if err := json.Unmarshal(text, &packed); err != nil {
		return err
	}
	list, err := compress.Decode(nil, packed)
	if err != nil {
		return err
	}
	return json.Unmarshal(list, (*[]Record)(b))
}
