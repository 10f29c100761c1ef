package repair

import (
	"context"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/history"
)

// A ledger is what is known of the runs, from history and then from the journal.
type ledger struct {
	// revisions has the latest of each run.
	revisions map[engine.RunID]int
	// failed has the runs whose latest revision failed.
	failed map[engine.RunID]*engine.Run
	// unfiled has the other runs that had ended, and had not reached history.
	unfiled []*engine.Run
	// served has the matches that some run reacts to.
	served map[match]bool
}

// A match is what calls for a run: a rule, and an event or one item of it.
type match struct {
	rule string
	seq  uint64
	item int
}

func (l *ledger) add(run *engine.Run) {
	if l.hasAsNew(run) {
		return
	}
	l.revisions[run.ID] = run.Revision
	if run.ID.IsChild() {
		return // it is not listed as failed, and does not stand for its top run
	}
	delete(l.failed, run.ID)
	if run.Status == engine.Failed {
		l.failed[run.ID] = run
	}
	for _, ref := range run.Events {
		l.served[match{rule: run.Rule, seq: ref.Seq, item: ref.Item}] = true
	}
}

func (l *ledger) has(id engine.RunID) bool {
	_, found := l.revisions[id]
	return found
}

// hasAsNew reports whether the ledger has this revision of a run, or a later one.
func (l *ledger) hasAsNew(run *engine.Run) bool {
	return l.has(run.ID) && l.revisions[run.ID] >= run.Revision
}

// freeID returns an id for one more run of the event at seq.
func (l *ledger) freeID(seq uint64) engine.RunID {
	id := engine.RunID{Seq: seq, N: 1}
	for l.has(id) {
		id.N++
	}
	return id
}

// readHistory returns a ledger of the finished runs, and shows each run to the impacts.
func (p *Plan) readHistory(ctx context.Context, impacts []*impact) (*ledger, error) {
	l := &ledger{
		revisions: map[engine.RunID]int{},
		failed:    map[engine.RunID]*engine.Run{},
		served:    map[match]bool{},
	}
	addPage := func(m store.Message) error {
		runs, err := history.RunsIn(m)
		for _, run := range runs {
			l.add(run)
			for _, i := range impacts {
				i.checkFinished(run)
			}
		}
		return err
	}
	addIfRun := func(m store.Message) error {
		if !history.IsKeptTopic(m.Topic) {
			return nil
		}
		return addPage(m)
	}
	if err := p.eachReadable(ctx, p.store.Kept, addIfRun); err != nil {
		return nil, err
	}
	return l, p.eachReadable(ctx, p.store.History, addPage)
}
