package ruleset

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/value"
)

var ruleKeys = []string{
	"name", "description", "on", "schedule", "for_each", "if", "key", "overlap", "concurrency",
	"debounce", "threshold", "throttle", "stale_after", "steps", "on_failure",
}

// A name goes into tags and URLs, and is matched by globs.
var ruleName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:-]*$`)

const maxNameSize = 200

// SchedulePrefix and a rule's name make the tag of the event that its schedule fires.
const SchedulePrefix = "natron/schedule/"

func (l *loader) rule(n yamlfile.Node) *Rule {
	f := n.Fields(ruleKeys...)
	n.Require(f, "name", "steps")
	r := &Rule{vars: l.opts.Vars, secrets: l.opts.Secrets, Overlap: OverlapQueue}
	r.identify(l.save(n, f["name"].Text()))
	if f["name"].IsScalar() && (!ruleName.MatchString(r.Name) || len(r.Name) > maxNameSize) {
		f["name"].Want("a name of letters, digits, _, - and ., up to 200 bytes long")
	}
	f["description"].Text()
	l.trigger(r, n, f)
	l.pacing(r, f)

	scope := l.eventNames()
	l.results = map[string][]string{}
	r.forEach = l.expression(f["for_each"], scope)
	if f["for_each"].Present() {
		scope["item"] = nil
	}
	r.condition = l.expression(f["if"], scope)
	if f["key"].Present() {
		lintBareName(f["key"])
		r.key = l.template(f["key"], scope, nil)
	}

	scope["run"], scope["steps"] = []string{"id", "rule", "key", "url"}, []string{}
	r.Steps = l.steps(f["steps"], scope, nil)
	if f["steps"].Present() && len(f["steps"].OneOrMany()) == 0 {
		f["steps"].Want("at least one step")
	}
	scope["failure"] = []string{"step", "error"}
	r.OnFailure = l.steps(f["on_failure"], scope, r.Steps)
	return r
}

func (l *loader) save(n yamlfile.Node, name string) saved {
	text, err := n.Marshal()
	s := saved{Name: name, YAML: string(text), File: n.Pos().File, Line: n.Pos().Line}
	if err == nil && strings.Contains(s.YAML, "vars") {
		s.Vars, err = value.Encode(l.opts.Vars)
	}
	if err != nil {
		n.Errorf("cannot store the rule: %v", err)
	}
	return s
}

func (l *loader) script(s saved) *Rule {
	r := &Rule{Overlap: OverlapQueue}
	r.identify(s)
	r.Steps = []*Step{{
		ID: KindRender, Kind: KindRender, Timeout: DefaultTimeout, Retry: Retry{Attempts: 1},
		args: mapping{"file": constant{s.Ref}},
	}}
	return r
}

func (l *loader) eventNames() expression.Names {
	return expression.Names{
		"tag": nil, "parts": nil, "data": nil, "payload": nil, "minion": nil, "events": nil,
		"event": {"id", "tag", "data", "time", "source", "cause"},
		"job":   {"status", "jid", "retcode", "changed", "failed", "duration", "return"},
		"vars":  names(l.opts.Vars),
	}
}

func (l *loader) trigger(r *Rule, n yamlfile.Node, f yamlfile.Fields) {
	on, schedule := f["on"], f["schedule"]
	switch {
	case on.Present() && schedule.Present():
		schedule.Errorf(`a rule has "on" or "schedule", not both`)
	case schedule.Present():
		r.On = []string{SchedulePrefix + glob.Quote(r.Name)}
		r.schedule, r.zone = parseSchedule(schedule)
	case !on.Present():
		n.Require(f, "on")
	case len(on.OneOrMany()) == 0:
		on.Want("a tag pattern")
	}
	for _, item := range on.OneOrMany() {
		pattern := item.Text()
		if expression.IsTemplate(pattern) {
			item.Errorf(`"on" is a plain glob: test the event in "if"`)
		}
		lintPattern(item, pattern)
		r.On = append(r.On, pattern)
	}
}

func parseSchedule(n yamlfile.Node) (cron.Schedule, *time.Location) {
	f := n.Fields("cron", "tz")
	n.Require(f, "cron")
	zone, err := time.LoadLocation(f["tz"].Text()) // UTC if absent
	if err != nil {
		f["tz"].Want("a time zone such as Europe/Amsterdam")
		return nil, nil
	}
	if !f["cron"].Present() {
		return nil, nil
	}
	if strings.Contains(f["cron"].Text(), "TZ=") {
		f["cron"].Errorf(`give the time zone in "tz"`)
		return nil, nil
	}
	schedule, err := cron.ParseStandard(f["cron"].Text())
	if err != nil {
		f["cron"].Errorf(`%v: want minute, hour, day, month and weekday, as in "30 2 * * *"`, err)
	} else if schedule.Next(time.Now()).IsZero() {
		f["cron"].Errorf("no date fits this schedule")
	}
	return schedule, zone
}

func (l *loader) pacing(r *Rule, f yamlfile.Fields) {
	if f["overlap"].Present() {
		r.Overlap = Overlap(f["overlap"].OneOf(string(OverlapQueue), string(OverlapSkip), string(OverlapLatest)))
	}
	r.Concurrency = f["concurrency"].Count()
	r.StaleAfter = f["stale_after"].Duration()
	r.Threshold = window(f["threshold"], "count", "within")
	r.Throttle = window(f["throttle"], "limit", "per")

	debounce := f["debounce"].Fields("quiet", "max_wait")
	f["debounce"].Require(debounce, "quiet")
	r.Quiet, r.MaxWait = debounce["quiet"].Duration(), debounce["max_wait"].Duration()
	if r.MaxWait > 0 && r.MaxWait < r.Quiet {
		debounce["max_wait"].Errorf("max_wait is shorter than quiet")
	}
	if r.Threshold.Count > MaxGroup {
		f["threshold"].Errorf("count is past the limit of %d events in one run", MaxGroup)
	}
}

func window(n yamlfile.Node, count, span string) Window {
	f := n.Fields(count, span)
	n.Require(f, count, span)
	return Window{f[count].Count(), f[span].Duration()}
}

// expression compiles a condition or a list. Wrapping it in ${{ }} is allowed.
func (l *loader) expression(n yamlfile.Node, scope expression.Names) *expression.Expr {
	if !n.IsScalar() || n.IsNull() {
		if n.Present() {
			n.Want("an expression (quote one that starts with a bracket or a brace)")
		}
		return nil
	}
	n.WarnIfCut()
	source, offset := expression.Unwrap(n.Text())
	if filledIn.MatchString(source) {
		n.Errorf("all of this value is an expression, so leave out the ${{ }}")
		return nil
	}
	l.lintResults(n, source)
	e, err := expression.Compile(source, scope)
	l.report(n, offset, err)
	return e
}

func (l *loader) template(n yamlfile.Node, scope expression.Names, secrets []string) *expression.Template {
	l.lintTemplate(n)
	t, err := expression.CompileTemplate(n.Text(), scope, secrets)
	l.report(n, 0, err)
	return t
}

func (l *loader) report(n yamlfile.Node, offset int, err error) {
	if at, ok := errors.AsType[*expression.Error](err); ok {
		l.problems.Errorf(n.PosAt(offset+at.Offset), "%s", at.Message)
	}
}
