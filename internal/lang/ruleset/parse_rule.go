package ruleset

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/cron"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// pacingKeys say whether and when a rule's runs go. A reactor file takes them
// too, from its options.
var pacingKeys = []string{
	"enabled", "key", "overlap", "concurrency", "debounce", "threshold", "throttle", "stale_after", "max_depth", "window",
}

var ruleKeys = slices.Concat(
	[]string{"name", "description", "on", "schedule", "inputs", "run_by", "for_each", "if"},
	pacingKeys,
	[]string{"steps", "on_failure"},
)

// A name goes into tags and URLs, and is matched by globs.
var ruleName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:-]*$`)

const (
	maxNameSize = 200
	wantedName  = "a name of letters, digits, _, - and ., up to 200 bytes long"
)

// SchedulePrefix and a rule's name make the tag of the event that its schedule fires.
const SchedulePrefix = event.OwnPrefix + "/schedule/"

func (l *loader) rule(n yamlfile.Node) *Rule {
	f := n.Fields(ruleKeys...)
	n.Require(f, "name", "steps")

	r := &Rule{
		Overlap: OverlapQueue,
		vars:    newVariables(l.opts.Vars),
		grains:  l.opts.grains,
		secrets: l.secrets,
	}
	r.Name = f["name"].Text()
	if f["name"].IsScalar() && !isRuleName(r.Name) {
		f["name"].Want(wantedName)
	}
	r.Description = f["description"].Text()
	r.Inputs = readInputs(f["inputs"])
	for _, who := range f["run_by"].OneOrMany() {
		r.RunBy = append(r.RunBy, who.Text())
	}
	l.readTrigger(r, n, f)
	readPacing(r, f)

	// Each part of a rule sees the names of those before it.
	scope := l.eventNames()
	if f["inputs"].Present() {
		scope["inputs"] = r.Inputs.names()
	}
	l.reading = newReading("")
	l.readMatching(r, f, scope)
	addRunNames(scope)
	r.Body = l.body(f["steps"], f["on_failure"], scope)
	r.Premises = l.digestOf(f["inputs"], f["for_each"])
	r.Flows = names(l.facts.flows)
	r.UsesMinion = l.facts.usesMinion
	r.kinds = l.facts.kinds
	r.keyedWaits = l.facts.allKeyedWaits()
	r.identify(l.save(n, r.Name, l.facts.flows))
	return r
}

func isRuleName(name string) bool {
	return ruleName.MatchString(name) && len(name) <= maxNameSize
}

// readMatching reads which runs an event calls for, and adds item to scope.
func (l *loader) readMatching(r *Rule, f yamlfile.Fields, scope expression.Names) {
	r.forEach = l.expression(f["for_each"], scope)
	if f["for_each"].Present() {
		scope["item"] = nil
	}
	r.condition = l.condition(f["if"], scope)
	if f["key"].Present() {
		lintBareName(f["key"])
		r.key = l.template(f["key"], scope, nil)
	}
	distinct := f["threshold"].Fields(thresholdKeys...)["distinct"]
	r.distinct = l.expression(distinct, scope)
	countsMinions := r.distinct != nil && strings.TrimSpace(r.distinct.Source) == "minion"
	if countsMinions && r.key == nil && r.Threshold.Count > 1 {
		distinct.Warnf("without a key, each minion has a count of its own, which stays at 1: add one that they share, such as key: all")
	}
}

func (l *loader) eventNames() expression.Names {
	return expression.Names{
		"tag":     nil,
		"parts":   nil,
		"data":    nil,
		"payload": nil,
		"minion":  nil,
		"grains":  nil,
		"events":  nil,
		"event":   {"id", "tag", "data", "time", "source", "cause", "master"},
		"job":     {"status", "jid", "retcode", "changed", "failed", "duration", "return", "trimmed"},
		"vars":    names(l.opts.Vars),
	}
}

func (l *loader) readTrigger(r *Rule, n yamlfile.Node, f yamlfile.Fields) {
	on := f["on"]
	schedule := f["schedule"]
	switch {
	case on.Present() && schedule.Present():
		schedule.Errorf(`a rule has "on" or "schedule", not both`)
	case schedule.Present():
		r.On = []string{SchedulePrefix + glob.Quote(r.Name)}
		r.schedule = parseSchedule(schedule)
	case !on.Present() && f["inputs"].Present():
		return // it is only run by hand
	case !on.Present():
		n.Require(f, "on")
	case len(on.OneOrMany()) == 0:
		on.Want("a tag pattern")
	}
	for _, input := range r.Inputs {
		if input.IsRequired() {
			f["inputs"].Errorf("input %s needs a default, since an event or a schedule gives it no value", input.Name)
		}
	}
	for _, item := range on.OneOrMany() {
		pattern := item.Text()
		if expression.IsTemplate(pattern) {
			item.Errorf(`"on" is a plain glob: test the event in "if"`)
		}
		l.lintPattern(item, pattern)
		r.On = append(r.On, pattern)
	}
}

func parseSchedule(n yamlfile.Node) cron.Schedule {
	f := n.Fields("cron", "tz")
	n.Require(f, "cron")
	return readCron(f)
}

func readCron(f yamlfile.Fields) cron.Schedule {
	zone, err := time.LoadLocation(f["tz"].Text()) // UTC if absent
	if err != nil {
		f["tz"].Want("a time zone such as Europe/Amsterdam")
		return cron.Schedule{}
	}
	if !f["cron"].Present() {
		return cron.Schedule{}
	}
	schedule, err := cron.Parse(f["cron"].Text(), zone)
	if err != nil {
		f["cron"].Errorf("%v", err)
	}
	return schedule
}

var thresholdKeys = []string{"count", "within", "distinct"}

func readPacing(r *Rule, f yamlfile.Fields) {
	r.Disabled = f["enabled"].Present() && !f["enabled"].Bool()
	r.hours = readHours(f["window"])
	r.MaxDepth = f["max_depth"].Count()
	if f["overlap"].Present() {
		overlap := f["overlap"].OneOf(string(OverlapQueue), string(OverlapSkip), string(OverlapLatest))
		r.Overlap = Overlap(overlap)
	}
	r.Concurrency = f["concurrency"].Count()
	r.StaleAfter = f["stale_after"].Duration()
	r.Threshold = window(f["threshold"], thresholdKeys...)
	if r.Threshold.Count > MaxGroup {
		f["threshold"].Errorf("count is past the limit of %d events in one run", MaxGroup)
	}
	r.Throttle = window(f["throttle"], "limit", "per")

	debounce := f["debounce"].Fields("quiet", "max_wait")
	f["debounce"].Require(debounce, "quiet")
	r.Quiet = debounce["quiet"].Duration()
	r.MaxWait = debounce["max_wait"].Duration()
	if r.MaxWait > 0 && r.MaxWait < r.Quiet {
		debounce["max_wait"].Errorf("max_wait is shorter than quiet")
	}
}

// window reads a mapping whose first two keys are a count and a span.
func window(n yamlfile.Node, keys ...string) Window {
	countKey, spanKey := keys[0], keys[1]
	f := n.Fields(keys...)
	n.Require(f, countKey, spanKey)
	return Window{
		Count: f[countKey].Count(),
		Span:  f[spanKey].Duration(),
	}
}
