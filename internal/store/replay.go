package store

import (
	"context"
	"errors"
	"fmt"
)

// A Replayer is given the journal's contents, oldest first.
type Replayer interface {
	// Entry takes a whole entry, which it may keep. An error that is ErrDamaged
	// comes back as a call of Break, and any other ends the replay.
	Entry(entry []byte) error
	// Break says that entries are missing at this point: the damage says why.
	// A journal that has been compacted begins with a break.
	Break(damage error)
}

// Replay reads the journal to r, and readies it to append after the last message.
// An entry that a crash cut short is passed over, since nothing has acted on it.
func (j *Journal) Replay(ctx context.Context, r Replayer) error {
	state, endErr := j.log.CheckEnd(ctx)
	if endErr != nil && !errors.Is(endErr, ErrDamaged) {
		return endErr
	}
	if state.First > 1 {
		r.Break(Damaged("the journal lacks all that came before message %d", state.First))
	}
	entries := assembler{to: r}
	next := state.First
	for m, err := range j.log.survey(ctx, state.First, state.Last, PageSize) {
		if err != nil {
			return err
		}
		if m.Seq != next {
			break
		}
		next++
		if err := entries.take(m); err != nil {
			return err
		}
	}
	if next <= state.Last {
		return Unavailable(fmt.Errorf("journal message %d was dropped while the journal was read", next))
	}
	if endErr != nil {
		r.Break(endErr)
	}
	j.last = state.Last
	return nil
}

// An assembler joins the parts of entries.
type assembler struct {
	to       Replayer
	entry    []byte
	nextPart int
}

func (a *assembler) take(m Message) error {
	err := a.add(m)
	if !errors.Is(err, ErrDamaged) {
		return err
	}
	a.nextPart = 0
	a.to.Break(err)
	return nil
}

func (a *assembler) add(m Message) error {
	if m.Missing {
		return Damaged("journal message %d is missing or cannot be read", m.Seq)
	}
	mark, body, err := splitMark(m)
	if err != nil {
		return err
	}
	if mark.Part == 0 {
		a.entry = nil
		a.nextPart = 0
	}
	if mark.Part != a.nextPart {
		return nil
	}
	a.entry = append(a.entry, body...)
	a.nextPart++
	if a.nextPart != mark.Parts {
		return nil
	}
	if err := a.to.Entry(a.entry); err != nil {
		return fmt.Errorf("journal entry %d: %w", m.Seq, err)
	}
	return nil
}
