package ruletest

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/offline/eventfile"
	"github.com/natron/natron/internal/value"
)

const (
	defaultStart = "2026-01-05T12:00:00Z" // a Monday
	maxTimes     = 10_000
)

// A Test is one test of a set of rules.
type Test struct {
	Name string
	At   diagnostic.Pos

	set     *ruleset.Set
	start   time.Time
	results map[string][]canned
	inputs  []input
	only    []string
	runs    []wantRun
	runsAt  diagnostic.Pos
}

// An input is one item of events.
type input struct {
	at            diagnostic.Pos
	events        []event.Event
	advance       time.Duration
	approve, deny string
}

type canned struct {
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
	r := newReader(set)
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
	steps []string // those that take results, as ID and as RULE/ID
	// generated says that a reactor file may add steps of any id.
	generated bool
}

func newReader(set *ruleset.Set) *reader {
	r, acts := &reader{set: set}, map[string]bool{ruleset.KindEmit: true}
	for _, sink := range set.Sinks() {
		acts[sink.Kind().Name] = true
	}
	for _, rule := range set.Rules() {
		r.rules = append(r.rules, rule.Name)
		for _, step := range slices.Concat(rule.Steps, rule.OnFailure) {
			if step.Kind == ruleset.KindRender {
				r.generated = true
			} else if acts[step.Kind] {
				r.steps = append(r.steps, step.ID, rule.Name+"/"+step.ID)
			}
		}
	}
	return r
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
	for _, item := range f["events"].Items() {
		t.inputs = append(t.inputs, readInput(item))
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

func (r *reader) ruleName(n yamlfile.Node) string {
	name := n.Text()
	if name != "" && !slices.Contains(r.rules, name) {
		n.Errorf("no rule is named %q: %s", name, suggest.Instead(name, r.rules))
	}
	return name
}

func readCanned(n yamlfile.Node) canned {
	f := fields(n, "result")
	c := canned{f["result"].Value(), f["error"].Text(), f["unreachable"].Text(), f["takes"].Duration()}
	if c.unreachable != "" && len(f) > 1 {
		f["unreachable"].Errorf("unreachable gives no answer, so it stands alone: make a list for what comes after")
	}
	if !f["result"].Present() && c.failure == "" {
		c.result = engine.Unknown
	}
	return c
}

func readInput(n yamlfile.Node) input {
	f := fields(n, "event")
	in := input{at: n.Pos(), advance: f["advance"].Duration(), approve: f["approve"].Text(), deny: f["deny"].Text()}
	given := slices.DeleteFunc([]string{"tag", "file", "advance", "approve", "deny"}, func(key string) bool { return !f[key].Present() })
	switch {
	case len(given) != 1:
		if n.IsMap() || n.IsNull() {
			n.Errorf(`want exactly one of tag, file, advance, approve and deny: start each with "- "`)
		}
	case f["data"].Present() && given[0] != "tag":
		f["data"].Errorf("data goes only with tag")
	case given[0] == "tag" || given[0] == "file":
		times := max(f["times"].Count(), 1)
		if times > maxTimes {
			f["times"].Errorf("times is past the limit of %d", maxTimes)
		}
		in.events = slices.Repeat(readEvents(f), min(times, maxTimes))
	case len(f) > 1:
		n.Errorf("source and times go only with tag and file")
	}
	return in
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
