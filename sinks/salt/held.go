package salt

import (
	"context"
	"maps"
	"slices"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

// A silence can hold minions. What keeps a job from them is its target, from which
// they are taken out as it is sent. The rest of this file gives them their verdicts.
// One that has a job already is still probed for it.

// withoutHeld returns target, less the minions that are held.
func (r *rollout) withoutHeld(target wire.Target) wire.Target {
	var globs []string
	for _, hold := range r.call.Held {
		globs = append(globs, hold.Minions)
	}
	return target.Except(globs)
}

// skipIfHeld reports whether a minion is held, and has it skipped if so.
func (r *rollout) skipIfHeld(minion string) bool {
	reason := r.call.Held.Reason(minion)
	if reason == "" {
		return false
	}
	if was, isKnown := r.earlier[minion]; isKnown && was.Status != verdict.Skipped {
		reason += "; it had ended as " + string(was.Status)
	}
	r.Verdicts[minion] = savedVerdict{Status: verdict.Skipped, Why: reason, Held: true}
	return true
}

// whyAllHeld returns "" unless the step's minions are all held.
func (r *rollout) whyAllHeld() string {
	minions := slices.Sorted(maps.Keys(r.Verdicts))
	isFree := func(minion string) bool { return !r.Verdicts[minion].Held }
	if len(minions) == 0 || slices.ContainsFunc(minions, isFree) {
		return ""
	}
	return minions[0] + " is " + r.Verdicts[minions[0]].Why
}

// skipHeld returns the minions that are not held, and has the others skipped.
func (r *rollout) skipHeld(minions []string) []string {
	return slices.DeleteFunc(slices.Clone(minions), r.skipIfHeld)
}

// namedMinions returns those of a target that needs no master to tell.
func (r *rollout) namedMinions() (minions []string, isNamed bool) {
	target := r.args.target
	if id, isLiteral := target.Literal(); isLiteral {
		return []string{id}, true
	}
	return target.Named(), target.Type == "list"
}

// mustAskForHeld reports whether only the master can say if the target has held minions.
func (r *rollout) mustAskForHeld() bool {
	_, isNamed := r.namedMinions()
	return len(r.call.Held) > 0 && !isNamed
}

// skipHeldOfTarget is for a job that is about to go to the step's target as it is.
func (r *rollout) skipHeldOfTarget(ctx context.Context, j *job) (err error) {
	if j.Sent || !j.hasWholeTarget() {
		return nil
	}
	minions, _ := r.namedMinions()
	if r.mustAskForHeld() {
		minions, err = r.resolve(ctx)
	}
	r.skipHeld(minions)
	return err
}
