package salt

import (
	"slices"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/sinks"
)

func saltKind() sinks.Kind {
	return sinks.Kind{
		Name:     "salt",
		Doc:      "Runs a function on minions, and gives a verdict for each.",
		Result:   []string{"jid", "ok", "minions", verdict.AwayField},
		Verdicts: true,
		Keys:     slices.Concat(callKeys("state.apply"), targetKeys(), publishKeys(), verdictKeys()),
		Check:    checkJob,
		Prepare:  prepareJob,
	}
}

func followKind() sinks.Kind {
	own := []sinks.Key{
		{Name: "jid", Doc: "The id of the job or runner.", Type: sinks.String, Default: "${{ data.jid }}"},
		{
			Name:            "minions",
			Doc:             "The minions to wait for. With none, those that the job was sent to.",
			Type:            sinks.List,
			Default:         "${{ data.minions }}",
			DefaultMayBeNil: true,
		},
	}
	return sinks.Kind{
		Name:     "follow",
		Doc:      "Waits for a job or runner that someone else started, and gives a verdict for each minion.",
		Result:   []string{"jid", "ok", "minions", "return", "trimmed", verdict.AwayField},
		Verdicts: true,
		Keys:     slices.Concat(own, verdictKeys()),
		Check:    checkLimits,
		Prepare:  prepareFollow,
	}
}

func runnerKind() sinks.Kind {
	return sinks.Kind{
		Name:    "runner",
		Doc:     "Calls a runner on the master.",
		Result:  []string{"jid", "ok", "return", "trimmed"},
		Keys:    append(callKeys("state.orchestrate"), waitKey()),
		Check:   checkMasterCall,
		Prepare: prepareCall,
	}
}

func wheelKind() sinks.Kind {
	return sinks.Kind{
		Name:    "wheel",
		Doc:     "Calls a wheel function on the master.",
		Result:  []string{"jid", "ok", "return", "trimmed"},
		Keys:    callKeys("key.accept"),
		Check:   checkMasterCall,
		Prepare: prepareWheel,
	}
}

func callerKind() sinks.Kind {
	return sinks.Kind{
		Name:    "caller",
		Doc:     "Calls an execution function on the master's own host.",
		Result:  []string{"jid", "ok", "return", "trimmed"},
		Keys:    callKeys("file.touch"),
		Check:   checkMasterCall,
		Prepare: prepareCall,
	}
}

func relayKind() sinks.Kind {
	return sinks.Kind{
		Name: "relay",
		Doc:  "Fires an event on the master's bus.",
		Keys: []sinks.Key{
			{Name: "tag", Doc: "The event's tag.", Type: sinks.String, Required: true},
			{Name: "data", Doc: "The event's data.", Type: sinks.Map},
		},
	}
}

func callKeys(example string) []sinks.Key {
	return []sinks.Key{
		{Name: "fun", Doc: "The function, such as " + example + ".", Type: sinks.String, Required: true},
		{Name: "arg", Doc: "Positional arguments.", Type: sinks.List, Default: []any{}},
		{Name: "kwarg", Doc: "Keyword arguments.", Type: sinks.Map, Default: map[string]any{}},
	}
}

func targetKeys() []sinks.Key {
	return []sinks.Key{
		{
			Name:      "tgt",
			Doc:       "The minions to run it on.",
			Type:      sinks.String | sinks.List,
			Required:  true,
			FromEvent: true,
		},
		{
			Name:    "tgt_type",
			Doc:     "How to read tgt.",
			Type:    sinks.String,
			Default: "glob",
			OneOf: []string{
				"glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr", "nodegroup", "range", "compound",
			},
		},
	}
}

func publishKeys() []sinks.Key {
	return []sinks.Key{
		{Name: "ret", Doc: "Returners to send the results to, with commas between.", Type: sinks.String},
		{Name: "batch", Doc: "How many minions to run at a time: a count, a percentage such as 25%, or a list of them.", Type: sinks.Int | sinks.String | sinks.List},
		{Name: "max_targets", Doc: "Refuse, before publishing, if more minions than this match.", Type: sinks.Int},
		waitKey(),
	}
}

func verdictKeys() []sinks.Key {
	return []sinks.Key{
		{Name: "silent_after", Doc: "When to ask minions that have not returned whether they are still at it. Default 30s.", Type: sinks.Duration},
		{Name: "max_failures", Doc: "How many minions may end neither ok nor changed: a count, or a percentage. Default 0.", Type: sinks.Int | sinks.String},
	}
}

func waitKey() sinks.Key {
	return sinks.Key{Name: "wait", Doc: "Whether to wait for the result. Default true.", Type: sinks.Bool}
}
