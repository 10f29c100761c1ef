package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// open returns the question that a run is asking, or nil.
func (r *rig) open(run string) *approval.Question {
	for _, s := range r.Run(id(run)).Steps {
		if s.Question != nil && s.Question.IsOpen() {
			return s.Question
		}
	}
	return nil
}

func (r *rig) wantAsking(run, text string) *approval.Question {
	r.t.Helper()
	q := r.open(run)
	if q == nil || q.Text != text {
		r.t.Fatalf("run %s asks %+v, want %q; it is %s %s", run, q, text, r.Run(id(run)).Status, r.Run(id(run)).Reason)
	}
	return q
}

func (r *rig) approveAs(who audit.Actor, run string, target engine.Target) error {
	return r.Do(engine.Command{Action: audit.Approve, Run: id(run), By: who, Answers: target})
}

// approve answers the question with this text.
func (r *rig) approve(run, text string) {
	r.t.Helper()
	r.must(r.approveAs(sim.Person("ann"), run, engine.Target{Question: r.wantAsking(run, text).ID}))
}

func (r *rig) deny(run, text string) {
	r.t.Helper()
	target := engine.Target{Question: r.wantAsking(run, text).ID}
	r.must(r.Do(engine.Command{Action: audit.Deny, Run: id(run), By: sim.Person("bob"), Reason: "no way", Answers: target}))
}

const twoQuestions = `steps: [{id: first, approve: {text: One}}, {id: second, approve: {text: Two}}, {do: {what: act}}]`

func TestARepeatedAnswerDoesNotPassTheNextQuestion(t *testing.T) {
	eachWay(t, rule("", twoQuestions), func(r *rig) {
		r.send("go", "a")
		first := r.wantAsking("1-1", "One")
		r.refused(r.approveAs(sim.Person("ann"), "1-1", engine.Target{Step: "second"}), "is not asking at step second")
		r.must(r.approveAs(sim.Person("ann"), "1-1", engine.Target{}))
		for _, target := range []engine.Target{{}, {Step: "first"}, {Question: first.ID}, {Question: first.ID, Step: "first"}} {
			for _, name := range []string{"ann", "bob"} {
				r.refused(r.approveAs(sim.Person(name), "1-1", target), "ann already answered step first: ann approved it via test")
			}
		}
		r.refused(r.approveAs(sim.Person("ann"), "1-1", engine.Target{Question: first.ID, Step: "second"}), "not asking that question")
		r.wantAsking("1-1", "Two")
		r.wantCalls()

		r.must(r.approveAs(sim.Person("bob"), "1-1", engine.Target{Step: "second"}))
		r.wantCalls("act@0s")
		r.refused(r.approveAs(sim.Person("cy"), "1-1", engine.Target{}), "has already ended as succeeded; bob already answered step second")
		r.refused(r.approveAs(sim.Person("cy"), "1-1", engine.Target{Question: first.ID}), "ann already answered step first")
	})
}

func TestAnAnswerToAParentDoesNotPassTheNextChild(t *testing.T) {
	eachWay(t, rule("", `steps: [{id: roll, each: {items: [x, y], steps: [{id: ok, approve: {text: "${{ item }}"}}]}}]`), func(r *rig) {
		r.send("go", "a")
		r.must(r.approveAs(sim.Person("ann"), "1-1", engine.Target{}))
		r.refused(r.approveAs(sim.Person("ann"), "1-1", engine.Target{}), "give the id 1-1-roll-2 and --step ok")
		r.refused(r.approveAs(sim.Person("ann"), "1-1", engine.Target{Step: "ok"}), "run 1-1-roll-2 is, at step ok")
		r.wantAsking("1-1-roll-2", "y")
	})
}

func TestEachAttemptIsAQuestionOfItsOwn(t *testing.T) {
	eachWay(t, rule("", `steps: [{id: ok, approve: {text: Go}, timeout: 1m, retry: {attempts: 2, backoff: 1s}}]`), func(r *rig) {
		r.send("go", "a")
		timedOut := r.wantAsking("1-1", "Go")
		r.pass(2 * time.Minute)
		denied := r.wantAsking("1-1", "Go")
		r.refused(r.approveAs(sim.Person("ann"), "1-1", engine.Target{}), "has come to another question")
		r.deny("1-1", "Go")
		r.wantRuns("failed step ok: denied by bob: no way")
		r.must(r.retry("1-1"))
		r.refused(r.approveAs(sim.Person("ann"), "1-1", engine.Target{Question: timedOut.ID}), "has run out")
		r.refused(r.approveAs(sim.Person("ann"), "1-1", engine.Target{Question: denied.ID}), "bob denied it")
		r.must(r.approveAs(sim.Person("ann"), "1-1", engine.Target{}))
		r.wantRuns("succeeded")
	})
}

