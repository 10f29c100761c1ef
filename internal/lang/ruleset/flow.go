package ruleset

import (
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/sinks"
)

// A Flow is a list of steps that rules and other flows call. Its fields are for reading only.
type Flow struct {
	Name        string
	File        string
	Line        int
	Description string
	Inputs      Inputs
	Body

	source yamlfile.Node
	yaml   string
	digest string
	facts  *facts // nil until it has been read
}

var flowKeys = []string{"name", "description", "inputs", "steps", "on_failure", "result"}

// ResultStep is the id of the step that works out a flow's result. No step that is written can have it.
const ResultStep = "(result)"

// Flows returns the flows in order of name.
func (s *Set) Flows() []*Flow {
	return slices.SortedFunc(maps.Values(s.flows), func(a, b *Flow) int { return strings.Compare(a.Name, b.Name) })
}

// Source returns the flow's YAML.
func (f *Flow) Source() string { return f.yaml }

// declareFlow makes a flow known. Its steps are read later, as they may call one that is declared after it.
func (l *loader) declareFlow(n yamlfile.Node) {
	f := n.Fields(flowKeys...)
	n.Require(f, "name", "steps")
	flow := &Flow{
		Name:   f["name"].Text(),
		File:   n.Pos().File,
		Line:   n.Pos().Line,
		source: n,
		yaml:   marshal(n),
	}
	flow.Description = f["description"].Text()
	flow.Inputs = readInputs(f["inputs"])
	switch earlier := l.flows[flow.Name]; {
	case !f["name"].IsScalar():
	case !isRuleName(flow.Name):
		f["name"].Want(wantedName)
	case earlier != nil:
		n.Errorf("a flow named %q is already at %s:%d", flow.Name, earlier.File, earlier.Line)
	default:
		l.flows[flow.Name] = flow
		return
	}
	l.misnamed = append(l.misnamed, flow)
}

func (l *loader) readFlows() {
	for _, name := range names(l.flows) {
		l.readFlow(l.flows[name])
	}
	for _, flow := range l.misnamed {
		l.readFlow(flow)
	}
}

func (l *loader) readFlow(flow *Flow) {
	if flow.facts != nil {
		return
	}
	caller := l.reading
	defer func() { l.reading = caller }()
	l.reading = newReading(FlowPrefix + flow.Name + "/")
	l.calling = append(slices.Clip(caller.calling), flow.Name)

	f := flow.source.Fields(flowKeys...)
	scope := expression.Names{"vars": names(l.opts.Vars), "inputs": flow.Inputs.names()}
	addRunNames(scope)
	flow.Body = l.body(f["steps"], f["on_failure"], scope)
	flow.Binds = "inputs"
	flow.IsFlow = true
	if f["result"].Present() {
		flow.Steps = append(flow.Steps, l.resultStep(f["result"], withSteps(scope, flow.Steps)))
	}
	flow.digest = l.digestOf(flow.source)
	flow.facts = l.facts
}

func (l *loader) resultStep(n yamlfile.Node, scope expression.Names) *Step {
	lintBareName(n)
	return &Step{
		ID:      ResultStep,
		Kind:    KindResult,
		Timeout: DefaultTimeout,
		Retry:   Retry{Attempts: 1},
		args:    mapping{ResultKey: l.storedArgument(sinks.Key{}, n, scope)},
	}
}

// findFlow returns the flow that n names, once it has been read, or nil.
func (l *loader) findFlow(n yamlfile.Node) *Flow {
	name := n.Text()
	flow := l.flows[name]
	switch {
	case !n.IsScalar():
		return nil
	case expression.IsTemplate(name):
		n.Errorf("a flow's name cannot be filled in: write a call for each flow, and choose with if")
		return nil
	case flow == nil:
		n.Errorf("unknown flow %q: %s", name, suggest.Instead(name, names(l.flows)))
		return nil
	}
	if first := slices.Index(l.calling, name); first >= 0 {
		cycle := append(slices.Clone(l.calling[first:]), name)
		n.Errorf("flow %s calls itself: %s", name, strings.Join(cycle, " → "))
		return nil
	}
	l.readFlow(flow)
	l.facts.flows[name] = flow
	maps.Copy(l.facts.flows, flow.facts.flows)
	maps.Copy(l.facts.kinds, flow.facts.kinds)
	return flow
}

// FlowPrefix and a flow's name name a run of it.
const FlowPrefix = "flow "

// WithFlowRules returns a set that can also run each flow by hand, as a rule of its
// own. It is for tests: such a rule cannot be saved.
func (s *Set) WithFlowRules() *Set {
	wider := *s
	wider.byName = maps.Clone(s.byName)
	for name, flow := range s.flows {
		rule := &Rule{
			Inputs:     flow.Inputs,
			Overlap:    OverlapQueue,
			Body:       Body{Steps: flow.Steps, OnFailure: flow.OnFailure},
			keyedWaits: flow.facts.allKeyedWaits(),
			vars:       newVariables(s.opts.Vars),
			grains:     s.opts.grains,
			secrets:    s.secrets,
		}
		rule.identify(saved{Name: FlowPrefix + name, YAML: flow.yaml, File: flow.File, Line: flow.Line})
		wider.byName[rule.Name] = rule
	}
	return &wider
}
