package saltfeed

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/natron/natron/internal/salt/copies"
	"github.com/natron/natron/internal/store"
)

const (
	// maxSightings keeps an entry within a NATS server's default max_payload.
	maxSightings = 500
	// farBehind is how many unread entries make it worth a search for the first that matters.
	farBehind = 200
	// maxTurnsLost bounds how often other feeds may write first, before this one pauses.
	maxTurnsLost = 100
)

// sightings is where the feeds of several masters agree on the id of each event.
//
// A feed matches what it has heard against all that is recorded, and records the outcome
// on condition that no other has written since. It then stores its events, copies
// too, and the bus takes each id once. Leaving a copy out would allow this:
//
//  1. One feed records an event as the original, and dies before it has stored it.
//  2. The other finds that it has only a copy.
//  3. Nobody stores the event.
type sightings struct {
	store  *store.Store
	logger *slog.Logger

	log    *store.Log // nil until first used
	last   uint64     // the entry up to which ledger has them all
	ledger copies.Ledger
}

type sightingsEntry struct {
	Time      time.Time         `json:"time"`
	Sightings []copies.Sighting `json:"sightings"`
}

// identify returns what each of heard is stored as, by frame. With none, s may be nil.
func (s *sightings) identify(ctx context.Context, heard []copies.Sighting) (map[string]copies.Identity, error) {
	if len(heard) == 0 {
		return nil, nil
	}
	if s.log == nil {
		log, err := s.store.OpenSightings(ctx)
		if err != nil {
			return nil, err
		}
		s.log = log
	}
	from := heard[0].Heard
	s.ledger.Forget(from)
	identities := map[string]copies.Identity{}
	for batch := range slices.Chunk(heard, maxSightings) {
		if err := s.recordBatch(ctx, batch, from); err != nil {
			return nil, err
		}
		for _, sighting := range batch {
			identities[sighting.Frame] = s.ledger.Identity(sighting)
		}
	}
	return identities, nil
}

func (s *sightings) recordBatch(ctx context.Context, batch []copies.Sighting, from time.Time) error {
	for range maxTurnsLost {
		err := s.append(ctx, s.ledger.Match(batch))
		if !errors.Is(err, store.ErrMoved) {
			return err
		}
		if err := s.catchUp(ctx, from); err != nil {
			return err
		}
	}
	return store.ErrMoved
}

func (s *sightings) append(ctx context.Context, matched []copies.Sighting) error {
	if len(matched) == 0 {
		return nil
	}
	data, err := json.Marshal(sightingsEntry{Time: time.Now(), Sightings: matched})
	if err != nil {
		return err
	}
	if err := s.log.Append(ctx, []store.Message{{Topic: "entry", At: s.last + 1, Data: data}}); err != nil {
		return err
	}
	s.last++
	for _, sighting := range matched {
		s.ledger.Record(sighting)
	}
	return nil
}

// catchUp reads the other feeds' entries, as far as they bear on what is heard from a time on.
func (s *sightings) catchUp(ctx context.Context, from time.Time) error {
	state, err := s.log.State(ctx)
	if err != nil {
		return err
	}
	err = s.read(ctx, from, state.Last)
	if errors.Is(err, store.ErrDamaged) {
		s.logger.Warn("the record of which events are copies is damaged, so some may be stored twice", "error", err)
	} else if err != nil {
		return err
	}
	s.last = state.Last
	return nil
}

func (s *sightings) read(ctx context.Context, from time.Time, last uint64) error {
	first := s.last + 1
	if last > s.last+farBehind {
		found, err := s.log.Search(ctx, from.Add(-copies.Window), timeOfEntry)
		if err != nil {
			return err
		}
		first = max(first, found)
	}
	for m, err := range s.log.Range(ctx, first, last) {
		if err != nil {
			return err
		}
		entry, err := parseEntry(m)
		if err != nil {
			return err
		}
		for _, sighting := range entry.Sightings {
			s.ledger.Record(sighting)
		}
		s.last = m.Seq
	}
	return nil
}

func parseEntry(m store.Message) (sightingsEntry, error) {
	var entry sightingsEntry
	if err := json.Unmarshal(m.Data, &entry); err != nil {
		return entry, store.Damaged("entry %d of the sightings cannot be read (%v)", m.Seq, err)
	}
	return entry, nil
}

func timeOfEntry(m store.Message) (time.Time, error) {
	entry, err := parseEntry(m)
	return entry.Time, err
}
