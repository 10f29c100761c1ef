package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// TopicProbe is the topic of an empty message in the delivery log, written to see whether writing works.
const TopicProbe = "probe"

// A Pulse tells whether the server at the end of a connection can get anything
// stored. One that is cut off from its peers still answers pings, and for a while
// still takes itself for a leader. It is for one goroutine.
type Pulse struct {
	js         jetstream.JetStream
	journalEnd uint64
}

// NewPulse returns a Pulse for nc, on which the logs need not have been opened.
func NewPulse(nc *nats.Conn) *Pulse {
	js, _ := jetstream.New(nc) // it fails only on options
	return &Pulse{js: js}
}

// Beats makes one check. The owner's heartbeats usually show that a majority is
// within reach. Without them it takes a write of its own to tell.
func (p *Pulse) Beats(ctx context.Context) bool {
	journal, err := p.js.Stream(ctx, streamName(journalName))
	if err != nil {
		return errors.Is(err, jetstream.ErrStreamNotFound) // only a leader says so
	}
	before := p.journalEnd
	p.journalEnd = journal.CachedInfo().State.LastSeq
	if p.journalEnd > before {
		return true
	}
	_, err = p.js.Publish(ctx, subjectPrefix(deliveriesName)+TopicProbe, nil, jetstream.WithRetryAttempts(0))
	return err == nil
}
