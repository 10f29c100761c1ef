package ruleset

import (
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
)

// job returns the verdict of a return, from the judgement that it was stored with.
// It is nil for any other event.
func (e *Event) job() any {
	if !verdict.IsReturnTag(e.Tag) {
		return nil
	}
	e.judgeOnce.Do(func() {
		e.judged, _ = event.AsStored(e.Event).Judged() // the data is at hand, so nothing is read
	})
	job := e.judged.Verdict(verdict.StateIDs{}).Value()
	job["return"] = &ownReturn{event: e}
	for _, name := range []string{"changed", "failed"} {
		job[name] = value.NewLazy(func() (any, int, error) {
			ids, err := e.judged.IDs()
			return ids.List(name), 0, err
		})
	}
	return job
}

// An ownReturn is the return in an event that is at hand, so it counts against no limit.
type ownReturn struct{ event *Event }

func (r *ownReturn) Load() (v any, size int, err error) {
	return r.event.pick([]string{"return"})["return"], 0, nil
}

func (r *ownReturn) Judgement() (verdict.Judgement, error) { return r.event.judged.Judgement, nil }
