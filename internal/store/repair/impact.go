package repair

import (
	"context"
	"maps"
	"slices"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/values"
)

// An impact finds the runs that refer to lost messages of one log.
type impact struct {
	// what names such a message to a person.
	what      string
	seqsIn    func(engine.Refs) []uint64
	keptTopic func(seq uint64) string

	lost spans
	// onlyKeptBelow is where the log begins, if copies of what came before have been lost.
	onlyKeptBelow uint64
	// copies has the topics of the Kept log that can be read.
	copies map[string]bool

	runs map[engine.RunID]*engine.Run
}

// checkFinished is for a run of which retention may rightly have dropped anything.
func (i *impact) checkFinished(run *engine.Run) { i.check(run, 0) }

// checkNeeded is for a run that is open or failed, for which retention has spared everything.
func (i *impact) checkNeeded(run *engine.Run) { i.check(run, i.onlyKeptBelow) }

func (i *impact) check(run *engine.Run, onlyKeptBelow uint64) {
	isGone := func(seq uint64) bool {
		needsCopy := i.lost.contains(seq) || seq < onlyKeptBelow
		return needsCopy && !i.copies[i.keptTopic(seq)]
	}
	if slices.ContainsFunc(i.seqsIn(run.Refs()), isGone) {
		i.runs[run.ID] = &engine.Run{ID: run.ID, Rule: run.Rule} // there may be millions
	}
}

func (p *Plan) newImpacts(ctx context.Context) ([]*impact, error) {
	ofEvents := &impact{what: "an event", keptTopic: store.KeptEvent, seqsIn: func(r engine.Refs) []uint64 { return r.Events }}
	ofValues := &impact{what: "a step's result or state", keptTopic: values.KeptTopic, seqsIn: func(r engine.Refs) []uint64 { return r.Values }}
	for log, i := range map[*store.Log]*impact{p.store.Events: ofEvents, p.store.Values: ofValues} {
		state, err := log.State(ctx)
		if err != nil {
			return nil, err
		}
		if p.hasLost(p.store.Kept) {
			i.onlyKeptBelow = state.First
		}
		i.lost = p.lost[log]
		i.copies = p.copies
		i.runs = map[engine.RunID]*engine.Run{}
	}
	return []*impact{ofEvents, ofValues}, nil
}

// reportImpacts names the runs that have lost something. Finished ones have been checked as history was read.
func (p *Plan) reportImpacts(impacts []*impact, needed []*engine.Run) {
	for _, i := range impacts {
		for _, run := range needed {
			i.checkNeeded(run)
		}
		if len(i.runs) > 0 {
			p.giveUp("%s of %s", i.what, describe(slices.Collect(maps.Values(i.runs))))
		}
	}
}
