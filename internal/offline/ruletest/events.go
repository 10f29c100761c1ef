package ruletest

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/offline/eventfile"
	"github.com/natron/natron/internal/value"
)

// This file reads the events of a test.

// goesWith has the keys of an item of events that say more about another.
var goesWith = map[string][]string{
	"data":    {"tag"},
	"source":  {"tag", "file"},
	"master":  {"tag", "file"},
	"times":   {"tag", "file"},
	"inputs":  {"run", "call"},
	"minion":  {"run"},
	"by":      {"run", "call", "tag", "file"},
	"groups":  {"approve", "deny"},
	"reason":  {"approve", "deny"},
	"refused": {"approve", "deny"},
}

func (r *reader) input(n yamlfile.Node) input {
	f := fields(n, "event")
	in := input{
		at:      n.Pos(),
		advance: f["advance"].Duration(),
		retry:   r.ruleName(f["retry"]),
	}
	switch action := actionOf(n, f); action {
	case "tag", "file":
		times := max(f["times"].Count(), 1)
		if times > maxTimes {
			f["times"].Errorf("times is past the limit of %d", maxTimes)
		}
		in.events = slices.Repeat(readEvents(f), min(times, maxTimes))
	case "run":
		in.events = r.byHand(r.ruleName(f["run"]), n, f)
	case "call":
		in.events = r.byHand(r.flowRule(f["call"]), n, f)
	case "silence":
		in.silence, in.silenceFor = readSilence(f["silence"])
	case "approve", "deny":
		in.answer = readAnswer(audit.Action(action), f)
	}
	if f["master"].Present() {
		for i := range in.events {
			in.events[i].Master = f["master"].Text()
		}
	}
	if f["by"].Present() {
		for i, e := range in.events {
			in.events[i] = event.SentBy(e, sim.Person(f["by"].Text()))
		}
	}
	return in
}

// actionOf returns the one key that says what an item of events does, or "".
func actionOf(n yamlfile.Node, f yamlfile.Fields) string {
	var actions, given []string
	for _, key := range Keys["event"] {
		if goesWith[key.Name] == nil {
			actions = append(actions, key.Name)
		}
		if goesWith[key.Name] == nil && f[key.Name].Present() {
			given = append(given, key.Name)
		}
	}
	if len(given) != 1 {
		if n.IsMap() || n.IsNull() {
			n.Errorf(`want exactly one of %s: start each with "- "`, strings.Join(actions, ", "))
		}
		return ""
	}
	for key, others := range goesWith {
		if f[key].Present() && !slices.Contains(others, given[0]) {
			f[key].Errorf("%s can go only with %s", key, strings.Join(others, " and "))
		}
	}
	return given[0]
}

func (r *reader) byHand(rule string, n yamlfile.Node, f yamlfile.Fields) []event.Event {
	if r.set.Named(rule) == nil {
		return nil // which has been reported
	}
	inputs, _ := f["inputs"].Value().(map[string]any)
	e, err := r.set.EventFor(ruleset.Request{Rule: rule, Inputs: inputs, Minion: f["minion"].Text(), By: cmp.Or(f["by"].Text(), tester)})
	if err != nil {
		n.Errorf("%v", err)
	}
	return []event.Event{e}
}

func readSilence(n yamlfile.Node) (*engine.Silence, time.Duration) {
	f := fields(n, "silence")
	s := &engine.Silence{
		Rule:   cmp.Or(f["rule"].Text(), "*"),
		Key:    cmp.Or(f["key"].Text(), "*"),
		Minion: f["minion"].Text(),
		Defer:  f["defer"].Bool(),
		By:     tester,
	}
	if s.Defer && s.Minion != "" {
		n.Errorf("a silence can defer runs or hold a minion, but not both")
	}
	return s, f["for"].Duration()
}

func readEvents(f yamlfile.Fields) (events []event.Event) {
	source := event.Source(cmp.Or(f["source"].Text(), string(event.SourceAPI)))
	add := func(at yamlfile.Node, tag string, data []byte) {
		e, err := event.New(source, tag, data)
		if err != nil {
			at.Errorf("%v", err)
		}
		events = append(events, e)
	}
	if f["tag"].Present() {
		var data []byte
		if f["data"].IsMap() {
			data, _ = value.Encode(f["data"].Ordered()) // what YAML gives always encodes
		}
		add(f["tag"], f["tag"].Text(), data)
		return events
	}
	path := f["file"].Text()
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(f["file"].Pos().File), path)
	}
	file, err := os.Open(path)
	if err != nil {
		f["file"].Errorf("%v", err)
		return nil
	}
	defer file.Close()
	for e, err := range eventfile.Read(file, path) {
		if err != nil {
			f["file"].Errorf("%v", err)
			return nil
		}
		add(f["file"], e.Tag, e.Data)
	}
	if events == nil {
		f["file"].Errorf("%s holds no events", path)
	}
	return events
}
