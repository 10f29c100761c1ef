package ruleset

import (
	"errors"
	"fmt"
)

// Grains returns a minion's grains, which must not be changed, or nil if it has none on
// record. It is called only for an expression that uses them, from any goroutine.
type Grains func(minion string) (map[string]any, error)

// A grainSource is shared by the rules of a set, and by those that it restores.
type grainSource struct{ read Grains }

// UseGrains gives the rules of s their grains. No rule may be in use meanwhile.
func (s *Set) UseGrains(read Grains) {
	if s.opts.grains != nil {
		s.opts.grains.read = read
	}
}

var errNoGrains = errors.New("grains come from the master's cache, and no Salt master is configured: set salt.config in natron.yaml")

// grains returns those of the minion that the expression knows as minion.
func (v view) grains() (any, error) {
	source := v.Rule.grains
	if source == nil || source.read == nil {
		return nil, errNoGrains
	}
	named, err := v.Lookup("minion", nil)
	if err != nil {
		return nil, err
	}
	minion, _ := named.(string)
	grains, err := source.read(minion)
	if err != nil {
		return nil, fmt.Errorf("read the grains of %s: %w", minion, err)
	}
	if grains == nil {
		return map[string]any{}, nil
	}
	return v.hide(grains), nil
}
