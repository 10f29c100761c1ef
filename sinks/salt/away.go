package salt

import (
	"context"

	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/verdict"
)

// A step goes on without a master that is away. This file has it say so.

func (r *rollout) noteAway(names []string) {
	if len(names) > 0 {
		r.Away = idset.Union(r.Away, names)
	}
}

// resolve returns the minions that the step's target matches, sorted.
func (r *rollout) resolve(ctx context.Context) ([]string, error) {
	matched, err := r.master.masters.Resolve(ctx, r.args.target)
	r.noteAway(matched.Away)
	return matched.Minions, err
}

// explainAway adds to the verdicts for which a master's absence may be the reason.
func (r *rollout) explainAway() {
	for minion, saved := range r.Verdicts {
		if r.mayBeDueToAbsence(saved) {
			saved.Why = saved.reason() + "; " + verdict.WhoWasAway(r.Away)
			r.Verdicts[minion] = saved
		}
	}
}

func (r *rollout) mayBeDueToAbsence(saved savedVerdict) bool {
	return len(r.Away) > 0 && (saved.Status == verdict.Silent || saved.Status == verdict.Unknown)
}
