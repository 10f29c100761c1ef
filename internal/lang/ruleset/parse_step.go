package ruleset

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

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

// steps reads a list of steps that follows earlier ones.
func (l *loader) steps(list yamlfile.Node, scope expression.Names, earlier []*Step) []*Step {
	all := slices.Clone(earlier)
	for _, n := range list.Items() {
		s := l.step(n, scope, all)
		all, scope["steps"] = append(all, s), append(scope["steps"], s.ID)
	}
	return all[len(earlier):]
}

func (l *loader) step(n yamlfile.Node, scope expression.Names, earlier []*Step) *Step {
	s := &Step{}
	f, body := l.splitStep(n, s)
	s.ID = cmp.Or(f["id"].Text(), fmt.Sprintf("%s_%d", s.Kind, len(earlier)+1))
	if f["id"].IsScalar() && !identifier.MatchString(s.ID) {
		f["id"].Want("an id of letters, digits and _, so that steps.<id> can name it")
	} else if _, taken := l.results["steps."+s.ID]; taken {
		n.Errorf("an earlier step has the id %q too", s.ID)
	}
	l.results["result"], l.results["steps."+s.ID] = s.kind.Result, s.kind.Result
	s.condition = l.expression(f["if"], scope)
	s.expect = l.expression(f["expect"], with(scope, "result"))
	s.Timeout = cmp.Or(f["timeout"].Duration(), DefaultTimeout)
	s.ContinueOnError = f["continue_on_error"].Bool()
	if s.Retry.Attempts = 1; f["retry"].Present() {
		retry := f["retry"].Fields("attempts", "backoff", "max_backoff")
		s.Retry.Attempts = cmp.Or(retry["attempts"].Count(), defaultAttempts)
		s.Retry.Backoff = cmp.Or(retry["backoff"].Duration(), defaultBackoff)
		s.Retry.MaxBackoff = cmp.Or(retry["max_backoff"].Duration(), max(s.Retry.Backoff, defaultMaxBackoff))
	}
	if body.Present() {
		l.arguments(s, body, scope, earlier)
	}
	return s
}

// splitStep finds the step's kind, and returns the common keys and the kind's own.
func (l *loader) splitStep(n yamlfile.Node, s *Step) (common yamlfile.Fields, body yamlfile.Node) {
	common = yamlfile.Fields{}
	var strays []yamlfile.Node
	for key, val := range n.Pairs() {
		name := key.Text()
		switch kind, isKind := l.kinds[name]; {
		case slices.Contains(stepKeys, name):
			common[name] = val
		case !isKind:
			strays = append(strays, key)
		case s.Kind != "":
			key.Errorf(`this step is a %s step already: start the %s step with "- "`, s.Kind, name)
		default:
			s.Kind, s.kind, body = name, kind, val
			if kind.Unavailable != "" {
				key.Warnf("this step will fail: %s", kind.Unavailable)
			}
		}
	}
	for _, key := range strays {
		if name := key.Text(); slices.Contains(keyNames(s.kind), name) {
			key.Errorf("%q is a key of the %s step: indent it under %[2]s", name, s.Kind)
		} else {
			key.Errorf("unknown key %q: %s", name, suggest.Instead(name, append(names(l.kinds), stepKeys...)))
		}
	}
	if s.Kind == "" && strays == nil && (n.IsMap() || n.IsNull()) {
		n.Errorf("the step does nothing: %s", suggest.Instead("", names(l.kinds)))
	}
	return common, body
}

func (l *loader) arguments(s *Step, body yamlfile.Node, scope expression.Names, earlier []*Step) {
	f := yamlfile.Fields{sleepKey: body}
	if s.Kind != KindSleep {
		f = l.ownKeys(s, body)
	}
	if s.Kind == KindEmit {
		l.lintEmit(f["tag"])
	}
	if s.Kind == KindWait {
		s.accepts = l.expression(f["if"], with(scope, "next"))
		delete(f, "if")
	}
	if s.accepts != nil {
		if source, ok := s.accepts.Pins("next", "minion"); ok {
			s.minion, _ = expression.Compile(source, scope) // nil if it depends on next itself
		}
	}
	s.args, s.defaults = mapping{}, mapping{}
	written := sinks.Args{}
	for _, key := range s.kind.Keys {
		switch n := f[key.Name]; {
		case n.Present():
			if key.FromEvent {
				lintBareName(n)
			}
			s.args[key.Name] = l.typed(key, n, scope)
			written[key.Name] = literal(s.args[key.Name])
			if key.Type == sinks.StepID {
				checkStepID(n, s.Kind, earlier)
			}
		case key.Required:
			body.Require(f, key.Name)
		}
		if key.Default != nil {
			s.defaults[key.Name] = defaultArgument(key.Default, scope)
		}
	}
	if s.kind.Check != nil {
		if err := s.kind.Check(written); err != nil {
			body.Errorf("%v", err)
		}
	}
}

// ownKeys reads the keys of the step's kind, with a word for a common key that slipped among them.
func (l *loader) ownKeys(s *Step, body yamlfile.Node) yamlfile.Fields {
	own := keyNames(s.kind)
	f := yamlfile.Fields{}
	for key, val := range body.Pairs() {
		switch name := key.Text(); {
		case slices.Contains(own, name):
			f[name] = val
		case slices.Contains(stepKeys, name):
			key.Errorf("unknown key %q in %s: it belongs to the step, so line it up with %[2]s", name, s.Kind)
		default:
			key.Errorf("unknown key %q: %s", name, suggest.Instead(name, own))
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
	if id := n.Text(); n.IsScalar() && !slices.Contains(ids, id) {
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

func with(scope expression.Names, name string) expression.Names {
	wider := maps.Clone(scope)
	wider[name] = nil
	return wider
}
