package ruletest

import (
	"cmp"
	"slices"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/salt/verdict"
)

const (
	defaultStart = "2026-01-05T12:00:00Z" // a Monday
	maxTimes     = 10_000
	tester       = "test" // who starts runs and adds silences
)

// A Test is one test of a set of rules.
type Test struct {
	Name string
	At   diagnostic.Pos
	// Users give their groups and e-mail addresses to the people who answer approvals.
	Users []audit.Actor

	set     *ruleset.Set
	start   time.Time
	results map[string][]canned
	grains  map[string]map[string]any // by minion
	inputs  []input
	only    []string
	runs    []wantRun
	runsAt  diagnostic.Pos
}

// An input is one item of events.
type input struct {
	at         diagnostic.Pos
	events     []event.Event
	advance    time.Duration
	answer     *answer
	retry      string // a rule
	silence    *engine.Silence
	silenceFor time.Duration
}

type canned struct {
	at                   diagnostic.Pos
	item                 string // the only one that it answers for, if set
	result               any
	failure, unreachable string
	takes                time.Duration
}

// Read loads the tests in files, and checks the names in them against set. The
// diagnostics are in order of position. If there is a mistake among them, the
// tests must not be run.
func Read(files []string, set *ruleset.Set) ([]*Test, diagnostic.List) {
	var tests []*Test
	var problems diagnostic.List
	r := newReader(set.WithFlowRules())
	for _, file := range files {
		for _, doc := range yamlfile.Read(file, &problems) {
			for _, n := range fields(doc, "file")["tests"].Items() {
				tests = append(tests, r.test(n))
			}
		}
	}
	return tests, problems.Sorted()
}

type reader struct {
	set   *ruleset.Set
	rules []string
	flows []string
	acts  map[string]bool // the kinds of step that take results
	steps []string        // those that take results, as ID and as RULE/ID or FLOW/ID
	// generated says that a reactor file may add steps of any id.
	generated bool
}

func newReader(set *ruleset.Set) *reader {
	r := &reader{set: set, acts: map[string]bool{ruleset.KindEmit: true}}
	for _, sink := range set.Sinks() {
		r.acts[sink.Kind().Name] = true
	}
	for _, rule := range set.Rules() {
		r.rules = append(r.rules, rule.Name)
		r.addSteps(rule.Name, &rule.Body)
	}
	for _, flow := range set.Flows() {
		r.flows = append(r.flows, flow.Name)
		r.addSteps(flow.Name, &flow.Body)
	}
	return r
}

func (r *reader) addSteps(owner string, body *ruleset.Body) {
	for _, step := range slices.Concat(body.Steps, body.OnFailure) {
		listsMinions := step.Each != nil && step.Each.Targets != nil
		switch {
		case step.Kind == ruleset.KindRender:
			r.generated = true
		case r.acts[step.Kind] || listsMinions:
			r.steps = append(r.steps, step.ID, owner+"/"+step.ID)
		}
		for _, inner := range step.Bodies() {
			r.addSteps(owner, inner)
		}
	}
}

func (r *reader) test(n yamlfile.Node) *Test {
	f := fields(n, "test")
	t := &Test{Name: f["name"].Text(), At: n.Pos(), set: r.set, results: map[string][]canned{}}
	var err error
	if t.start, err = time.Parse(time.RFC3339, cmp.Or(f["start"].Text(), defaultStart)); err != nil {
		f["start"].Want("a time such as " + defaultStart)
	}
	for key, answers := range f["results"].Pairs() {
		id := key.Text()
		if !r.generated && !slices.Contains(r.steps, id) {
			key.Errorf("no step that takes a result has the id %q: %s", id, suggest.Instead(id, r.steps))
		}
		for _, answer := range answers.OneOrMany() {
			t.results[id] = append(t.results[id], readCanned(answer))
		}
	}
	t.grains = readGrains(f["grains"])
	for _, item := range f["events"].Items() {
		t.inputs = append(t.inputs, r.input(item))
	}
	for _, name := range f["rules"].OneOrMany() {
		t.only = append(t.only, r.ruleName(name))
	}
	if f["runs"].Present() {
		t.runsAt = f["runs"].Pos()
	}
	for _, item := range f["runs"].Items() {
		t.runs = append(t.runs, r.run(item))
	}
	return t
}

func readGrains(n yamlfile.Node) map[string]map[string]any {
	byMinion := map[string]map[string]any{}
	for id, grains := range n.Pairs() {
		if !grains.IsMap() {
			grains.Want("the grains of minion " + id.Text() + ", as a mapping")
		}
		byMinion[id.Text()], _ = grains.Value().(map[string]any)
	}
	return byMinion
}

func (r *reader) ruleName(n yamlfile.Node) string {
	name := n.Text()
	if name != "" && !slices.Contains(r.rules, name) {
		n.Errorf("no rule is named %q: %s", name, suggest.Instead(name, r.rules))
	}
	return name
}

// flowRule returns the name of the rule that runs a flow by itself.
func (r *reader) flowRule(n yamlfile.Node) string {
	name := n.Text()
	if !slices.Contains(r.flows, name) {
		n.Errorf("no flow is named %q: %s", name, suggest.Instead(name, r.flows))
	}
	return ruleset.FlowPrefix + name
}

func readCanned(n yamlfile.Node) canned {
	f := fields(n, "result")
	c := canned{
		at:          n.Pos(),
		item:        f["for"].Text(),
		result:      f["result"].Value(),
		failure:     f["error"].Text(),
		unreachable: f["unreachable"].Text(),
		takes:       f["takes"].Duration(),
	}
	delete(f, "for")
	if c.unreachable != "" && len(f) > 1 {
		f["unreachable"].Errorf("unreachable gives no answer, so it stands alone: make a list for what comes after")
	}
	switch {
	case f["minions"].Present():
		c.result = verdict.Listing{Minions: readMinions(f)}
	case !f["result"].Present() && c.failure == "":
		c.result = engine.Unknown
	}
	return c
}

func readMinions(f yamlfile.Fields) []string {
	if len(f) > 1 {
		f["minions"].Errorf("minions goes with no other key but for")
	}
	minions := []string{}
	for _, minion := range f["minions"].OneOrMany() {
		minions = append(minions, minion.Text())
	}
	return minions
}
