package backtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// A Change is what an edit does to a run.
type Change string

// The changes. A run that is skipped counts as none.
const (
	Added   Change = "added"
	Dropped Change = "dropped"
	Changed Change = "changed"
)

// A Difference is a run that the edit adds, drops or changes. It is masked.
type Difference struct {
	Change Change `json:"change"`
	Rule   string `json:"rule"`
	Key    string `json:"key"`
	// Event is the id of the run's first event; Tag and Time are of its last.
	Event   string    `json:"event"`
	Tag     string    `json:"tag"`
	Time    time.Time `json:"time"`
	Details []Detail  `json:"details"`
}

// A Detail is one thing that differs. A side on which it is absent is empty.
type Detail struct {
	What   string `json:"what"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// An identity is the same for a run on both sides, which its id is not.
type identity struct {
	rule, event string
	item        int
}

// An outcome is what is compared of a run.
type outcome struct {
	id              engine.RunID
	event, key, tag string
	time            time.Time
	status, why     string
	events          int
	steps           []step
	family          family
}

type step struct {
	id, kind string
	args     sinks.Args
}

func (o *outcome) acts() bool { return o != nil && o.status != string(engine.Skipped) }

func (s *side) outcome(run *engine.Run) *outcome {
	o := &outcome{
		id:     run.ID,
		event:  run.Events[0].ID,
		key:    run.ShownKey(),
		tag:    run.Tag,
		time:   run.Created,
		status: string(run.Status),
		why:    run.Reason,
		events: len(run.Events),
	}
	if f := s.families[run.ID]; f != nil {
		o.family = *f
	}
	if o.family.waitsAt != "" {
		o.status = string(engine.Waiting)
		o.why = "at " + o.family.waitsAt
	}
	for _, reached := range run.Steps {
		if reached.Status != engine.Skipped {
			o.steps = append(o.steps, step{reached.ID, reached.Kind, s.args[run.ID][reached.ID]})
		}
		if reached.Kind == ruleset.KindWait && reached.Status == engine.Failed && reached.Ended.After(s.until) {
			o.status = string(engine.Waiting) // its event may yet come
			o.why = "at step " + reached.ID
			break
		}
	}
	return o
}

func (b *backtest) ended(s *side, run *engine.Run) {
	who := s.identify(run)
	o := s.outcome(run)
	delete(s.args, run.ID)
	delete(s.families, run.ID)
	if run.Status == engine.Failed {
		_ = s.Act(audit.Dismiss, run.ID, "") // or it would hold on to its events
	}
	if twin := s.unmatched[who]; twin != nil { // the bus held one event twice
		b.judge(s, who, twin, nil)
	}
	if other := s.other.unmatched[who]; other == nil {
		s.unmatched[who] = o
	} else {
		delete(s.other.unmatched, who)
		b.judge(s, who, o, other)
	}
}

// sweep judges the runs that the other side can no longer come to, given the
// time of the oldest event that each still works on.
func (b *backtest) sweep(before, after time.Time) {
	type lone struct {
		*outcome
		side *side
		who  identity
	}
	var found []lone
	for s, passed := range map[*side]time.Time{b.before: after, b.after: before} {
		for who, o := range s.unmatched {
			if o.time.Before(passed) {
				found = append(found, lone{o, s, who})
				delete(s.unmatched, who)
			}
		}
	}
	slices.SortFunc(found, func(x, y lone) int {
		return cmp.Or(x.time.Compare(y.time), x.id.Compare(y.id), cmp.Compare(x.who.rule, y.who.rule))
	})
	for _, l := range found {
		b.judge(l.side, l.who, l.outcome, nil)
	}
}

// judge compares a run of side s with the other side's, which may be nil.
func (b *backtest) judge(s *side, who identity, before, after *outcome) {
	if s == b.after {
		before, after = after, before
	}
	if !before.acts() && !after.acts() {
		return
	}
	counts := b.totals.Rules[who.rule]
	if counts == nil {
		counts = &Counts{}
		b.totals.Rules[who.rule] = counts
	}
	shown := cmp.Or(after, before)
	d := Difference{
		Rule:    who.rule,
		Key:     b.Scrubber.Text(shown.key),
		Event:   shown.event,
		Tag:     shown.tag,
		Time:    shown.time,
		Details: b.details(before, after),
	}
	switch {
	case !before.acts():
		d.Change = Added
		counts.Added++
	case !after.acts():
		d.Change = Dropped
		counts.Dropped++
	case d.Details != nil:
		d.Change = Changed
		counts.Changed++
	default:
		counts.Same++
		return
	}
	b.Found(d)
}
