package ruletest

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// An answer is an approval or a denial among a test's events.
type answer struct {
	action audit.Action
	name   string
	groups []string // nil for those that the config gives
	reason string
	// isRefused expects it to be refused, with refusal in the cause.
	isRefused bool
	refusal   string
}

func readAnswer(action audit.Action, f yamlfile.Fields) *answer {
	a := &answer{
		action:    action,
		name:      f[string(action)].Text(),
		reason:    f["reason"].Text(),
		isRefused: f["refused"].Present(),
		refusal:   f["refused"].Text(),
	}
	if f["groups"].Present() {
		a.groups = []string{}
	}
	for _, group := range f["groups"].OneOrMany() {
		a.groups = append(a.groups, group.Text())
	}
	return a
}

func (x *trial) personOf(a *answer) audit.Actor {
	person := sim.Person(a.name)
	if i := slices.IndexFunc(x.Users, func(user audit.Actor) bool { return user.Name == a.name }); i >= 0 {
		person.Email = x.Users[i].Email
		person.Groups = x.Users[i].Groups
	}
	if a.groups != nil {
		person.Groups = a.groups
	}
	return person
}

// decide gives the answer to the oldest run that takes it.
func (x *trial) decide(at diagnostic.Pos, a *answer) {
	asking := x.askingBelow(engine.RunID{})
	if len(asking) == 0 {
		x.fail(at, "approval", "a run that waits at an approve step", "none")
		return
	}
	cmd := engine.Command{Action: a.action, By: x.personOf(a), Reason: a.reason, Answers: engine.Target{Current: true}}
	var refusals []string
	for _, id := range asking {
		cmd.Run = id
		err := x.sim.Do(cmd)
		if err == nil {
			refusals = nil
			break
		}
		refusals = append(refusals, err.Error())
	}
	switch {
	case refusals == nil && a.isRefused:
		x.fail(at, "approval", "a refusal of "+a.name, "an answer that counts")
	case refusals == nil:
	case !a.isRefused:
		x.fail(at, "approval", "a run that "+a.name+" may answer", refusals[0])
	case !strings.Contains(refusals[0], a.refusal):
		x.fail(at, "refused", a.refusal, refusals[0])
	}
}

// askingBelow returns the runs below parent, or all if that is zero, that have an open question, oldest first.
func (x *trial) askingBelow(parent engine.RunID) []engine.RunID {
	isOpen := func(s engine.Step) bool { return s.Question != nil && s.Question.IsOpen() }
	var asking []engine.RunID
	for _, run := range x.sim.Picked(engine.Filter{Parent: parent, Status: engine.Waiting}) {
		if slices.ContainsFunc(run.Steps, isOpen) {
			asking = append(asking, run.ID)
		}
		asking = append(asking, x.askingBelow(run.ID)...)
	}
	return asking
}
