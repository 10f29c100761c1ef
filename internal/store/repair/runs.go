package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store"
)

const (
	reasonUnknown = "natron repair: the journal was damaged, so any of this run's steps may or may not have run, and a retry may repeat them"
	reasonNoRun   = "natron repair: this run had failed, and its record was lost"

	runsPerCommit = 500
	maxListed     = 20
)

// accountForRuns leaves no run that would go on from a guess.
func (p *Plan) accountForRuns(ctx context.Context) error {
	if !p.isJournalLost && !slices.ContainsFunc(p.store.Logs(), p.hasLost) {
		return nil
	}
	impacts, err := p.newImpacts(ctx)
	if err != nil {
		return err
	}
	known, err := p.readHistory(ctx, impacts)
	if err != nil {
		return err
	}
	open := p.engine.Records()
	p.reportImpacts(impacts, slices.AppendSeq(slices.Clone(open), maps.Values(known.failed)))
	runs := p.closeUnrecorded(known, open)
	if !p.isJournalLost {
		if len(runs) == 0 {
			return nil
		}
		return p.commit(engine.Commit{Cursor: p.engine.Cursor()}, runs)
	}

	inDoubt := p.failOpen(known, open)
	unserved, err := p.failUnserved(ctx, known, inDoubt)
	if err != nil {
		return err
	}
	inDoubt = append(inDoubt, unserved...)
	if len(inDoubt) > 0 {
		p.giveUp("the progress of %s, which will be listed as failed: a retry may repeat steps that had finished", describe(inDoubt))
	}
	p.giveUp("Slack messages and emitted events that had not been sent, and schedules that came due meanwhile")
	p.giveUp("the audit entries of the last changes, if they had not reached the audit log")
	p.giveUp("changes to silences since the damage: check `natron silence list`")

	runs = append(runs, known.unfiled...)
	runs = slices.AppendSeq(runs, maps.Values(known.failed))
	first := engine.Commit{Cursor: p.events.Last, Silences: p.engine.Silences()}
	first.Audit, first.Audited.Mark, err = p.unaudited(ctx)
	if err != nil {
		return err
	}
	p.entries = nil
	return p.commit(first, runs)
}

// unaudited returns the entries that the audit log may lack: those in the journal, and
// those of the events that the engine will now pass over.
func (p *Plan) unaudited(ctx context.Context) (records []audit.Record, mark uint64, err error) {
	records, mark = p.engine.Unaudited()
	err = p.eachReadable(ctx, p.store.Events, func(m store.Message) error {
		if m.Seq <= p.engine.Cursor() {
			return nil
		}
		e, err := openEvent(m)
		if record, isByHand := engine.AuditRecordOf(e, p.store.Scrubber.Clean); isByHand {
			records = append(records, record)
		}
		return err
	})
	return records, mark, err
}

// closeUnrecorded ends the failed runs that have no record left, as they could be neither retried nor dismissed.
func (p *Plan) closeUnrecorded(known *ledger, open []*engine.Run) []*engine.Run {
	isOpen := map[engine.RunID]bool{}
	for _, run := range open {
		isOpen[run.ID] = true
	}
	var closed []*engine.Run
	for id, refs := range p.engine.FailedRefs() {
		if isOpen[id] || known.has(id) {
			continue
		}
		run := &engine.Run{
			ID:     id,
			Rule:   refs.Rule,
			Status: engine.Cancelled,
			Reason: reasonNoRun,
			Events: []engine.Ref{{Seq: id.Seq}},
			Ended:  p.store.Clock.Now(),
		}
		known.add(run)
		closed = append(closed, run)
	}
	if len(closed) > 0 {
		p.giveUp("%s that had failed and can no longer be retried", describe(closed))
	}
	return closed
}

// failOpen adds the journal's runs to the ledger, unless history knows how they
// ended. It fails those that had not ended, and returns all of them but the children.
func (p *Plan) failOpen(known *ledger, open []*engine.Run) (inDoubt []*engine.Run) {
	for _, run := range open {
		if known.hasAsNew(run) {
			continue
		}
		if !run.Status.Final() {
			p.fail(run)
			inDoubt = append(inDoubt, run)
		}
		abandonDeliveries(run)
		known.add(run)
		if run.Status != engine.Failed || run.ID.IsChild() {
			known.unfiled = append(known.unfiled, run)
		}
	}
	return slices.DeleteFunc(inDoubt, func(run *engine.Run) bool { return run.ID.IsChild() })
}

