package ruleset

import (
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// This file warns of what is valid, and almost surely not what its author meant.

var (
	jinjaLike = regexp.MustCompile(`(^|[^$])\{\{\s*(minion|tag|data|payload|steps|vars)\b|\$\{\s*(minion|tag|data|payload|steps|vars)\b`)
	bareName  = regexp.MustCompile(`^(minion|tag|item|(data|payload|item|vars|parts)[.\[].*)$`)
	resultUse = regexp.MustCompile(`(?:^|[^\w.])(result|steps\.\w+)\??\.(\w+)`)
	filledIn  = regexp.MustCompile(`(?s)\$\{\{.*?\}\}`)
)

func (l *loader) lintPattern(n yamlfile.Node, pattern string) {
	switch {
	case pattern != strings.TrimSpace(pattern):
		n.Warnf("the pattern starts or ends with white space, which a tag must then have too")
	case strings.Contains(pattern, ", "):
		n.Warnf("this is one pattern with a comma in it: for several, write a list, as in [a, b]")
	case strings.Contains(pattern, "/.*"):
		n.Warnf("patterns are globs, so .* matches only what starts with a dot: write *")
	default:
		l.lintSaltTag(n.Pos(), pattern)
	}
}

func (l *loader) lintTemplate(n yamlfile.Node) {
	n.WarnIfCut()
	if jinjaLike.MatchString(n.Text()) {
		n.Warnf("this is sent as it stands: to fill in a value, write ${{ … }}")
	}
	for _, source := range filledIn.FindAllString(n.Text(), -1) {
		l.lintExpression(n, source)
	}
}

// lintBareName catches the habit of if and for_each, which take an expression as it is.
func lintBareName(n yamlfile.Node) {
	if isFixedScalar(n) && bareName.MatchString(n.Text()) {
		n.Warnf("this is the fixed text %q: to fill in its value, write ${{ %[1]s }}", n.Text())
	}
}

// lintResults catches a mistyped field of a result, which would be nil without a word.
func (l *loader) lintResults(n yamlfile.Node, source string) {
	for _, use := range resultUse.FindAllStringSubmatch(source, -1) {
		result := use[1]
		field := use[2]
		known := l.results[result]
		if known != nil && !slices.Contains(known, field) {
			n.Warnf("%s has no field %q, so this is always nil: %s", result, field, suggest.Instead(field, known))
		}
	}
}

func (l *loader) lintEmit(tag yamlfile.Node) {
	if tag.IsScalar() && l.opts.Reserved.Covers(tag.Text()) {
		tag.Warnf("this tag is reserved, so the event will be stored and match nothing")
	}
}
