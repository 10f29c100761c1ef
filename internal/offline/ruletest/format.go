// Package ruletest reads and runs users' tests of their rules. A test gives
// events, the passing of time and canned results to the real engine, and says
// which runs must come of them.
package ruletest

import "github.com/natron/natron/internal/lang/yamlfile"

// A Key is one key of the format.
type Key struct {
	Name, Doc string
	// Type is string, integer, duration, boolean, object (any mapping), any, or
	// the name of a Section.
	Type string
	// List says that the value is a list of Type, and Map that it is a mapping to
	// Type. With both, each value of the mapping is one or a list.
	List, Map bool
	OneOf     []string
	Required  bool
}

// A Section names one kind of mapping in a test file.
type Section = string

// Keys has the keys of each Section; "file" is the top. The reader goes by it,
// so a JSON Schema made from it stays true. A "step" may also be just its id.
var Keys = map[Section][]Key{
	"file": {
		{Name: "tests", Doc: "The tests. Each starts afresh.", Type: "test", List: true, Required: true},
	},
	"test": {
		{Name: "name", Doc: "What the test shows.", Type: "string", Required: true},
		{Name: "start", Doc: "The time at which the clock starts. Default " + defaultStart + ".", Type: "string"},
		{Name: "results", Doc: "What steps answer, by ID, RULE/ID or FLOW/ID. A list answers call by call, and its last item repeats.", Type: "result", List: true, Map: true},
		{Name: "grains", Doc: "The grains of each minion, by its id. Others have none.", Type: "object"},
		{Name: "events", Doc: "What happens, in order.", Type: "event", List: true, Required: true},
		{Name: "rules", Doc: "Compare only the runs of these rules.", Type: "string", List: true},
		{Name: "runs", Doc: "All the runs that must come of the events, oldest first. [] expects none.", Type: "run", List: true, Required: true},
	},
	"event": {
		{Name: "tag", Doc: "Sends an event with this tag.", Type: "string"},
		{Name: "data", Doc: "The data that goes with tag.", Type: "object"},
		{Name: "file", Doc: "Sends the events of a file, relative to this one.", Type: "string"},
		{Name: "source", Doc: "Where the events come from. Default api, as with natron send.", Type: "string", OneOf: []string{"api", "salt", "webhook", "nats"}},
		{Name: "master", Doc: "The one of several masters that hears them.", Type: "string"},
		{Name: "times", Doc: "How often to send them. Default 1.", Type: "integer"},
		{Name: "run", Doc: "Starts this rule by hand.", Type: "string"},
		{Name: "call", Doc: "Runs this flow by itself.", Type: "string"},
		{Name: "inputs", Doc: "The inputs that go with run or call.", Type: "object"},
		{Name: "minion", Doc: "The minion that goes with run.", Type: "string"},
		{Name: "retry", Doc: "Retries the oldest failed run of this rule.", Type: "string"},
		{Name: "silence", Doc: "Adds a silence.", Type: "silence"},
		{Name: "advance", Doc: "Lets this much time pass.", Type: "duration"},
		{Name: "approve", Doc: "Approves, under this name, the oldest run that waits for it.", Type: "string"},
		{Name: "deny", Doc: "Denies, under this name, the oldest run that waits for approval.", Type: "string"},
		{Name: "by", Doc: "Who starts the rule, or sends the event. They cannot answer an approval that has by.", Type: "string"},
		{Name: "groups", Doc: "The groups of the person who answers. By default, those that admin.users gives them.", Type: "string", List: true},
		{Name: "reason", Doc: "The reason that goes with approve or deny.", Type: "string"},
		{Name: "refused", Doc: "Expects the answer to be refused, with this text in the cause.", Type: "string"},
	},
	"silence": {
		{Name: "for", Doc: "How long it lasts.", Type: "duration", Required: true},
		{Name: "rule", Doc: "A glob on rules' names. Default *.", Type: "string"},
		{Name: "key", Doc: "A glob on runs' keys. Default *.", Type: "string"},
		{Name: "minion", Doc: "A glob on the minions that it holds.", Type: "string"},
		{Name: "defer", Doc: "Has runs wait, in place of being skipped.", Type: "boolean"},
	},
	"result": {
		{Name: "for", Doc: "Answers only in the part of a rollout that has this item or minion.", Type: "string"},
		{Name: "minions", Doc: "What the tgt of an each matches.", Type: "string", List: true},
		{Name: "result", Doc: "What later steps see as steps.<id>.", Type: "any"},
		{Name: "error", Doc: "Fails the attempt with this message.", Type: "string"},
		{Name: "unreachable", Doc: "Gives no answer, with this message, so the call is made again.", Type: "string"},
		{Name: "takes", Doc: "How long the answer takes to come.", Type: "duration"},
	},
	"run": {
		{Name: "rule", Doc: "The run's rule.", Type: "string"},
		{Name: "flow", Doc: "In place of rule, the flow that was run by itself.", Type: "string"},
		{Name: "result", Doc: "The flow's result.", Type: "any"},
		{Name: "key", Doc: "The run's key.", Type: "string"},
		{Name: "status", Doc: "The run's status. Default succeeded.", Type: "string", OneOf: statuses},
		{Name: "reason", Doc: "A part of why the run failed, was skipped or is queued.", Type: "string"},
		{Name: "steps", Doc: "All the steps that the run reached, in order, less those whose if was false.", Type: "step", List: true},
	},
	"step": {
		{Name: "id", Doc: "The step's id.", Type: "string"},
		{Name: "kind", Doc: "The step's kind.", Type: "string"},
		{Name: "status", Doc: "The step's status.", Type: "string", OneOf: statuses},
		{Name: "attempts", Doc: "How often the step was tried.", Type: "integer"},
		{Name: "error", Doc: "A part of the step's error.", Type: "string"},
		{Name: "with", Doc: "Keys that the step must have once filled in. Others may be there too.", Type: "object"},
		{Name: "contains", Doc: "As with, but a text need only be part of the real one.", Type: "object"},
		{Name: "parts", Doc: "All the items of an each, the branches of a parallel, or the flow of a call, in order.", Type: "part", List: true},
		{Name: "between", Doc: "All that an each did between its waves, in order.", Type: "part", List: true},
	},
	"part": {
		{Name: "item", Doc: "The part's item.", Type: "any"},
		{Name: "wave", Doc: "The wave that it went in, counted from 1.", Type: "integer"},
		{Name: "status", Doc: "The part's status. Default succeeded.", Type: "string", OneOf: statuses},
		{Name: "reason", Doc: "A part of why it failed or was skipped.", Type: "string"},
		{Name: "steps", Doc: "All the steps that it reached, as for a run.", Type: "step", List: true},
	},
}

var statuses = []string{"queued", "running", "waiting", "succeeded", "failed", "skipped", "cancelled"}

// fields reads a mapping of a section, and checks what Keys knows of it.
func fields(n yamlfile.Node, section Section) yamlfile.Fields {
	var names []string
	for _, key := range Keys[section] {
		names = append(names, key.Name)
	}
	f := n.Fields(names...)
	for _, key := range Keys[section] {
		switch value := f[key.Name]; {
		case key.Required && !value.Present():
			n.Require(f, key.Name)
		case key.OneOf != nil:
			value.OneOf(key.OneOf...)
		case key.Type == "object" && value.Present() && !value.IsMap():
			value.Want("a mapping (key: value)")
		}
	}
	return f
}
