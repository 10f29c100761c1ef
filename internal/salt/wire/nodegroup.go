package wire

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	matcherWord = regexp.MustCompile(`^(?:[A-Z].?@.*|and|or|not|\(|\))$`)
	regexpChars = regexp.MustCompile(`[(\[{\\?}\])]`)
)

// expandNodegroups rewrites a target so that it names no nodegroup. Salt leaves
// that to the client: minions do not know the master's groups.
func (c *Config) expandNodegroups(t Target) (Target, error) {
	var expr []string
	switch t.Type {
	case "nodegroup":
		expr = []string{"N@" + fmt.Sprint(t.Expr)}
	case "compound":
		expr = t.Words()
	}
	if !slices.ContainsFunc(expr, func(word string) bool { return strings.HasPrefix(word, "N@") }) {
		return t, nil
	}
	groups := map[string]any{}
	for _, item := range items(c.Options["nodegroups"]) {
		named, _ := item.(map[string]any)
		maps.Copy(groups, named)
	}
	expr, err := expandWords(expr, groups, nil)
	return Target{"compound", expr}, err
}

func expandWords(expr []string, groups map[string]any, within []string) ([]string, error) {
	var out []string
	for _, word := range expr {
		name, isGroup := strings.CutPrefix(word, "N@")
		if !isGroup {
			out = append(out, word)
			continue
		}
		members := Target{Expr: groups[name]}.Words()
		switch {
		case len(members) == 0:
			return nil, fmt.Errorf("the master's config has no nodegroup %q", name)
		case slices.Contains(within, name):
			return nil, fmt.Errorf("nodegroup %q contains itself", name)
		case slices.ContainsFunc(members, matcherWord.MatchString), strings.Contains(strings.Join(members, ""), "*"):
		case slices.ContainsFunc(members, regexpChars.MatchString):
			members = []string{"E@" + strings.Join(members, ",")}
		default:
			members = []string{"L@" + strings.Join(members, ",")}
		}
		members, err := expandWords(members, groups, append(slices.Clip(within), name))
		if err != nil {
			return nil, err
		}
		out = slices.Concat(out, []string{"("}, members, []string{")"})
	}
	return out, nil
}
