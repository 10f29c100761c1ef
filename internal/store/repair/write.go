package repair

import (
	"context"
	"encoding/json"
	"io"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/store"
)

// Write writes the repaired store to w, as a backup.
func (p *Plan) Write(ctx context.Context, w io.Writer) error {
	file := store.NewBackupWriter(w)
	for _, log := range p.store.Logs() {
		var err error
		switch log {
		case p.store.Journal:
			err = p.writeJournal(file)
		case p.store.Events:
			err = p.writeEvents(ctx, file)
		case p.store.Values, p.store.Audit:
			err = p.writeWithGaps(ctx, file, log)
		case p.store.Fleet:
			err = p.writeFleet(ctx, file)
		default:
			err = p.writeReadable(ctx, file, log)
		}
		if err != nil {
			return err
		}
	}
	return file.Close()
}

func (p *Plan) writeJournal(file *store.BackupWriter) error {
	if err := file.Begin(p.store.Journal, 1); err != nil {
		return err
	}
	journal := store.NewJournal(p.store.Journal, "repair")
	for _, entry := range p.entries {
		for m := range journal.Messages(entry) {
			if err := file.Add(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Plan) writeReadable(ctx context.Context, file *store.BackupWriter, log *store.Log) error {
	if err := file.Begin(log, 1); err != nil {
		return err
	}
	return p.eachReadable(ctx, log, file.Add)
}

// writeFleet keeps all of the checkpoints or none. With one left out, a minion could look well that is not.
func (p *Plan) writeFleet(ctx context.Context, file *store.BackupWriter) error {
	if p.hasLost(p.store.Fleet) {
		return file.Begin(p.store.Fleet, 1)
	}
	return p.writeReadable(ctx, file, p.store.Fleet)
}

func (p *Plan) writeEvents(ctx context.Context, file *store.BackupWriter) error {
	if err := p.writeNumbered(ctx, file, p.store.Events, p.events.First, p.events.Last); err != nil {
		return err
	}
	record, err := p.record()
	if err != nil {
		return err
	}
	return file.Add(store.Message{Seq: p.events.Last + 1, Topic: store.TopicEvent, Data: record})
}

func (p *Plan) writeWithGaps(ctx context.Context, file *store.BackupWriter, log *store.Log) error {
	state, err := log.State(ctx)
	if err != nil {
		return err
	}
	return p.writeNumbered(ctx, file, log, state.First, max(state.Last, p.lost[log].last()))
}

// writeNumbered fills the gaps of a log to which runs refer by sequence number.
// Otherwise a run could take a later message for the one that it has lost.
func (p *Plan) writeNumbered(ctx context.Context, file *store.BackupWriter, log *store.Log, first, last uint64) error {
	if err := file.Begin(log, first); err != nil {
		return err
	}
	next := first
	fillBelow := func(seq uint64) error {
		for ; next < seq; next++ {
			if err := file.Add(store.Message{Seq: next, Topic: store.TopicLost}); err != nil {
				return err
			}
		}
		return nil
	}
	err := p.eachReadable(ctx, log, func(m store.Message) error {
		if err := fillBelow(m.Seq); err != nil {
			return err
		}
		next++
		return file.Add(m)
	})
	if err != nil {
		return err
	}
	return fillBelow(last + 1)
}

// record returns the repair's event, as it is stored.
func (p *Plan) record() ([]byte, error) {
	data, err := json.Marshal(p.Report)
	if err != nil {
		return nil, err
	}
	e, err := event.New(event.SourceNatron, Tag, data)
	if err != nil {
		return nil, err
	}
	e.Time = p.store.Clock.Now()
	return event.Encode(&e, store.Format, p.store.Events.MaxMessage())
}
