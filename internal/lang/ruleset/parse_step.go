package ruleset

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/sinks"
)

var stepKeys = []string{"id", "if", "timeout", "expect", "retry", "continue_on_error"}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Defaults of retry.
const (
	defaultAttempts   = 3
	defaultBackoff    = 5 * time.Second
	defaultMaxBackoff = time.Minute
)

// body reads the steps that one run goes through.
func (l *loader) body(steps, onFailure yamlfile.Node, scope expression.Names) Body {
	var b Body
	b.Steps = l.steps(steps, scope, nil)
	if steps.Present() && len(steps.OneOrMany()) == 0 {
		steps.Want("at least one step")
	}
	b.OnFailure = l.steps(onFailure, with(scope, "failure", "step", "error"), b.Steps)
	return b
}

// steps reads a list of steps that follows earlier ones.
func (l *loader) steps(list yamlfile.Node, scope expression.Names, earlier []*Step) []*Step {
	all := slices.Clone(earlier)
	for _, n := range list.Items() {
		all = append(all, l.step(n, withSteps(scope, all), all))
	}
	return all[len(earlier):]
}

func (l *loader) step(n yamlfile.Node, scope expression.Names, earlier []*Step) *Step {
	s := &Step{}
	f, body := l.splitStep(n, s)
	l.facts.kinds[s.Kind] = true

	defaultID := fmt.Sprintf("%s_%d", s.Kind, len(earlier)+1)
	s.ID = cmp.Or(f["id"].Text(), defaultID)
	s.Address = l.address + s.ID
	hasID := func(other *Step) bool { return other.ID == s.ID }
	hidesOuter := f["id"].Present() && slices.ContainsFunc(l.outer, hasID)
	switch {
	case f["id"].IsScalar() && !identifier.MatchString(s.ID):
		f["id"].Want("an id of letters, digits and _, so that steps.<id> can name it")
	case hidesOuter || slices.ContainsFunc(earlier, hasID):
		n.Errorf("an earlier step has the id %q too", s.ID)
	}
	l.results["result"] = s.kind.Result
	l.results["steps."+s.ID] = s.kind.Result

	s.condition = l.condition(f["if"], scope)
	s.expect = l.condition(f["expect"], with(scope, "result"))
	l.readTimeout(s, f["timeout"], scope)
	s.ContinueOnError = f["continue_on_error"].Bool()
	s.Retry = parseRetry(f["retry"])
	if body.Present() {
		l.readBody(s, body, scope, earlier)
	}
	l.noteDigest(s, n)
	return s
}

func (l *loader) readTimeout(s *Step, n yamlfile.Node, scope expression.Names) {
	s.Timeout = DefaultTimeout
	s.HasTimeout = n.Present()
	if hasScalar(n) && !isFixedScalar(n) {
		s.timeout = l.template(n, scope, nil)
		return
	}
	s.Timeout = cmp.Or(n.Duration(), DefaultTimeout)
}

func parseRetry(n yamlfile.Node) Retry {
	if !n.Present() {
		return Retry{Attempts: 1}
	}
	f := n.Fields("attempts", "backoff", "max_backoff")
	backoff := cmp.Or(f["backoff"].Duration(), defaultBackoff)
	return Retry{
		Attempts:   cmp.Or(f["attempts"].Count(), defaultAttempts),
		Backoff:    backoff,
		MaxBackoff: cmp.Or(f["max_backoff"].Duration(), max(backoff, defaultMaxBackoff)),
	}
}

// splitStep finds the step's kind, and returns the common keys and the kind's own.
func (l *loader) splitStep(n yamlfile.Node, s *Step) (common yamlfile.Fields, body yamlfile.Node) {
	common = yamlfile.Fields{}
	var strays []yamlfile.Node
	for key, val := range n.Pairs() {
		name := key.Text()
		kind, isKind := l.kinds[name]
		switch {
		case slices.Contains(stepKeys, name):
			common[name] = val
		case !isKind:
			strays = append(strays, key)
			common.TakeMistyped(name, val, stepKeys)
		case s.Kind != "":
			key.Errorf(`this step is a %s step already: start the %s step with "- "`, s.Kind, name)
		default:
			s.Kind = name
			s.kind = kind
			body = val
			l.warnIfUnavailable(key, kind)
		}
	}
	for _, key := range strays {
		l.reportStray(key, s)
	}
	// Anything else has had its mistake reported.
	looksLikeStep := strays == nil && (n.IsMap() || n.IsNull())
	if s.Kind == "" && looksLikeStep {
		n.Errorf("the step does nothing: %s", suggest.Instead("", names(l.kinds)))
	}
	return common, body
}

func (l *loader) warnIfUnavailable(n yamlfile.Node, kind sinks.Kind) {
	if kind.Unavailable != "" {
		l.problems.BlameConfig(diagnostic.Warnf(n.Pos(), "this step will fail: %s", kind.Unavailable))
	}
}

// reportStray reports a key of a step that is neither a common one nor a kind.
func (l *loader) reportStray(key yamlfile.Node, s *Step) {
	name := key.Text()
	if slices.Contains(keyNames(s.kind), name) {
		key.Errorf("%q is a key of the %s step: indent it under %[2]s", name, s.Kind)
		return
	}
	known := slices.Concat(names(l.kinds), stepKeys)
	key.Errorf("unknown key %q: %s", name, suggest.Instead(name, known))
}

