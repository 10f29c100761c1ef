package ruleset

import (
	"regexp"

	"github.com/natron/natron/internal/mask"
)

// A reactor file is YAML only once it has been rendered, and may use Jinja that only
// the master can parse. So it is masked as text.

const (
	jinjaLiteral = `(?P<literal>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')`
	jinjaOperand = `(?P<operand>(?:[\w.|\[\]()]|"[\w-]*"|'[\w-]*')+)`
)

var (
	jinjaTag = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	// jinjaPairings find a literal that is compared with an operand, or is given to it.
	jinjaPairings = []*regexp.Regexp{
		regexp.MustCompile(jinjaOperand + `\s*(?:[=!]=|[=:,])\s*` + jinjaLiteral),
		regexp.MustCompile(jinjaLiteral + `\s*[=!]=\s*` + jinjaOperand),
	}
	// jinjaResult finds a literal that may be the value of a whole tag.
	jinjaResult     = regexp.MustCompile(`(?:\{\{|default\(|\bor\b|\belse\b)\s*` + jinjaLiteral)
	jinjaAnyLiteral = regexp.MustCompile(jinjaLiteral)
)

// MaskReactorFile is MaskSource for the text of a reactor file.
func MaskReactorFile(text string) string {
	var s sketch
	s.text = jinjaTag.ReplaceAllStringFunc(text, func(tag string) string {
		masked := maskJinjaTag(tag)
		return s.add(standIn{masked: masked, asCredential: rewriteLiterals(masked, jinjaResult, hideLiteral)})
	})
	return s.restore(mask.Text(s.text))
}

func maskJinjaTag(tag string) string {
	for _, pairing := range jinjaPairings {
		tag = rewriteLiterals(tag, pairing, func(literal, operand string) string {
			if !mask.IsSensitive(operand) {
				return literal
			}
			return hideLiteral(literal, operand)
		})
	}
	return rewriteLiterals(tag, jinjaAnyLiteral, func(literal, _ string) string { return mask.Text(literal) })
}

func hideLiteral(literal, _ string) string {
	if mask.IsFiller(literal) {
		return literal
	}
	return mask.Hidden
}

// rewriteLiterals changes what stands between the quotes of the literal in each match.
func rewriteLiterals(tag string, pattern *regexp.Regexp, change func(literal, operand string) string) string {
	group := 2 * pattern.SubexpIndex("literal")
	var out []byte
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(tag, -1) {
		start, end := match[group]+1, match[group+1]-1
		operand := pattern.ExpandString(nil, "$operand", tag, match)
		out = append(out, tag[done:start]+change(tag[start:end], string(operand))...)
		done = end
	}
	return string(out) + tag[done:]
}
