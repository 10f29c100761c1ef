package engine

import "fmt"

// cancel ends a run that is queued or under way. Its on_failure does not run.
func (e *Engine) cancel(cmd Command, filed *Run) error {
	id := cmd.Run
	cancel := func(run *openRun) {
		e.recordCommand(run, cmd, Deed{})
		e.end(run, Cancelled, cmd.signed("cancelled"))
	}
	run := e.runs[id]
	if run != nil && run.Status.Final() {
		return hasEnded(run.Run)
	}
	if run != nil && run.Status.isActive() {
		cancel(run)
		return nil
	}
	for _, q := range e.queues {
		if p, found := q.take(id); found {
			e.markQueueDirty(q)
			e.open(p, cancel)
			return nil
		}
	}
	for _, w := range e.windows {
		if p, found := w.take(id); found {
			e.open(p, cancel)
			e.review(w)
			return nil
		}
	}
	if filed != nil {
		return hasEnded(filed)
	}
	return ErrNotOpen
}

func hasEnded(run *Run) error {
	return fmt.Errorf("run %s has already ended as %s", run.ID, run.Status)
}

// dismiss takes a failed run off the list of those that need attention.
func (e *Engine) dismiss(cmd Command, filed *Run) error {
	if cmd.Run.IsChild() {
		return notForAChild(cmd.Run, "dismiss")
	}
	run, err := e.findFailed(cmd.Run, filed)
	if err != nil {
		return err
	}
	e.revise(run)
	e.recordCommand(run, cmd, Deed{})
	run.Status = Cancelled
	run.Reason = fmt.Sprintf("%s; it had failed: %s", cmd.signed("dismissed"), run.Reason)
	run.Ended = e.cfg.Now()
	e.fileIfDone(run)
	return nil
}

func (e *Engine) findFailed(id RunID, filed *Run) (*openRun, error) {
	run := e.runs[id]
	if run == nil && filed == nil {
		return nil, ErrNotOpen
	}
	if run == nil {
		run = &openRun{Run: filed, version: &version{name: filed.Rule, hash: filed.Hash}}
	}
	if _, isFailed := e.failed[id]; !isFailed {
		return nil, hasNotFailed(id, run.Status)
	}
	return run, nil
}

func hasNotFailed(id RunID, status Status) error {
	return fmt.Errorf("run %s is %s, not failed", id, status)
}

// revise opens a failed run again, under a revision that outranks its record in history.
func (e *Engine) revise(run *openRun) {
	delete(e.failed, run.ID)
	e.runs[run.ID] = run
	run.Revision++
	run.filing = false
	run.saved = nil
	e.markDirty(run)
}
