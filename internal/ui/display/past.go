package display

import (
	"fmt"

	"github.com/natron/natron/reactor"
)

var pastTense = map[string]string{
	"start":   "started it",
	"approve": "approved",
	"deny":    "denied",
	"retry":   "retried it",
	"cancel":  "cancelled it",
	"dismiss": "dismissed it",
}

// Deed says what an entry of a run's history did, as in "approved step ok".
func Deed(entry reactor.HistoryEntry) string {
	if entry.Step == "" {
		return pastTense[entry.Action]
	}
	return pastTense[entry.Action] + " step " + entry.Step
}

// history writes what people have done to a run.
func (p *Printer) history(indent string, run reactor.Run) {
	if len(run.History) == 0 {
		return
	}
	p.Linef("")
	p.Linef("%s", p.Bold("history"))
	for i, entry := range run.History {
		if run.HistoryLeftOut > 0 && i == len(run.History)/2 {
			p.Linef("%s%s", indent, p.Dim(fmt.Sprintf("%d left out; natron audit has them", run.HistoryLeftOut)))
		}
		text := fmt.Sprintf("%s %s via %s", Who(entry.By, entry.Unverified), Deed(entry), entry.Via)
		if entry.Reason != "" {
			text += ": " + entry.Reason
		}
		p.Linef("%s  %s", Time(entry.Time), Safe(text))
		if entry.Failure != "" {
			p.Linef("%s%s", indent, p.Dim("it had failed: "+Clip(Safe(entry.Failure), maxLine)))
		}
	}
}

// earlierAttempts writes each in two or three lines.
func (p *Printer) earlierAttempts(indent string, attempts []reactor.Step) {
	for _, s := range attempts {
		title := fmt.Sprintf("%s (%s), earlier attempt %d", Safe(s.ID), s.Kind, s.Attempts)
		p.Linef("%s  %s  %s  %s", Time(s.Started), p.Dim(title), p.Status(s.Status), Took(s.Started, s.Ended))
		p.Fields(indent, s.With)
		p.answers(indent, s.Question)
		if problem := FirstLine(s.Error); problem != "" {
			p.Linef("%s%s: %s", indent, p.Status("error"), Clip(Safe(problem), 2*maxLine))
		}
	}
}

// question writes how the question of a step stands, and how to answer it.
func (p *Printer) question(indent, runID string, q *reactor.Approval) {
	p.answers(indent, q)
	if q == nil || !q.IsOpen() {
		return
	}
	if q.IsRenewed {
		p.Linef("%sit is asked again, since the rule was edited after the last approval", indent)
	}
	if q.NeedsPerson() {
		p.Linef("%sit takes %s", indent, Safe(q.String()))
	}
	p.Linef("%s%s", indent, p.Dim(approveCommand(runID, q)))
}

func (p *Printer) answers(indent string, q *reactor.Approval) {
	if q == nil {
		return
	}
	for _, a := range q.Answers {
		text := fmt.Sprintf("%s by %s via %s at %s", a.Verb(), Who(a.By, a.Unverified), a.Via, Time(a.At))
		if a.Reason != "" {
			text += ": " + a.Reason
		}
		p.Linef("%s%s", indent, Safe(text))
	}
}

func approveCommand(runID string, q *reactor.Approval) string {
	return fmt.Sprintf("natron runs approve %s --step %s", runID, q.Step)
}
