package demo

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

func (p *Player) heading(minion, what string) {
	p.Out.Linef("\n%s %s", p.Out.Bold(minion), what)
}

// tell prints the steps of run that it has not printed before.
func (p *Player) tell(run reactor.Run) {
	if p.told == nil {
		p.told = map[string]int{}
	}
	for _, step := range run.Steps[p.told[run.ID]:] {
		switch step.Status {
		case "succeeded":
			label, text := describe(step)
			p.line(p.Out.Dim, label, text)
		case "failed":
			p.line(p.Out.Status, step.Status, step.Error)
		case "waiting":
			p.line(p.Out.Status, step.Status, awaited(step))
			return
		}
		p.told[run.ID]++
	}
}

func (p *Player) line(paint func(string) string, label, text string) {
	const width = len("would send to Slack")
	p.Out.Linef("  %s%s  %s", paint(label), strings.Repeat(" ", max(width-len(label), 0)), display.Safe(text))
}

// keys holds those keys of the example's steps that are worth showing.
type keys struct {
	Text, Update, Fun string
	Arg               []string
	Kwarg             map[string]json.RawMessage
}

func keysOf(step reactor.Step) (k keys) {
	_ = json.Unmarshal(step.With, &k) // a key of another shape is only left out
	return k
}

func awaited(step reactor.Step) string {
	if step.Kind == "approve" {
		return "for an approval: " + keysOf(step).Text
	}
	return "holds its highstate until the controllers' addresses are on file"
}

func describe(step reactor.Step) (label, text string) {
	switch k := keysOf(step); step.Kind {
	case "slack":
		text = display.FirstLine(k.Text)
		if k.Update != "" {
			text = "(edit) " + text
		}
		return "would send to Slack", text
	case "salt":
		return "would send to Salt", strings.Join(slices.Concat([]string{k.Fun}, k.Arg, pairs(k.Kwarg)), " ")
	case "classify":
		var result struct {
			Changed       bool
			Classes       []string
			ClusterParams map[string]json.RawMessage `json:"cluster_params"`
			Overrides     map[string]json.RawMessage
		}
		_ = json.Unmarshal(step.Result, &result) // as above
		if step.ID == "controllers" {
			maps.DeleteFunc(result.Overrides, func(name string, _ json.RawMessage) bool { return !strings.HasPrefix(name, "controller") })
			return "read from reclass", fmt.Sprintf("the addresses of %s", display.Count(len(result.Overrides), "controller"))
		}
		return "on file in reclass", strings.Join(slices.Concat(result.Classes, pairs(result.ClusterParams)), " ")
	}
	return step.Kind, step.Status
}

func pairs(m map[string]json.RawMessage) (words []string) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		words = append(words, name+"="+strings.Trim(string(m[name]), `"`))
	}
	return words
}
