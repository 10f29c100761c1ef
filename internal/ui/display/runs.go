package display

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/reactor"
)

const (
	maxLine    = 160
	maxMinions = 50
)

// Runs writes a table of runs.
func (p *Printer) Runs(runs []reactor.Run) {
	heading := []string{"ID", "TIME", "RULE", "KEY", "STATUS", "TOOK", "NOTE"}
	hasChildren := slices.ContainsFunc(runs, func(run reactor.Run) bool { return run.Parent != "" })
	const partColumn = 4
	if hasChildren {
		heading = slices.Insert(heading, partColumn, "PART")
	}
	rows := make([][]string, len(runs))
	for i, run := range runs {
		note := FirstLine(Note(run))
		rows[i] = []string{run.ID, Time(run.Created), run.Rule, Clip(cmp.Or(run.Key, "-"), 48), run.Status, RunTook(run), Clip(note, maxLine)}
		if hasChildren {
			rows[i] = slices.Insert(rows[i], partColumn, Clip(cmp.Or(run.Label, "-"), 48))
		}
	}
	p.Table(heading, rows)
}

// Note says why a run ended as it did, or where it has got to.
func Note(run reactor.Run) string {
	for _, s := range run.Steps {
		switch {
		case run.Reason != "":
		case s.Status == "running" || s.Status == "waiting":
			return stepNote(s)
		case run.Over() && s.Progress != nil && s.Progress.Total > s.Progress.Counts["succeeded"]:
			return s.ID + ": " + Tally(s.Progress.Counts)
		case run.Over() && s.Rehearsed:
			return "dry run: nothing was carried out"
		case run.Over() && s.DeliveryError != "":
			return fmt.Sprintf("%s is %s: %s", s.ID, s.Delivery, s.DeliveryError)
		}
	}
	return run.Reason
}

// stepNote says what a step that is under way is at, or waits for.
func stepNote(s reactor.Step) string {
	at := "at " + s.ID
	waitsForTime := s.Kind == "sleep" || s.Kind == "wait"
	switch progress := s.Progress; {
	case s.Status == "waiting" && s.Question != nil && s.Question.Count > 1:
		return fmt.Sprintf("needs approval, and has %d of %d: %s", len(s.Question.Answers), s.Question.Count, s.Question.Text)
	case s.Status == "waiting" && s.Kind == "approve":
		return "needs approval: " + value.Field(s.With, "text")
	case progress != nil && progress.Asking == 1:
		return fmt.Sprintf("needs approval: %s (%s)", progress.Questions[0].Text, progress.Questions[0].Label)
	case progress != nil && progress.Asking > 1:
		return fmt.Sprintf("needs approval: %d runs below it ask", progress.Asking)
	case s.Error != "":
		return at + ": " + s.Error
	case progress != nil && s.Kind == "each" && progress.Total > 0:
		return fmt.Sprintf("%s, %s: %s", at, Stage(progress), Tally(progress.Counts))
	case len(calledSteps(s)) > 0:
		return strings.TrimSuffix(at+", "+PartNote(&progress.Parts[0]), ", ")
	case progress != nil && s.Kind == "parallel":
		return at + ": " + Tally(progress.Counts)
	case waitsForTime && !s.Wake.IsZero():
		return at + " until " + s.Wake.UTC().Format(time.RFC3339) // as the reason of a hold has it
	}
	return at
}

// calledSteps returns the steps that the flow of a call has reached, if they are known.
func calledSteps(s reactor.Step) []reactor.Step {
	if s.Kind != "call" || s.Progress == nil || len(s.Progress.Parts) == 0 {
		return nil
	}
	return s.Progress.Parts[0].Steps
}

// Took writes how long something took, or has taken so far.
func Took(started, ended time.Time) string {
	if started.IsZero() {
		return "-"
	}
	return duration.Format(cmp.Or(ended, time.Now()).Sub(started))
}

// RunTook is Took for the work of a run.
func RunTook(run reactor.Run) string { return Took(run.Started, WorkEnded(run)) }

// WorkEnded returns when a run stopped working, or zero if it has not. A cancelled
// run may have ended long after that: it lay failed until it was dismissed.
func WorkEnded(run reactor.Run) time.Time {
	if run.Status != "cancelled" {
		return run.Ended
	}
	last := run.Started
	for _, s := range run.Steps {
		if s.Ended.IsZero() && !s.Started.IsZero() {
			return run.Ended
		}
		if s.Ended.After(last) {
			last = s.Ended
		}
	}
	return last
}

