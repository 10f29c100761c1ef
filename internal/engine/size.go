package engine

import "github.com/natron/natron/internal/audit"

// The sizes here are estimates of what the journal gets. They keep each commit,
// and each part of a snapshot, near maxCommitSize. One input can still pass it,
// as an event with many matches or an emit step with large data does.
const (
	maxCommitSize = 1 << 20

	runSize    = 300 // without its events and steps
	stepSize   = 200 // without its values
	recordSize = 60  // of a queued run, an event of a group, a job, a link
	partSize   = 80  // of a Part, without its values
	seqSize    = 8
)

// IsFull reports whether the driver should Flush before it feeds in more.
func (e *Engine) IsFull() bool { return e.changes.size >= maxCommitSize }

func (r *Run) size() int {
	size := runSize + len(r.Key) + len(r.Tag) + len(r.Reason) + len(r.Events)*recordSize
	for _, deed := range r.History {
		size += 2*recordSize + len(deed.Reason) + len(deed.Failure)
	}
	return size + sizeOfSteps(r.Tries) + len(r.Value) + sizeOfSteps(r.Steps) + sizeOfSteps(r.Earlier)
}

func sizeOfSteps(steps []Step) int {
	size := 0
	for i := range steps {
		size += steps[i].size()
	}
	return size
}

func (n *Nest) size() int {
	if n == nil {
		return 0
	}
	size := 0
	for i := range n.Parts {
		size += partSize + len(n.Parts[i].Value) + n.Parts[i].outcomeSize()
	}
	return size
}

func (p *Part) outcomeSize() int {
	return len(p.Error) + len(p.EarlierError) + sizeOfSteps(p.Results) + p.Kept.size()
}

func (s *Step) size() int {
	size := stepSize + len(s.Error) + len(s.With) + len(s.Result) + len(s.Args) + s.Nest.size() + s.Copies.Size()
	size += (len(s.Links) + len(s.Jobs)) * recordSize
	size += (len(s.Linked) + len(s.Handed)) * seqSize
	if s.Question != nil {
		size += stepSize + len(s.Question.Text) + len(s.Question.Answers)*stepSize
	}
	if s.Attempt != nil {
		size += len(s.Attempt.State) + len(s.Attempt.Matches)*seqSize
	}
	return size
}

func (r *Report) size() int {
	size := len(r.With) + len(r.Result) + r.Copies.Size()
	size += (len(r.Links) + len(r.Jobs)) * recordSize
	size += (len(r.Linked) + len(r.Handed)) * seqSize
	if r.Park != nil {
		size += len(r.Park.State)
	}
	size += sizeOfSteps(r.Then) + r.Nest.size()
	for _, ev := range r.Emitted {
		size += runSize + len(ev.Data)
	}
	return size
}

func (p pending) size() int { return recordSize + len(p.key) + len(p.group())*recordSize }

func (w *Window) size() int {
	return runSize + (len(w.Counted)+len(w.Gathered)+len(w.Passed))*recordSize
}

func auditRecordSize(r audit.Record) int {
	return stepSize + len(r.Target) + len(r.Reason) + len(r.Detail)
}
