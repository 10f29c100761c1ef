package engine

import (
	"cmp"

	"github.com/natron/natron/sinks"
)

// These flags are in the Part of a run that only waits for another run's step.
// Such a run holds no key, is not listed, and never reaches history.
const (
	detachedPart = 1 << 30
	ofRedelivery = 1 << 29 // the other run is the retry of that one step
)

func (id RunID) isDetached() bool { return id.Part&detachedPart != 0 }

// detachedID returns the id of the run that waits for one of this run's steps.
func (id RunID) detachedID(stepIndex int) RunID {
	part := detachedPart | uint32(stepIndex+1)
	if id.IsRedelivery() {
		part |= ofRedelivery
	}
	return RunID{Seq: id.Seq, N: id.N, Part: part}
}

// origin undoes detachedID.
func (id RunID) origin() RunID {
	if id.Part&ofRedelivery == 0 {
		return RunID{Seq: id.Seq, N: id.N}
	}
	return RunID{Seq: id.Seq, N: id.N, Part: id.Part &^ (detachedPart | ofRedelivery)}
}

// detach lets a run go on without its step, which has just parked. For the run,
// the step is now a delivery that is pending.
func (e *Engine) detach(run *openRun, r Report) {
	s := run.current()
	index := run.StepIndex(s.ID)
	watcher := &openRun{Run: run.Clone(), version: run.version}
	watcher.ID = run.ID.detachedID(index)
	watcher.Steps = watcher.Steps[index : index+1]
	if earlier := e.runs[watcher.ID]; earlier != nil { // a retry has begun the work again
		e.stopWaiting(earlier)
	}
	e.runs[watcher.ID] = watcher
	e.markDirty(watcher)
	e.suspend(watcher)

	s.Result = r.Result
	s.Delivery = &Delivery{State: DeliveryPending}
	e.finishStep(run, Succeeded)
}

// endDetached hands the step's result back to the run that it came from.
func (e *Engine) endDetached(watcher *openRun, status Status) {
	e.stopWaiting(watcher)
	delete(e.runs, watcher.ID)
	e.changes.filed = append(e.changes.filed, watcher.ID)

	ended := watcher.lastStep()
	run := e.runs[watcher.ID.origin()]
	if run == nil {
		return
	}
	index := run.StepIndex(ended.ID)
	if index < 0 || !run.Steps[index].awaitsDelivery() { // a retry has taken the step back
		return
	}
	s := &run.Steps[index]
	s.Result = ended.Result
	s.Links = ended.Links
	s.ResultRef = ended.ResultRef
	s.Linked = ended.Linked
	receipt := sinks.Receipt{Step: s.ID}
	if status != Succeeded {
		receipt.Error = cmp.Or(ended.Error, "Natron stopped waiting for its result")
	}
	e.takeReceipt(run, receipt)
}