// Timeline writes the summary of a run, from its event, through each step and minion, to the runs that it caused.
func (p *Printer) Timeline(run reactor.Run) {
	p.Linef("%s  %s  %s  %s", p.Bold("run "+run.ID), run.Rule, Safe(run.Key), p.Status(run.Status))
	if run.Reason != "" {
		p.Block("  ", run.Reason)
	}
	if run.Parent != "" {
		p.Linef("  %s, a part of run %s", Safe(run.Label), run.Parent)
	} else if c := run.Cause; c != nil {
		p.Linef("  caused by run %s of %s, at depth %d", Safe(c.Run), Safe(c.Rule), c.Depth)
	}
	p.Linef("")
	const indent = "                       "
	if hidden := len(run.Events) - len(run.Triggers); hidden > 0 {
		p.Linef("%s  %s not shown", Time(run.Created), Count(hidden, "event"))
	}
	for _, e := range run.Triggers {
		p.Linef("%s  event %s  %s  from %s", Time(e.Time), e.ID, Safe(e.Tag), e.Source)
		p.Linef("%s%s", indent, p.Dim(Clip(Safe(string(e.Data)), maxLine)))
	}
	p.earlierAttempts(indent, run.EarlierSteps)
	for _, s := range run.Steps {
		p.earlierAttempts(indent, s.EarlierAttempts)
		p.Linef("%s  %s (%s)  %s  %s", Time(s.Started), p.Bold(Safe(s.ID)), s.Kind, p.Status(s.Status), stepNotes(s))
		p.Fields(indent, s.With)
		if s.Progress != nil {
			p.parts(indent, run.ID, s)
		}
		p.question(indent, run.ID, s.Question)
		p.outcome(indent, s)
	}
	for _, caused := range run.Caused {
		p.Linef("%s  caused run %s  %s  %s  %s", Time(caused.Created), caused.ID, caused.Rule, Safe(caused.Key), p.Status(caused.Status))
	}
	p.history(indent, run)
}

func stepNotes(s reactor.Step) string {
	var notes []string
	if !s.Started.IsZero() && s.Status != "skipped" {
		notes = append(notes, Took(s.Started, s.Ended))
	}
	if s.Attempts > 1 {
		notes = append(notes, Count(s.Attempts, "attempt"))
	}
	if s.Kind == "each" && s.Progress != nil {
		notes = append(notes, Stage(s.Progress))
	}
	if !s.Wake.IsZero() {
		notes = append(notes, WakeLabel(s.Kind)+" "+Time(s.Wake))
	}
	if s.Rehearsed {
		notes = append(notes, "not carried out")
	}
	if s.Delivery != "" && s.Kind == "runner" {
		notes = append(notes, "result "+s.Delivery)
	} else if s.Delivery != "" {
		notes = append(notes, "message "+s.Delivery)
	}
	return strings.Join(notes, ", ")
}

// Fields writes the keys of a JSON object that hold something, one below the other.
func (p *Printer) Fields(indent string, object json.RawMessage) {
	v, _ := value.DecodeOrdered(object) // absent if the step never got that far
	fields, _ := v.(value.Map)
	for _, f := range fields {
		text, isText := f.Value.(string)
		if !isText {
			encoded, _ := value.Encode(f.Value) // it was just decoded
			text = Clip(string(encoded), 2*maxLine)
		}
		if strings.Contains(text, "\n") {
			p.Linef("%s%s", indent, p.Dim(Safe(f.Key)+":"))
			p.Block(indent+"  ", text)
		} else if text != "[]" && text != "{}" {
			p.Linef("%s%s %s", indent, p.Dim(Safe(f.Key)+":"), Safe(text))
		}
	}
}

func (p *Printer) outcome(indent string, s reactor.Step) {
	minions := s.Minions
	for _, m := range minions[:min(len(minions), maxMinions)] {
		p.Linef("%s%s  %s  %s", indent, p.Status(m.Status), Safe(m.ID), Clip(Safe(m.Detail), 2*maxLine))
	}
	if len(minions) > maxMinions {
		p.Linef("%sand %d more; --json has them all", indent, len(minions)-maxMinions)
	}
	if len(minions) == 0 && s.Question == nil && len(s.Result) > 0 && string(s.Result) != "null" {
		p.Linef("%s%s %s", indent, p.Dim("result:"), Clip(Safe(string(s.Result)), 2*maxLine))
	}
	if problem := cmp.Or(s.Error, s.DeliveryError); problem != "" {
		p.Block(indent+p.Status("error")+": ", problem)
	}
}

// WakeLabel stands before a step's Wake. For a step that waits on Salt, that is not when it ends.
func WakeLabel(kind string) string {
	if slices.Contains([]string{"salt", "follow", "runner", "caller"}, kind) {
		return "next check at"
	}
	return "until"
}