func TestWhoMayAnswer(t *testing.T) {
	const terms = `{text: Go, by: [leads, eve], count: 2, except: ["${{ minion }}", pat@example.com]}`
	eachWay(t, rule("", `steps: [{id: in, parallel: {one: [{id: ok, approve: `+terms+`}]}}]`), func(r *rig) {
		r.Store(event.SentBy(r.event("go", "Pusher"), sim.Person("starter")))
		r.settle()
		const child = "1-1-in-one"
		for want, who := range map[string]audit.Actor{
			"only a named user":     {Name: "eve", Groups: []string{"leads"}},
			"is not among them":     sim.Person("Eve", "sre"),
			"pusher cannot answer":  sim.Person("pusher", "leads"),
			"pat cannot answer":     {Name: "pat", Email: "Pat@example.com", Groups: []string{"leads"}, Verified: true},
			"started this run, so ": sim.Person("starter", "leads"),
		} {
			for _, action := range []audit.Action{audit.Approve, audit.Deny} {
				err := r.Do(engine.Command{Action: action, Run: id(child), By: who})
				r.refused(err, want)
				if !errors.Is(err, approval.ErrNotAllowed) {
					r.t.Errorf("%v is not ErrNotAllowed", err)
				}
			}
		}
		r.must(r.approveAs(sim.Person("eve"), child, engine.Target{}))
		r.refused(r.approveAs(sim.Person("eve"), child, engine.Target{}), "you have already answered")
		r.wantRuns("waiting")
		r.must(r.Do(engine.Command{Action: audit.Approve, Run: id("1-1"), By: sim.Person("lee", "leads"), Reason: "fine"}))
		const answer = `{"by":%q,"at":"2026-01-05T12:00:00Z","via":"test","reason":%q}`
		r.wantResult(child, "ok", fmt.Sprintf(`{"by":"eve, lee","answers":[`+answer+`,`+answer+`]}`, "eve", "", "lee", "fine"))
		r.wantRuns("succeeded")
	})
}

func TestEverySenderOfAGroupHasStartedIt(t *testing.T) {
	eachWay(t, rule("threshold: {count: 2, within: 1h}, ", `steps: [{approve: {by: leads}}]`), func(r *rig) {
		for _, name := range []string{"ann", "bob"} {
			r.Store(event.SentBy(r.event("go", "a"), sim.Person(name)))
			r.settle()
		}
		for _, name := range []string{"ann", "bob"} {
			r.refused(r.approveAs(sim.Person(name, "leads"), r.Runs()[0].ID.String(), engine.Target{}), "started this run")
		}
	})
}

func TestTooFewApprovalsTimeOut(t *testing.T) {
	eachWay(t, rule("", `steps: [{id: ok, approve: {text: Go, count: 2}, timeout: 1m}]`), func(r *rig) {
		r.send("go", "a")
		r.approve("1-1", "Go")
		r.pass(time.Minute)
		r.wantRuns("failed step ok: it takes 2 approvals, and only ann approved within 1m")
	})
}

func TestTermsThatCannotBeFilledInFailTheStep(t *testing.T) {
	for keys, want := range map[string]string{
		`except: "${{ data.pusher }}"`:        "nil",
		`except: "${{ [data.pusher] }}"`:      "except: a name is nil",
		`except: "${{ '' }}"`:                 "except: a name is empty",
		`except: "${{ data.token }}"`:         "masked",
		`by: "${{ [] }}"`:                     "by: the list is empty",
		`by: "${{ [[minion]] }}"`:             "by: want a name",
		`count: "${{ 0 }}"`:                   "count: want a number from 1 to 20",
		`slack: "${{ '' }}"`:                  "slack: the channel is empty",
		`by: "${{ map(1..201, string(#)) }}"`: "past the limit of 200",
	} {
		r := newRig(t, rule("", `steps: [{approve: {`+keys+`}}]`))
		ev := r.event("go", "a")
		ev.Data = []byte(`{"token": "ada"}`)
		r.Send(ev)
		if run := r.Runs()[0]; run.Status != engine.Failed || !strings.Contains(run.Reason, want) {
			t.Errorf("with %s the run is %s: %s", keys, run.Status, run.Reason)
		}
	}
}

// askingSink is a courier that follows questions.
type askingSink struct{ postSink }

func (askingSink) FollowQuestion(approval.News) {}

func TestAFollowerHearsHowEachQuestionEnds(t *testing.T) {
	text := "rules:\n" + rule("", `steps: [{approve: {slack: "#ops"}, timeout: 1m}, {approve: {}}]`)
	set, err := ruleset.Parse("rules.yaml", []byte(text), ruleset.Options{Sinks: []sinks.Sink{askingSink{}}})
	if err != nil {
		t.Fatal(err)
	}
	heard := map[string]string{}
	hear := func(news approval.News) {
		heard[news.Run.ID] = fmt.Sprint(news.Channel, " ", news.State, " ", news.Deciders(), news.Reason)
	}
	r := &rig{t: t, upset: func(*sim.Sim) {}}
	r.Sim = sim.New(sim.Config{Rules: set, Start: epoch, Answer: r.answer, Asked: hear})
	r.send("go", "a", "b", "c", "d")
	r.must(r.Act(audit.Approve, id("1-1"), "ann"))
	clear(heard)
	r.outage(0)
	if want := "map[1-1:#ops approved ann 2-1:#ops open  3-1:#ops open  4-1:#ops open ]"; fmt.Sprint(heard) != want {
		t.Errorf("after a crash it has heard %v, want %v", heard, want)
	}
	r.must(r.Act(audit.Deny, id("2-1"), "bob"))
	r.must(r.Act(audit.Cancel, id("3-1"), "cy"))
	r.pass(time.Minute)
	if want := "map[1-1:#ops approved ann 2-1:#ops denied bob 3-1:#ops cancelled cancelled by cy 4-1:#ops timed_out ]"; fmt.Sprint(heard) != want {
		t.Errorf("it has heard %v, want %v", heard, want)
	}
}
