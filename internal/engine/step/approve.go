package step

import (
	"errors"
	"fmt"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// maxQuestion bounds the text of a question, in bytes.
const maxQuestion = 8000

// approvalResult is what later steps see of an approve step.
type approvalResult struct {
	By      string            `json:"by"`
	Answers []approval.Answer `json:"answers"`
}

func (x *execution) approve(call sinks.Call) (sinks.Outcome, error) {
	if call.State == nil {
		x.report.Question = x.question(call.Args)
		return sinks.Outcome{Park: &sinks.Park{State: noState}}, nil
	}
	q := x.step.Question
	var outcome sinks.Outcome
	if len(q.Answers) > 0 {
		result := approvalResult{Answers: q.Answers}
		if !q.IsOpen() {
			result.By = q.Deciders()
		}
		outcome.Result = result
	}
	switch timeout := duration.Format(call.Timeout); {
	case q.State == approval.Approved:
		return outcome, nil
	case q.State == approval.Denied:
		return outcome, denial(q.Answers[len(q.Answers)-1])
	case len(q.Answers) > 0:
		return outcome, fmt.Errorf("it takes %d approvals, and only %s approved within %s", q.Count, q.Deciders(), timeout)
	default:
		return outcome, fmt.Errorf("nobody approved within %s", timeout)
	}
}

func denial(answer approval.Answer) error {
	if answer.Reason == "" {
		return errors.New("denied by " + answer.By)
	}
	return fmt.Errorf("denied by %s: %s", answer.By, answer.Reason)
}

// question returns what the step's keys say of it. The engine adds the rest.
func (x *execution) question(filled sinks.Args) *approval.Question {
	scrubbed, _ := x.env.Scrubber.Value(map[string]any(filled)).(map[string]any)
	args := sinks.Args(scrubbed)
	text := x.copies().Text(args.String("text"))
	channel := args.String("slack")
	return &approval.Question{
		Text:    value.Shorten(text, maxQuestion),
		Terms:   ruleset.TermsIn(args),
		Slack:   args.Bool("slack") || channel != "",
		Channel: channel,
	}
}
