package ruleset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/sinks"
)

// Applies evaluates the step's if.
func (s *Step) Applies(scope *Scope) (bool, error) {
	if s.condition == nil {
		return true, nil
	}
	holds, err := s.condition.Holds(view{Scope: scope})
	if err != nil {
		return false, fmt.Errorf("if: %w", err)
	}
	return holds, nil
}

// Fill returns the step's keys, filled in and escaped. With ErrUnresolved it
// returns them too, with what is unresolved left as it was written.
func (s *Step) Fill(scope *Scope) (sinks.Args, error) {
	args, err := s.fillOwn(scope)
	if s.Each == nil || s.Each.Targets == nil || args == nil {
		return args, err
	}
	target, targetErr := s.Each.Targets.fillOwn(scope)
	if target == nil {
		return nil, targetErr
	}
	maps.Copy(args, target)
	return args, cmp.Or(err, targetErr)
}

func (s *Step) fillOwn(scope *Scope) (sinks.Args, error) {
	f := &filler{
		scope:   view{Scope: scope, masked: s.kind.Shown},
		secrets: scope.Rule.secrets.values(),
	}
	args, err := s.fillWithDefaults(f)
	if err != nil {
		return nil, err
	}
	if f.unresolved {
		return s.prepareUnresolved(args), ErrUnresolved
	}
	prepared, err := s.prepare(args)
	if err != nil {
		return nil, err
	}
	return flatten(prepared), nil
}

func (s *Step) fillWithDefaults(f *filler) (sinks.Args, error) {
	args, err := s.args.fillMap(f)
	if err != nil {
		return nil, err
	}
	for _, key := range s.kind.Keys {
		fallback, hasDefault := s.defaults[key.Name]
		if _, given := args[key.Name]; given || !hasDefault {
			continue
		}
		v, err := fallback.fill(f)
		if key.DefaultMayBeNil && errors.Is(err, expression.ErrNil) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key.Name, err)
		}
		args[key.Name] = v
	}
	return args, nil
}

// prepareUnresolved never fails, since what is refused may be just the text that
// stands in for an unknown value.
func (s *Step) prepareUnresolved(args sinks.Args) sinks.Args {
	asWritten := flatten(args) // a copy, as prepare changes args
	prepared, err := s.prepare(args)
	if err != nil {
		return asWritten
	}
	return flatten(prepared)
}

// prepare checks args against the keys of the step's kind, and lets the kind escape them.
func (s *Step) prepare(args sinks.Args) (sinks.Args, error) {
	for _, key := range s.kind.Keys {
		v, present := args[key.Name]
		switch {
		case present:
			conformed, err := conform(key, v)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", key.Name, err)
			}
			args[key.Name] = conformed
		case key.Required:
			return nil, fmt.Errorf("%s is required, so it cannot be omitted", key.Name)
		}
	}
	if s.kind.Prepare == nil {
		return args, nil
	}
	return s.kind.Prepare(args)
}

func flatten(args map[string]any) sinks.Args {
	flat, _ := expression.Flatten(args).(map[string]any)
	return flat
}

// FillTimeout returns the step's timeout. One that a rehearsal cannot know is the default.
func (s *Step) FillTimeout(scope *Scope) (time.Duration, error) {
	if s.timeout == nil {
		return s.Timeout, nil
	}
	filled, err := s.timeout.Fill(view{Scope: scope}, nil)
	if errors.Is(err, ErrUnresolved) || filled == expression.Omit {
		return s.Timeout, nil
	}
	if err != nil {
		return 0, fmt.Errorf("timeout: %w", err)
	}
	timeout, err := duration.Parse(expression.AsText(filled))
	if err == nil && timeout == 0 {
		err = errors.New("want a duration above zero")
	}
	if err != nil {
		return 0, fmt.Errorf("timeout: %w", err)
	}
	return timeout, nil
}

// Inputs returns what a call step gives its flow. An input that a rehearsal cannot know is nil.
func (s *Step) Inputs(scope *Scope) (map[string]any, error) {
	written, _ := s.args["with"].(mapping)
	inputs := map[string]any{}
	for _, in := range s.Flow.Inputs {
		f := &filler{scope: view{Scope: scope}}
		own := mapping{}
		if arg := written[in.Name]; arg != nil {
			own[in.Name] = arg
		}
		given, err := own.fillMap(f)
		if err != nil {
			return nil, fmt.Errorf("with: %w", err)
		}
		if f.unresolved {
			inputs[in.Name] = nil
			continue
		}
		inputs[in.Name], err = in.take(flatten(given))
		if err != nil {
			return nil, fmt.Errorf("flow %s: %w", s.Flow.Name, err)
		}
	}
	return inputs, nil
}

// Expect tests a result against the step's expect.
func (s *Step) Expect(scope *Scope, result func() (any, error)) error {
	if s.expect == nil {
		return nil
	}
	v, err := result()
	if err != nil {
		return err
	}
	holds, err := s.expect.Holds(view{Scope: scope, result: v})
	if err != nil {
		return fmt.Errorf("expect: %w", err)
	}
	if !holds {
		return fmt.Errorf("expect: %s is false", s.expect.Source)
	}
	return nil
}

// Accepts tests an event against the if of a wait step.
func (s *Step) Accepts(scope *Scope, next *Event) (bool, error) {
	if s.accepts == nil {
		return true, nil
	}
	holds, err := s.accepts.Holds(view{Scope: scope, next: next.Names()})
	if err != nil {
		return false, fmt.Errorf("if: %w", err)
	}
	return holds, nil
}

// AwaitedMinion returns the only minion whose events a wait step can accept, or "".
func (s *Step) AwaitedMinion(scope *Scope) string {
	if s.minion == nil {
		return ""
	}
	v, _ := s.minion.Eval(view{Scope: scope}) // Accepts reports an error
	minion, _ := v.(string)
	return minion
}
