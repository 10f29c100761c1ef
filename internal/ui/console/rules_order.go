package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
)

// A ruleOrder is a way to sort the rules page. Rules that tie stay in file order.
type ruleOrder struct {
	Name, Title string
	compare     func(a, b ruleView) int
}

var ruleOrders = []ruleOrder{
	{"", "file order", func(ruleView, ruleView) int { return 0 }},
	{"name", "name", func(a, b ruleView) int { return cmp.Compare(a.Name, b.Name) }},
	{"runs", "most runs", func(a, b ruleView) int { return cmp.Compare(b.total(), a.total()) }},
	{"failures", "most failures", func(a, b ruleView) int { return cmp.Compare(b.Failed, a.Failed) }},
	{"recent", "last ran", func(a, b ruleView) int { return b.Last.Time.Compare(a.Last.Time) }},
}

func sortRules(rules []ruleView, name string) {
	for _, order := range ruleOrders {
		if order.Name == name {
			slices.SortStableFunc(rules, order.compare)
		}
	}
}

// anyFits reports whether a search finds one of texts, whatever their case.
func anyFits(search string, texts ...string) bool {
	pattern := filterPattern(strings.ToLower(search))
	return slices.ContainsFunc(texts, func(text string) bool { return glob.Match(pattern, strings.ToLower(text)) })
}

func (r ruleView) fits(search string) bool {
	for _, file := range r.Files {
		if anyFits(search, file.Text) {
			return true
		}
	}
	return anyFits(search, r.Name, r.Description, r.File, r.Source) || anyFits(search, r.On...)
}