// readBody reads what stands under the step's kind.
func (l *loader) readBody(s *Step, body yamlfile.Node, scope expression.Names, earlier []*Step) {
	switch l.builtinKind(s) {
	case KindCall:
		l.readCall(s, body, scope)
	case KindEach:
		l.readEach(s, body, scope, earlier)
	case KindParallel:
		l.readParallel(s, body, scope, earlier)
	default:
		l.readAction(s, body, scope, earlier)
	}
}

// builtinKind returns the step's kind, or "" if a program's own sink has taken that name.
func (l *loader) builtinKind(s *Step) string {
	if slices.ContainsFunc(l.opts.Sinks, func(sink sinks.Sink) bool { return sink.Kind().Name == s.Kind }) {
		return ""
	}
	return s.Kind
}

func (l *loader) readAction(s *Step, body yamlfile.Node, scope expression.Names, earlier []*Step) {
	f := ownKeys(s, body)
	switch s.Kind {
	case KindEmit:
		l.lintEmit(f["tag"])
	case KindWait:
		l.readWaitCondition(s, f["if"], f["on"], scope)
		delete(f, "if") // it is tested on each awaited event, and never filled in
	}
	if !l.readKeys(s, body, f, scope, slices.Concat(l.outer, earlier)) {
		return
	}
	l.lintStep(s, f)
	if s.Kind == KindApprove {
		l.lintApprove(s, body, f)
	}
}

// readKeys reads the keys of the step's kind from f, and reports whether the kind accepts them.
func (l *loader) readKeys(s *Step, body yamlfile.Node, f yamlfile.Fields, scope expression.Names, earlier []*Step) bool {
	s.args = mapping{}
	s.defaults = mapping{}
	written := sinks.Args{}
	for _, key := range s.kind.Keys {
		n := f[key.Name]
		if key.Default != nil {
			s.defaults[key.Name] = defaultArgument(key.Default, scope)
		}
		if !n.Present() {
			l.checkAbsent(key, s.defaults[key.Name], body, f)
			continue
		}
		if key.FromEvent {
			lintBareName(n)
		}
		if key.Type == sinks.StepID {
			checkStepID(n, s.Kind, earlier)
		}
		arg := l.typed(key, n, scope)
		s.args[key.Name] = arg
		written[key.Name] = literal(arg)
	}
	maps.DeleteFunc(s.defaults, func(_ string, fallback argument) bool { return fallback == nil })

	if s.kind.Check == nil {
		return true
	}
	err := s.kind.Check(written)
	if err != nil {
		body.Errorf("%v", err)
	}
	return err == nil
}

// checkAbsent is for a key that is left to fallback, which is nil if there is none.
func (l *loader) checkAbsent(key sinks.Key, fallback argument, body yamlfile.Node, f yamlfile.Fields) {
	filled, isFilled := fallback.(template)
	switch {
	case key.Required:
		body.Require(f, key.Name)
	case key.Default != nil && fallback == nil:
		body.Errorf("key %q is missing: its default is %s, and a flow sees no event", key.Name, key.Default)
	case isFilled:
		l.noteUses(filled.Uses)
		if filled.Uses("minion") && l.minionItem != "" && l.minionItem != "minion" {
			body.Warnf("%q is left out, so it is the event's minion: for this one, write %[1]s: ${{ %s }}", key.Name, l.minionItem)
		}
	}
}

func (l *loader) readWaitCondition(s *Step, n, on yamlfile.Node, scope expression.Names) {
	s.accepts = l.condition(n, with(scope, "next"))
	if s.accepts == nil {
		return
	}
	readAwaitKey(s, on, scope)
	if s.key != nil {
		l.facts.keyedWaits = append(l.facts.keyedWaits, s)
	}
}

// ownKeys reads the keys of the step's kind, with a word for a common key that slipped among them.
func ownKeys(s *Step, body yamlfile.Node) yamlfile.Fields {
	if IsBare(s.kind) {
		return yamlfile.Fields{s.kind.Keys[0].Name: body}
	}
	own := keyNames(s.kind)
	f := yamlfile.Fields{}
	for key, val := range body.Pairs() {
		name := key.Text()
		switch {
		case slices.Contains(own, name):
			f[name] = val
		case slices.Contains(stepKeys, name):
			key.Errorf("unknown key %q in %s: it belongs to the step, so line it up with %[2]s", name, s.Kind)
		default:
			key.Errorf("unknown key %q: %s", name, f.Advise(name, own))
			f.TakeMistyped(name, val, own)
		}
	}
	return f
}

func checkStepID(n yamlfile.Node, kind string, earlier []*Step) {
	var ids []string
	for _, s := range earlier {
		if s.Kind == kind {
			ids = append(ids, s.ID)
		}
	}
	id := n.Text()
	if n.IsScalar() && !slices.Contains(ids, id) {
		n.Errorf("no earlier %s step has the id %q: %s", kind, id, suggest.Instead(id, ids))
	}
}

func keyNames(kind sinks.Kind) []string {
	var keys []string
	for _, key := range kind.Keys {
		keys = append(keys, key.Name)
	}
	return keys
}
