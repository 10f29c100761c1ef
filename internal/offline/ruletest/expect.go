package ruletest

import (
	"cmp"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// Expectations stay as nodes, so that each failure names its own line.
type wantRun struct {
	at diagnostic.Pos
	yamlfile.Fields
	rule  string // empty for a part
	steps []wantStep
}

type wantStep struct {
	at diagnostic.Pos
	yamlfile.Fields
	parts, between []wantRun
}

func (r *reader) run(n yamlfile.Node) wantRun {
	run := readWanted(n, "run")
	f := run.Fields
	f["key"].Text()
	f["result"].Value()
	switch {
	case f["flow"].Present() && f["rule"].Present():
		f["flow"].Errorf("a run is of a rule or of a flow, not both")
	case f["flow"].Present():
		run.rule = r.flowRule(f["flow"])
	case f["result"].Present():
		f["result"].Errorf("only a flow has a result")
	default:
		n.Require(f, "rule")
		run.rule = r.ruleName(f["rule"])
	}
	return run
}

// readWanted reads what a run and a part have in common. Reading each value now
// reports its mistakes before any test runs.
func readWanted(n yamlfile.Node, section Section) wantRun {
	run := wantRun{at: n.Pos(), Fields: fields(n, section)}
	run.Fields["reason"].Text()
	for _, item := range run.Fields["steps"].Items() {
		run.steps = append(run.steps, readStep(item))
	}
	return run
}

func readStep(n yamlfile.Node) wantStep {
	f := yamlfile.Fields{"id": n}
	if !n.IsScalar() {
		f = fields(n, "step")
	}
	f["id"].Text()
	f["kind"].Text()
	f["error"].Text()
	f["attempts"].Count()
	f["with"].Value()
	f["contains"].Value()
	return wantStep{at: n.Pos(), Fields: f, parts: readParts(f["parts"]), between: readParts(f["between"])}
}

func readParts(n yamlfile.Node) []wantRun {
	var parts []wantRun
	for _, item := range n.Items() {
		part := readWanted(item, "part")
		part.Fields["item"].Value()
		part.Fields["wave"].Count()
		parts = append(parts, part)
	}
	return parts
}

func (w wantRun) status() string { return cmp.Or(w.Fields["status"].Text(), string(engine.Succeeded)) }
