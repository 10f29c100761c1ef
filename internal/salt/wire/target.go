package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/idset"
)

// A Target picks minions.
type Target struct {
	Type string // Salt's tgt_type
	Expr any    // a string, or a list of them
}

// Matchers gives the letter that stands for a target type in a compound target.
var Matchers = map[string]string{
	"list": "L", "pcre": "E", "grain": "G", "grain_pcre": "P", "pillar": "I", "pillar_pcre": "J", "ipcidr": "S", "range": "R", "nodegroup": "N",
}

// Words splits a compound target.
func (t Target) Words() []string {
	switch expr := t.Expr.(type) {
	case string:
		return strings.Fields(expr)
	case []string:
		return expr
	}
	return words(t.Expr)
}

// Named returns the minions that a list target names, and nil for other types.
func (t Target) Named() []string {
	if t.Type != "list" {
		return nil
	}
	if expr, ok := t.Expr.(string); ok {
		return strings.FieldsFunc(expr, func(r rune) bool { return r == ',' })
	}
	return t.Words()
}

// Literal returns the id that a glob with no wildcard names.
func (t Target) Literal() (id string, isLiteral bool) {
	pattern, _ := t.Expr.(string)
	if t.Type != "glob" || glob.Quote(pattern) != pattern {
		return "", false
	}
	return pattern, true
}

// OnlyMinion returns the one id that t stands for, if a list with that id would mean
// the same. Parts of Salt split an id at a comma, so one that has any does not count.
func (t Target) OnlyMinion() (id string, ok bool) {
	id, _ = t.Literal()
	if named := t.Named(); len(named) == 1 {
		id = named[0]
	}
	return id, id != "" && !strings.Contains(id, ",")
}

func (t Target) byID() bool { return t.Type == "glob" || t.Type == "list" }

// Within narrows t to some of the minions that Resolve gave. Where the master
// went by its cache, which may be stale, each minion still checks t for itself.
func (t Target) Within(minions []string) Target {
	if t.byID() {
		return Target{"list", minions}
	}
	return Target{"compound", slices.Concat([]string{"L@" + strings.Join(minions, ","), "and"}, t.grouped())}
}

// Except narrows t to the minions whose ids fit none of the globs. Each minion checks
// that for itself, so it holds whatever the master's cache says.
func (t Target) Except(globs []string) Target {
	switch {
	case len(globs) == 0:
		return t
	case t.Type == "list":
		isLeftOut := func(id string) bool {
			return slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, id) })
		}
		return Target{"list", slices.DeleteFunc(slices.Clone(t.Named()), isLeftOut)}
	}
	words := t.grouped()
	for _, pattern := range globs {
		words = append(words, "and", "not", globWord(pattern))
	}
	return Target{"compound", words}
}

// grouped returns t as words of a compound target, in parentheses.
func (t Target) grouped() []string {
	inner := t.Words()
	switch t.Type {
	case "compound":
	case "glob":
		inner = []string{globWord(fmt.Sprint(t.Expr))}
	default:
		inner = []string{Matchers[t.Type] + "@" + fmt.Sprint(t.Expr)}
	}
	return slices.Concat([]string{"("}, inner, []string{")"})
}

var compoundStart = regexp.MustCompile(`^[A-Za-z()]`)

// globWord writes a glob so that a compound target takes it for no operator or matcher.
func globWord(pattern string) string { return compoundStart.ReplaceAllString(pattern, "[$0]") }

var acceptedKeys = Call{Fun: "key.list", Arg: []any{"accepted"}}

// cachedGrains is the one runner that matches a target and publishes nothing.
// cache.mine returns less, but lists every minion when none matches.
func (c *Client) cachedGrains(t Target) (map[string]any, error) {
	t, err := c.config.expandNodegroups(t)
	return map[string]any{"tgt": t.Expr, "tgt_type": t.Type}, err
}

// ResolveName is the WheelName or RunnerName of the call that Resolve makes.
func (c *Client) ResolveName(t Target) string {
	if t.byID() {
		return WheelName(acceptedKeys.Fun)
	}
	kwarg, _ := c.cachedGrains(t) // Resolve reports it
	return RunnerName(Call{Fun: "cache.grains", Kwarg: kwarg})
}

// Resolve returns the minions that t matches, sorted, without publishing anything.
func (c *Client) Resolve(ctx context.Context, t Target) ([]string, error) {
	if !t.byID() {
		kwarg, err := c.cachedGrains(t)
		if err != nil {
			return nil, err
		}
		text, err := c.Run(ctx, "cache.grains", nil, kwarg)
		return slices.Sorted(maps.Keys(Fields(text))), err
	}
	text, err := c.Wheel(ctx, acceptedKeys)
	if err != nil {
		return nil, err
	}
	var reply struct{ Return struct{ Minions []string } }
	if err := json.Unmarshal(text, &reply); err != nil {
		return nil, fmt.Errorf("list accepted keys: %.300s", text)
	}
	return t.Among(idset.Sorted(reply.Return.Minions)), nil
}

// Among returns those of ids that t matches. It returns none if ids alone do not tell.
func (t Target) Among(ids []string) []string {
	pattern := fmt.Sprint(t.Expr)
	named := idset.Sorted(t.Named())
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		if t.Type == "glob" {
			return !glob.Match(pattern, id)
		}
		return !idset.Has(named, id)
	})
}
