package ruleset

import (
	"errors"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/sinks"
)

// The kinds of step that belong to the language. The reactor carries out the
// first four itself; render is the only step of a Script.
const (
	KindEmit    = "emit"
	KindWait    = "wait"
	KindSleep   = "sleep"
	KindApprove = "approve"
	KindRender  = "render"
)

const sleepKey = "duration"

// Kinds returns every kind of step that rules of this set may use, by name.
func (s *Set) Kinds() map[string]sinks.Kind { return newLoader(s.opts).kinds }

func builtinKinds() map[string]sinks.Kind {
	return map[string]sinks.Kind{
		KindEmit: {
			Name: KindEmit,
			Doc:  "Sends an event.",
			Keys: []sinks.Key{
				{Name: "tag", Doc: "The event's tag.", Type: sinks.String, Required: true},
				{Name: "data", Doc: "The event's data.", Type: sinks.Map, Default: map[string]any{}},
				{Name: "salt", Doc: "Fire it on the master's bus.", Type: sinks.Bool},
			},
			Result: []string{"id"},
		},
		KindWait: {
			Name: KindWait,
			Doc:  "Waits for an event.",
			Keys: []sinks.Key{
				{Name: "on", Doc: "A tag glob, or a list of them.", Type: sinks.String | sinks.List, Required: true},
				{Name: "if", Doc: "A condition, which sees the awaited event as next.", Type: sinks.String},
			},
			Prepare: prepareWait,
		},
		KindSleep: {
			Name: KindSleep,
			Doc:  "Waits for a duration.",
			Keys: []sinks.Key{
				{Name: sleepKey, Type: sinks.Duration, Required: true},
			},
		},
		KindApprove: {
			Name: KindApprove,
			Doc:  "Waits until someone approves or denies the run.",
			Keys: []sinks.Key{
				{Name: "text", Doc: "The question.", Type: sinks.String},
			},
			Result: []string{"by"},
			Shown:  true,
		},
	}
}

func prepareWait(args sinks.Args) (sinks.Args, error) {
	if one, ok := args["on"].(sinks.Text); ok {
		args["on"] = one.Escape(glob.Quote)
		return args, nil
	}
	patterns, _ := args["on"].([]any)
	for i, item := range patterns {
		text, ok := item.(sinks.Text)
		if !ok {
			return nil, errors.New("on: each pattern must be text")
		}
		patterns[i] = text.Escape(glob.Quote)
	}
	if len(patterns) == 0 {
		return nil, errors.New("on: the list is empty")
	}
	return args, nil
}
