package console

import (
	"errors"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/reactor"
)

// An openQuestion is one that a run's page asks: the run's own, or that of a run below it.
type openQuestion struct {
	*reactor.Approval
	// Run asks it. Label names that run, if it is not the page's, which is Page.
	Run, Label, Page string
	// MayAnswer says that the visitor's answer would count. If not, WhyNot may say why.
	MayAnswer bool
	WhyNot    string
}

func openQuestions(run reactor.Run, caller *control.Caller) []openQuestion {
	var questions []openQuestion
	add := func(q *reactor.Approval, asker, label string) {
		objection := caller.WhyNotAnswer(q)
		shown := openQuestion{Approval: q, Run: asker, Label: label, Page: run.ID, MayAnswer: objection == nil}
		// The answers are shown anyway.
		if _, hasAnswered := errors.AsType[*approval.AnsweredError](objection); objection != nil && !hasAnswered {
			shown.WhyNot = objection.Error()
		}
		questions = append(questions, shown)
	}
	for _, s := range run.Steps {
		if s.Question != nil && s.Question.IsOpen() {
			add(s.Question, run.ID, "")
		}
		if s.Progress == nil {
			continue
		}
		for _, below := range s.Progress.Questions {
			add(below.Asked, below.Run, below.Label)
		}
	}
	return questions
}
