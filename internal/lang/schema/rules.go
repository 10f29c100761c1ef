package schema

import (
	"maps"
	"slices"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/sinks"
)

// filled is a value that is worked out when the step runs, and so may turn out to be of any type.
var filled = Schema{Type: []string{"string"}, Pattern: `\$\{\{`}

var steps = listOf(Schema{Ref: "#/definitions/step"})

var inputs = named(object(Properties{
	"type":        oneOf(ruleset.InputTypes...),
	"default":     Schema{}.doc("Its value if none is given. Without a default, it is required."),
	"choices":     listOf(text).doc("The values that it may have."),
	"pattern":     text.doc("A regular expression that all of the value must fit."),
	"description": text.doc("What it is for."),
}, "type"))

// Rules describes a rule file whose steps are of these kinds.
func Rules(kinds map[string]sinks.Kind) Schema {
	rule := object(withPacing(Properties{
		"name":        text.doc("Letters, digits, _, - and . It must be unique."),
		"description": text.doc("What the rule is for."),
		"on":          oneOrMany(text).doc("The tags to react to: a Salt glob, in which * crosses /, or a list of them."),
		"schedule":    object(Properties{"cron": cronSpec, "tz": zone}, "cron").doc("Runs at set times, in place of on."),
		"inputs":      inputs.doc("What it is started with by hand. A rule with inputs needs no on."),
		"run_by":      oneOrMany(text).doc("The users and groups who may start it by hand."),
		"for_each":    text.doc("An expression that gives a list. Each item gets a run."),
		"if":          text.doc("A condition on the event."),
		"steps":       steps.doc("What to do, in order."),
		"on_failure":  steps.doc("What to do once a step has failed. These steps see failure.step and failure.error."),
	}), "name", "steps")
	rule.AnyOf = []Schema{{Required: []string{"on"}}, {Required: []string{"schedule"}}, {Required: []string{"inputs"}}}
	rule.Not = &Schema{Required: []string{"on", "schedule"}}

	flow := object(Properties{
		"name":        text.doc("Letters, digits, _, - and . It must be unique among the flows of all files."),
		"description": text.doc("What the flow is for."),
		"inputs":      inputs.doc("What it is called with."),
		"steps":       steps.doc("What to do, in order. They see inputs, vars and run, and nothing of the caller."),
		"on_failure":  steps.doc("What to do once a step has failed."),
		"result":      Schema{}.doc("The result of the call step."),
	}, "name", "steps")

	s := object(Properties{"rules": listOf(rule), "flows": listOf(flow)}).file("Natron rules")
	s.Definitions = Properties{"step": stepOf(kinds)}
	return s
}

var (
	cronSpec = text.doc("Minute, hour, day, month and weekday, as in 30 2 * * *.")
	zone     = text.or("UTC").doc("A time zone, such as Europe/Amsterdam.")
)

// withPacing adds the keys that a rule shares with the options of a reactor file.
func withPacing(keys Properties) Properties {
	maps.Copy(keys, Properties{
		"enabled":     boolean.or(true).doc("With false, the rule is checked and listed, but never runs."),
		"key":         text.or("${{ minion }}").doc("Runs with the same key go one at a time, in order."),
		"overlap":     oneOf("queue", "skip", "latest").or("queue").doc("What becomes of a run whose key is busy."),
		"concurrency": count.doc("How many keys run at once."),
		"debounce": object(Properties{
			"quiet":    duration.doc("How long no event must come."),
			"max_wait": duration.doc("The longest that a burst may hold the run back."),
		}, "quiet").doc("One run for a burst of events, per key."),
		"threshold": object(Properties{
			"count":    count,
			"within":   duration,
			"distinct": text.doc("An expression whose different values are counted, in place of events."),
		}, "count", "within").doc("Runs only when so many events arrive, per key."),
		"throttle":    object(Properties{"limit": count, "per": duration}, "limit", "per").doc("Skips the runs past a limit, per key."),
		"stale_after": duration.doc("Skips a run whose event is older than this when its turn comes."),
		"window": object(Properties{
			"cron": cronSpec,
			"for":  duration.doc("How long it stays open."),
			"tz":   zone,
		}, "cron", "for").doc("Outside these times runs stay queued, and a rollout starts no further wave."),
		"max_depth": count.doc("Skips a run that would be further than this down a chain of runs. Without it, a loop ends at 8, or for a reactor file at 128."),
	})
	return keys
}

func stepOf(kinds map[string]sinks.Kind) Schema {
	keys := Properties{
		"id":      {Type: []string{"string"}, Pattern: `^[A-Za-z_]\w*$`, Description: "The name by which later steps read its result, as steps.<id>."},
		"if":      text.doc("A condition. The step is skipped if it is false."),
		"timeout": anyOf(duration, filled).or("1h").doc("How long the step may take. A call, each or parallel has no limit unless it is given one."),
		"expect":  text.doc("A condition on result. The step fails if it is false."),
		"retry": object(Properties{
			"attempts":    count.or(3).doc("How many in all."),
			"backoff":     duration.or("5s").doc("The first pause. Each later one is longer."),
			"max_backoff": duration.or("1m").doc("The longest pause."),
		}).doc("Tries a failed step again."),
		"continue_on_error": boolean.doc("Goes on to the next step even if this one fails."),
	}
	for name, kind := range kinds {
		keys[name] = kindOf(kind).doc(kind.Doc)
	}
	return exactly(keys).withOneOf(slices.Sorted(maps.Keys(kinds))...)
}

func kindOf(kind sinks.Kind) Schema {
	if ruleset.IsBare(kind) { // its one value stands bare
		return valueOf(kind.Keys[0])
	}
	if kind.Name == ruleset.KindParallel && kind.Keys == nil {
		return named(steps)
	}
	keys := Properties{}
	var required []string
	for _, key := range kind.Keys {
		if kind.Name == "exec" && key.Name == "command" {
			key.Type = sinks.List // the sink lets text in only to explain why it is refused
		}
		keys[key.Name] = valueOf(key).or(key.Default).doc(key.Doc)
		if key.Required {
			required = append(required, key.Name)
		}
	}
	if kind.Name != ruleset.KindEach {
		return exactly(keys, required...)
	}
	for _, name := range []string{"steps", "on_failure", "between"} {
		keys[name] = steps.doc(keys[name].Description)
	}
	return exactly(keys, required...).withOneOf("items", "tgt")
}

func valueOf(key sinks.Key) Schema {
	if key.OneOf != nil {
		return anyOf(oneOf(key.OneOf...), filled)
	}
	var choices []Schema
	for _, choice := range []struct {
		sinks.Type
		Schema
	}{
		{sinks.String | sinks.StepID, text}, {sinks.Bool, boolean}, {sinks.Duration, duration},
		{sinks.Int, Schema{Type: []string{"integer", "string"}, Pattern: `^-?\d+$`}}, {sinks.List, of("array")}, {sinks.Map, of("object")},
	} {
		if key.Type&choice.Type != 0 {
			choices = append(choices, choice.Schema)
		}
	}
	if key.Type&(sinks.String|sinks.StepID) == 0 && key.Type != 0 {
		choices = append(choices, filled)
	}
	if len(choices) == 1 {
		return choices[0]
	}
	return anyOf(choices...)
}
