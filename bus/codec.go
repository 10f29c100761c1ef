package bus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/store"
)

// An envelope is the first line of a stored event. The data follows it as it
// came, so reading an event never has to scan its data.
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
}

func encode(e Event) ([]byte, error) {
	head, err := json.Marshal(envelope{
		Format:   store.Format,
		ID:       e.ID,
		Tag:      e.Tag,
		Time:     e.Time,
		Source:   e.Source,
		Cause:    e.Cause,
		Minion:   e.Minion,
		Jobs:     e.Jobs,
		Reserved: e.Reserved,
	})
	if err != nil {
		return nil, fmt.Errorf("encode event: %w", err)
	}
	return slices.Concat(head, []byte{'\n'}, e.Data), nil
}

func decode(m store.Message) (Event, error) {
	head, data, _ := bytes.Cut(m.Data, []byte{'\n'})
	var env envelope
	if err := json.Unmarshal(head, &env); err != nil {
		return Event{}, fmt.Errorf("stored event %d: %w", m.Seq, err)
	}
	if err := store.CheckFormat(env.Format); err != nil {
		return Event{}, err
	}
	return Event{
		ID:       env.ID,
		Tag:      env.Tag,
		Data:     data,
		Time:     env.Time,
		Source:   env.Source,
		Cause:    env.Cause,
		Minion:   env.Minion,
		Jobs:     env.Jobs,
		Reserved: env.Reserved,
		Seq:      m.Seq,
	}, nil
}