func (p *Plan) fail(run *engine.Run) {
	now := p.store.Clock.Now()
	run.Status = engine.Failed
	run.Reason = reasonUnknown
	run.Ended = now
	for i, s := range run.Steps {
		if s.Status.Final() {
			continue
		}
		run.FailedStep = cmp.Or(run.FailedStep, s.ID)
		run.Steps[i] = engine.Step{
			ID:         s.ID,
			Kind:       s.Kind,
			Status:     engine.Failed,
			Attempts:   s.Attempts,
			Error:      "its outcome was lost",
			With:       s.With,
			Jobs:       s.Jobs,
			Args:       s.Args,
			Nest:       s.Nest.Lost("the journal was damaged"),
			Started:    s.Started,
			Question:   s.Question.Closed(approval.Cancelled, "the journal was damaged"),
			IsReopened: s.IsReopened,
			Ended:      now,
		}
	}
}

// abandonDeliveries lets a run be filed, though the couriers' queues are gone.
func abandonDeliveries(run *engine.Run) {
	run.Closing = false
	for i, s := range run.Steps {
		if s.Delivery != nil && s.Delivery.State == engine.DeliveryPending {
			run.Steps[i].Delivery = &engine.Delivery{State: engine.DeliveryFailed, Error: "the journal was damaged; it may or may not have been sent"}
		}
	}
}

// failUnserved makes a failed run for each match, since the damage, of which no
// run is known. It also gives the runs in doubt the details of their events,
// which those that were only queued lack.
func (p *Plan) failUnserved(ctx context.Context, known *ledger, inDoubt []*engine.Run) ([]*engine.Run, error) {
	byEvent := map[uint64][]*engine.Run{}
	for _, run := range inDoubt {
		for _, ref := range run.Events {
			byEvent[ref.Seq] = append(byEvent[ref.Seq], run)
		}
	}
	var made []*engine.Run
	visit := func(m store.Message) error {
		if m.Seq <= p.engine.Cursor() && byEvent[m.Seq] == nil {
			return nil
		}
		e, err := openEvent(m)
		if err != nil {
			return err
		}
		for _, run := range byEvent[e.Seq] {
			describeEvent(run, e)
		}
		if e.Seq > p.engine.Cursor() {
			made = append(made, p.failMatches(known, e)...)
		}
		return nil
	}
	visitIfEvent := func(m store.Message) error {
		seq, isEvent := store.KeptEventSeq(m.Topic)
		if !isEvent {
			return nil
		}
		m.Seq = seq
		return visit(m)
	}
	if err := p.eachReadable(ctx, p.store.Kept, visitIfEvent); err != nil {
		return nil, err
	}
	err := p.eachReadable(ctx, p.store.Events, visit)
	return made, err
}

func (p *Plan) failMatches(known *ledger, e event.Event) (made []*engine.Run) {
	trigger := ruleset.NewEvent(e)
	for _, rule := range p.rules.For(e) {
		for _, m := range rule.Match(trigger) {
			if m.Reason != "" || known.served[match{rule: rule.Name, seq: e.Seq, item: m.Item}] {
				continue
			}
			run := &engine.Run{
				ID:     known.freeID(e.Seq),
				Rule:   rule.Name,
				Hash:   rule.Hash,
				Key:    string(m.Key),
				Events: []engine.Ref{{Seq: e.Seq, Item: m.Item}},
				Cause:  e.Cause,
			}
			describeEvent(run, e)
			p.fail(run)
			known.add(run)
			made = append(made, run)
		}
	}
	return made
}

func describeEvent(run *engine.Run, e event.Event) {
	for i, ref := range run.Events {
		if ref.Seq == e.Seq {
			run.Events[i].ID = e.ID
		}
	}
	if run.LastEvent().Seq == e.Seq {
		run.Tag = event.ShownTag(e)
		run.Minion = e.Minion
		run.Created = e.Time
	}
}

// commit adds first to the journal, and then runs, which have ended. The engine files them when it starts.
func (p *Plan) commit(first engine.Commit, runs []*engine.Run) error {
	all := []engine.Commit{first}
	for some := range slices.Chunk(runs, runsPerCommit) {
		all = append(all, engine.Commit{Cursor: first.Cursor, Runs: some})
	}
	for _, commit := range all {
		entry, err := json.Marshal(commit)
		if err != nil {
			return err
		}
		p.entries = append(p.entries, entry)
	}
	return nil
}

// describe counts runs, and names the oldest few.
func describe(runs []*engine.Run) string {
	slices.SortFunc(runs, func(a, b *engine.Run) int { return a.ID.Compare(b.ID) })
	var names []string
	for _, run := range runs[:min(len(runs), maxListed)] {
		names = append(names, strings.TrimSpace(run.ID.String()+" "+run.Rule))
	}
	if len(runs) > maxListed {
		names = append(names, "…")
	}
	if len(runs) == 1 {
		return fmt.Sprintf("1 run (%s)", names[0])
	}
	return fmt.Sprintf("%d runs (%s)", len(runs), strings.Join(names, ", "))
}
