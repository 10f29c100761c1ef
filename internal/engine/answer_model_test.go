package engine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/sinks"
)

// An answerModel says which answers count for one run of two approve steps and a job
// that always fails. It shares no code with the engine.
type answerModel struct {
	// current is the version of the rule on disk, and running that of the run.
	current, running int
	// approvedUnder has the version that each approve step was passed under, or 0.
	approvedUnder [2]int
	// asking is the step that asks, or -1. Questions are numbered from 1, and first is
	// the first since the last retry.
	asking, question, first int
	approvers               []string

	jobs    []string // the versions that the job has run under
	audited []string
}

var (
	modelSteps  = []string{"one", "two"}
	modelCounts = []int{1, 2}
)

func answerRule(version int) string {
	return rule("", fmt.Sprintf(`steps: [{id: one, approve: {}, timeout: 1m}, {id: two, approve: {by: leads, count: 2}, timeout: 1m}, {do: {what: "%d"}}]`, version))
}

func (m *answerModel) goOn() {
	m.approvers = nil
	m.asking = slices.IndexFunc(m.approvedUnder[:], func(version int) bool { return version != m.running })
	if m.asking < 0 {
		m.jobs = append(m.jobs, fmt.Sprint(m.running))
		return
	}
	m.question++
}

func (m *answerModel) retry() bool {
	if m.asking >= 0 {
		return false
	}
	m.running = m.current
	m.first = m.question + 1
	m.goOn()
	return true
}

// answer takes the number of a question or else a step, or neither, and reports whether it counts.
func (m *answerModel) answer(action audit.Action, name string, question int, step string) bool {
	switch {
	case m.asking < 0 || slices.Contains(m.approvers, name):
		return false
	case question > 0 && question != m.question, step != "" && step != modelSteps[m.asking]:
		return false
	case question == 0 && step == "" && m.question != m.first:
		return false
	case m.asking == 1 && (name == "starter" || name == "outsider"):
		return false
	}
	m.approvers = append(m.approvers, name)
	switch {
	case action == audit.Deny:
		m.fail()
	case len(m.approvers) == modelCounts[m.asking]:
		m.approvedUnder[m.asking] = m.running
		m.goOn()
	}
	return true
}

// fail ends the run at its question. An approval that was to be asked for again is no longer good for any version.
func (m *answerModel) fail() {
	for i := max(m.asking, 0); m.asking >= 0 && i < len(m.approvedUnder); i++ {
		m.approvedUnder[i] = 0
	}
	m.asking = -1
}

func TestAnswersAgainstModel(t *testing.T) {
	jobs := 0
	for seed := range *seeds / 2 {
		jobs += checkAnswers(t, seed)
	}
	if jobs == 0 {
		t.Error("no history got past both approvals")
	}
}

func checkAnswers(t *testing.T, seed uint64) (jobs int) {
	random := rand.New(rand.NewPCG(seed, 15))
	var called []string
	keys := map[string]bool{}
	job := func(_ string, call sinks.Call) (sinks.Outcome, error) {
		if !keys[call.Key] { // a crash repeats a call
			called = append(called, call.Args.String("what"))
		}
		keys[call.Key] = true
		return sinks.Outcome{}, errors.New("no")
	}
	s := &storm{rig: &rig{t: t}, random: random}
	s.Sim = sim.New(sim.Config{Rules: load(t, answerRule(1)), Start: epoch, Answer: job})
	s.Store(event.SentBy(s.event("go", "a"), sim.Person("starter")))
	m := &answerModel{current: 1, running: 1, first: 1, audited: []string{"send starter "}}
	m.goOn()
	ids := []string{""} // of the questions, by number

	for move := range 80 {
		s.settle()
		if q := s.open("1-1"); q != nil && !slices.Contains(ids, q.ID) {
			ids = append(ids, q.ID)
		}
		if len(ids)-1 != m.question || !slices.Equal(called, m.jobs) {
			t.Fatalf("seed %d, move %d: %d questions and the jobs %v, want %+v", seed, move, len(ids)-1, called, m)
		}
		name := []string{"ann", "bob", "cy", "starter", "outsider"}[random.IntN(5)]
		cmd := engine.Command{Action: audit.Approve, Run: id("1-1"), By: sim.Person(name, "leads"), Reason: fmt.Sprint(move)}
		if name == "outsider" {
			cmd.By.Groups = nil
		}
		var counts func() bool
		switch choice := random.IntN(16); {
		case choice == 0:
			m.current = 1 + random.IntN(3)
			s.SetRules(load(t, answerRule(m.current)))
			continue
		case choice == 1:
			s.pass(2 * time.Minute)
			m.fail()
			continue
		case choice < 5:
			cmd.Action = audit.Retry
			counts = m.retry
		default:
			if choice == 5 {
				cmd.Action = audit.Deny
			}
			question := []int{0, 0, m.question, max(m.question-1, 1)}[random.IntN(4)]
			cmd.Answers.Question = ids[question]
			if question == 0 {
				cmd.Answers.Step = []string{"", "one", "two"}[random.IntN(3)]
			}
			counts = func() bool { return m.answer(cmd.Action, name, question, cmd.Answers.Step) }
		}
		err := s.Do(cmd)
		if random.IntN(6) == 0 {
			s.Crash() // before the commit, so it never happened
			continue
		}
		if want := counts(); want != (err == nil) {
			t.Fatalf("seed %d, move %d: %+v gave %v, and the model is at %+v", seed, move, cmd, err, m)
		}
		if err == nil {
			m.audited = append(m.audited, fmt.Sprint(cmd.Action, " ", name, " ", move))
			s.Commit()
		}
	}
	s.settle()
	var audited []string
	for _, record := range s.Audited() {
		audited = append(audited, fmt.Sprint(record.Action, " ", record.User, " ", record.Reason))
	}
	if !slices.Equal(audited, m.audited) {
		t.Fatalf("seed %d: the audit record has\n%q, want\n%q", seed, audited, m.audited)
	}
	return len(m.jobs)
}
