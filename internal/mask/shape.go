package mask

import (
	"regexp"
	"strings"
)

// A shape is a credential that is known by how it looks, or by the words before it.
type shape struct {
	// stems has a piece of every match. Patterns are slow, and run only where one stands.
	stems *hints
	// pattern's last group is the credential.
	pattern *regexp.Regexp
}

var shapeSources = []struct {
	stems   []string
	pattern string
}{
	{[]string{"bearer "}, `\bBearer ([\w.~+/=-]{16,})`},
	{[]string{"eyJ"}, `\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)`},
	{
		[]string{"xox", "xapp-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "hvs."},
		`\b(?:xox[abpr]-|xapp-|gh[pos]_|github_pat_|glpat-|hvs\.)([\w-]{16,})`,
	},
	{[]string{"hooks.slack.com/"}, `hooks\.slack\.com/services/([\w/]+)`},
	{[]string{"$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$"}, `\$(?:[156y]|2[aby]|apr1)\$([\w./$=]{16,})`},
	{[]string{"identified "}, `(?i)\bidentified (?:with \w+ )?by \\?["']((?:[^"'\\\n]|\\[^"'\n])+)`},
	{[]string{"password '", "password('"}, `(?i)\bpassword[ (]'([^'\n]+)'`},
	{[]string{" pass:"}, `-pass(?:in|out|word)? pass:([^\s"']+)`},
	{[]string{"chpasswd"}, `\becho ["']?[\w.-]+:([^|\n]*[^|\n"' ])["']? *\| *(?:sudo )?chpasswd`},
	{[]string{"password>", "secret>", "token>", "apikey>"}, `(?i)<[\w:.-]*(?:password|secret|token|apikey)>([^<\n]+)</`},
}

var shapes, shapeStems = compileShapes()

func compileShapes() (compiled []shape, stems []string) {
	for _, source := range shapeSources {
		compiled = append(compiled, shape{stems: newHints(source.stems), pattern: regexp.MustCompile(source.pattern)})
		stems = append(stems, source.stems...)
	}
	return compiled, stems
}

func maskShapes(line string) string {
	if !shapeHints.in(line) {
		return line
	}
	for _, s := range shapes {
		if !s.stems.in(line) {
			continue
		}
		out := editor{text: line}
		for _, match := range s.pattern.FindAllStringSubmatchIndex(line, -1) {
			out.hide(match[len(match)-2], match[len(match)-1])
		}
		line = out.String()
	}
	return line
}

const schemeEnd = "://"

// maskURLs hides the password of each URL.
func maskURLs(text string) string {
	out := editor{text: text}
	at := 0
	for afterScheme := range strings.SplitSeq(text, schemeEnd) {
		if at > 0 {
			start, end := passwordIn(afterScheme[:indexOrEnd(afterScheme, 0, blanks+"\n\"")])
			out.hide(at+start, at+end)
		}
		at += len(afterScheme) + len(schemeEnd)
	}
	return out.String()
}

// minTokenAsUser is the length from which a user without a password is taken for a token.
const minTokenAsUser = 32

var port = regexp.MustCompile(`^\d+[/?,']`)

// passwordIn finds the password in what follows a scheme. People do not escape
// theirs, so it may hold @ and /.
func passwordIn(url string) (start, end int) {
	if !strings.Contains(url, "@") || url[0] == '[' {
		return 0, 0
	}
	authority := url[:indexOrEnd(url, 0, "/")]
	user, _, hasPassword := strings.Cut(authority, ":")
	if !hasPassword {
		if length := strings.LastIndexByte(authority, '@'); length >= minTokenAsUser {
			return 0, length
		}
		return 0, 0
	}
	start = len(user) + len(":")
	if port.MatchString(url[start:]) {
		return 0, 0
	}
	end = start
	at := start
	for part := range strings.SplitSeq(url[start:], "@") {
		if at > start {
			end = at - len("@")
			host, _, hasPath := strings.Cut(part, "/")
			if hasPath && strings.ContainsAny(host, ".:") {
				break // any later @ is in the path or the query
			}
		}
		at += len(part) + len("@")
	}
	return start, end
}
