// Package repair makes a damaged store usable again, for those who have no backup.
//
// It never has a step run that may have run before. What cannot be known becomes
// a failed run, for a person to retry or dismiss. The result is written as a
// backup, so a repair takes effect whole, in the way that a restore does.
package repair

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/commits"
)

// Tag is that of the event which records a repair.
const Tag = event.OwnPrefix + "/store/repaired"

// A Report says what is damaged, and what a repair gives up. It is the data of the repair's event.
type Report struct {
	Damage  []string `json:"damage"`
	GivenUp []string `json:"given_up"`
}

// A Plan is a repair that has been worked out, and has changed nothing.
type Plan struct {
	Report

	store *store.Store
	rules *ruleset.Set

	// engine is as the journal has it, up to any damage.
	engine *engine.Engine
	// entries are those that the journal will hold.
	entries       [][]byte
	isJournalLost bool
	// lost has the messages of each log that cannot be used.
	lost map[*store.Log]spans
	// lostCopies says that the Kept log has lost messages, which have left no trace of their numbers.
	lostCopies string
	// copies has the topics of the Kept log that can be read.
	copies map[string]bool
	// events are the sequence numbers that the event log will have, before the repair's own.
	events engine.Span
}

// Assess reads all that is stored. The store must not be in use.
func Assess(ctx context.Context, s *store.Store, rules *ruleset.Set) (*Plan, error) {
	p := &Plan{store: s, rules: rules, lost: map[*store.Log]spans{}, copies: map[string]bool{}}
	for _, assess := range []func(context.Context) error{p.readJournal, p.findLosses, p.fitEvents, p.fitAudit, p.accountForRuns} {
		if err := assess(ctx); err != nil {
			return nil, err
		}
	}
	p.reportLosses()
	return p, nil
}

// IsNeeded reports whether anything is damaged.
func (p *Plan) IsNeeded() bool { return len(p.Damage) > 0 }

func (p *Plan) giveUp(format string, args ...any) {
	p.GivenUp = append(p.GivenUp, fmt.Sprintf(format, args...))
}

func (p *Plan) readJournal(ctx context.Context) error {
	recovery := engine.Recover(engine.Config{
		Rules: p.rules,
		Now:   p.store.Clock.Now,
		Clean: func(text string) string { return text },
	})
	err := commits.Replay(ctx, store.NewJournal(p.store.Journal, ""), func(commit *engine.Commit, entry []byte) {
		recovery.Apply(commit)
		p.entries = append(p.entries, entry)
	})
	switch damage := store.DamageIn(err); {
	case damage != nil:
		p.loseJournal(damage.What)
	case err != nil:
		return err
	case recovery.Err() != nil:
		p.loseJournal("the journal lacks entries: " + recovery.Err().Error())
	}
	recovery.Lookback()
	p.engine = recovery.Resume()
	return nil
}

func (p *Plan) loseJournal(why string) {
	p.isJournalLost = true
	p.Damage = append(p.Damage, why)
}

// fitEvents has the event log reach as far, both ways, as the journal says that it did.
func (p *Plan) fitEvents(ctx context.Context) error {
	log := p.store.Events
	state, err := log.State(ctx)
	if err != nil {
		return err
	}
	if len(p.entries) == 0 && state.First > 1 && !p.isJournalLost {
		p.loseJournal("the journal is empty, though events have been worked off")
	}
	cursor := p.engine.Cursor()
	p.events = engine.Span{First: state.First, Last: max(state.Last, p.lost[log].last())}
	if cursor > p.events.Last {
		p.lost[log] = p.lost[log].with(engine.Span{First: p.events.Last + 1, Last: cursor})
		p.events.Last = cursor
	}
	if state.First > cursor+1 && !p.isJournalLost {
		p.lost[log] = append(spans{{First: cursor + 1, Last: state.First - 1}}, p.lost[log]...)
		p.events.First = cursor + 1
	}
	return nil
}

// fitAudit has the audit log reach as far as the journal says that it did.
func (p *Plan) fitAudit(ctx context.Context) error {
	log := p.store.Audit
	state, err := log.State(ctx)
	if err != nil {
		return err
	}
	last := max(state.Last, p.lost[log].last())
	if _, mark := p.engine.Unaudited(); mark > last {
		p.lost[log] = p.lost[log].with(engine.Span{First: last + 1, Last: mark})
	}
	return nil
}
