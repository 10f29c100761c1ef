package py

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Regexp is a Python pattern, translated for RE2.
type Regexp struct {
	// Python's $ also matches before a last newline, which RE2 cannot say. One of
	// these two is right for all but texts of several lines that end in a newline.
	atEnd, atLineEnd *regexp.Regexp
	dollar, boundary bool
	emptyMatch       bool // it may match nothing straight after a match, which RE2 skips
}

// Patterns may come from events, so the cache is emptied when it is full.
var patterns = struct {
	sync.Mutex
	m map[string]*Regexp
}{m: map[string]*Regexp{}}

var (
	leadingFlags = regexp.MustCompile(`^\(\?([ims]+)\)`)
	groupOpening = regexp.MustCompile(`^\(\?(:|P<[A-Za-z_]\w*>)`)
	charEscape   = regexp.MustCompile(`^\\([afnrtv]|x[[:xdigit:]]{2}|[ -/:-@\[-` + "`" + `{-~])`)
	templatePart = regexp.MustCompile(`(?s)\\(g<\w+>|[0-7]{3}|\d\d?|.|$)`)
)

// The insides of the classes that are Unicode-aware in Python and ASCII in RE2.
var classes = map[byte]string{
	'd': `\p{Nd}`, 'D': `\P{Nd}`, 'w': `\pL\pN_`,
	's': `\t-\r\x1c-\x20\x85\pZ`,
	'S': `\x00-\x08\x0e-\x1b!-\x84\x86-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{10ffff}`,
}

// CompileRegexp is re.compile. The flags are any of i, m and s.
func CompileRegexp(pattern, flags string) *Regexp {
	key := flags + "/" + pattern
	patterns.Lock()
	defer patterns.Unlock()
	if re, ok := patterns.m[key]; ok {
		return re
	}
	if len(patterns.m) >= 256 {
		clear(patterns.m)
	}
	re := compileRegexp(pattern, flags)
	patterns.m[key] = re
	return re
}

func compileRegexp(pattern, flags string) *Regexp {
	re, body := &Regexp{}, pattern
	if m := leadingFlags.FindStringSubmatch(body); m != nil {
		flags, body = flags+m[1], body[len(m[0]):]
	}
	parts, ok := re.translate(body)
	build := func(dollar string) string { return "(?" + flags + ":" + strings.Join(parts, dollar) + ")" }
	// The body is parsed alone too, as a stray bracket could pair with those added here.
	_, unbalanced := syntax.Parse(strings.Join(parts, "$"), syntax.Perl)
	tree, err := syntax.Parse(build("$"), syntax.Perl)
	if !ok || unbalanced != nil || err != nil || repeatsNothing(tree) {
		Unsupported("the regular expression %s", Quote(pattern))
	}
	re.atEnd, re.atLineEnd = regexp.MustCompile(build("$")), regexp.MustCompile(build("(?m:$)"))
	multiline := strings.Contains(flags, "m")
	re.dollar = len(parts) > 1 && !multiline
	onlyOnce := body == "$" || strings.HasPrefix(body, "^") && !multiline && !strings.ContainsAny(body, "|?")
	re.emptyMatch = nullable(tree) && !onlyOnce && body != "^"
	return re
}

// translate returns the pattern in RE2's syntax, split at each $.
func (re *Regexp) translate(s string) (parts []string, ok bool) {
	var out strings.Builder
	for inClass := false; s != ""; {
		text, size := s[:1], 1
		switch c := s[0]; {
		case c == '\\':
			if text, size = re.escape(s, inClass); size == 0 {
				return nil, false
			}
		case inClass && c == '[':
			text = `\[`
		case inClass:
			inClass = c != ']'
		case c == '[':
			size = len(s) - len(strings.TrimPrefix(strings.TrimPrefix(s[1:], "^"), "]"))
			text, inClass = s[:size], true
		case c == '$':
			parts, text = append(parts, out.String()), ""
			out.Reset()
		case strings.HasPrefix(s, "{,"), strings.HasPrefix(s, "{0") && len(s) > 2 && s[2] >= '0' && s[2] <= '9',
			strings.HasPrefix(s, "(?") && !groupOpening.MatchString(s):
			return nil, false
		}
		out.WriteString(text)
		s = s[size:]
	}
	return append(parts, out.String()), true
}

// escape translates the escape that s begins with. A size of 0 means that it cannot.
func (re *Regexp) escape(s string, inClass bool) (text string, size int) {
	if m := charEscape.FindString(s); m != "" || len(s) < 2 {
		return m, len(m)
	}
	class, isClass := classes[s[1]]
	switch {
	case isClass && inClass && (!strings.HasPrefix(s[2:], "-") || strings.HasPrefix(s[2:], "-]")):
		return class, 2
	case inClass:
		return "", 0
	case isClass:
		return "[" + class + "]", 2
	case s[1] == 'W':
		return "[^" + classes['w'] + "]", 2
	case s[1] == 'A':
		return `\A`, 2
	case s[1] == 'Z':
		return `\z`, 2
	case s[1] == 'b':
		re.boundary = true
		return `\b`, 2
	}
	return "", 0
}

func nullable(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return re.Min == 0 || nullable(re.Sub[0])
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, nullable)
	}
	return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !nullable(sub) })
}

// repeatsNothing finds a loop whose body can be empty, where the two engines part ways.
func repeatsNothing(re *syntax.Regexp) bool {
	loop := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat
	return loop && nullable(re.Sub[0]) || slices.ContainsFunc(re.Sub, repeatsNothing)
}

func (re *Regexp) engine(s string) *regexp.Regexp {
	if re.boundary && !isASCII(s) {
		Unsupported(`\b on text outside ASCII`)
	}
	if !re.dollar || !strings.HasSuffix(s, "\n") {
		return re.atEnd
	}
	if strings.Count(s, "\n") > 1 {
		Unsupported("$ on several lines that end in a newline")
	}
	return re.atLineEnd
}

// Groups is the number of groups that capture.
func (re *Regexp) Groups() int { return re.atEnd.NumSubexp() }

// Search returns the first match and its groups, and where it starts; or nil.
func (re *Regexp) Search(s string) (groups Tuple, start int) {
	m := re.engine(s).FindStringSubmatchIndex(s)
	if m == nil {
		return nil, -1
	}
	for pair := range slices.Chunk(m, 2) {
		if pair[0] < 0 {
			groups = append(groups, nil)
		} else {
			groups = append(groups, s[pair[0]:pair[1]])
		}
	}
	return groups, m[0]
}

// CheckSub raises if Sub cannot be done natively, whatever the text.
func (re *Regexp) CheckSub() {
	if re.emptyMatch {
		Unsupported("a replacement of a regular expression that can match nothing")
	}
}

// Sub is re.sub(with, s).
func (re *Regexp) Sub(with, s string) string {
	re.CheckSub()
	engine := re.engine(s)
	template := templatePart.ReplaceAllStringFunc(strings.ReplaceAll(with, "$", "$$"), func(part string) string {
		name := strings.Trim(strings.TrimPrefix(part[1:], "g<"), ">")
		n, err := strconv.Atoi(name)
		switch i := strings.Index(`abfnrtv\`, part[1:]); {
		case len(part) == 2 && i >= 0:
			return "\a\b\f\n\r\t\v\\"[i : i+1]
		case len(part) == 2 && !every(isDigit)(part[1:]) && Upper(part) == Lower(part):
			return part
		case err == nil && n <= engine.NumSubexp() && (part[1] == 'g' || part[1] != '0' && len(part) < 4):
			return "${" + strconv.Itoa(n) + "}"
		case len(part) > 2 && engine.SubexpIndex(name) > 0:
			return "${" + name + "}"
		}
		Unsupported("the replacement %s", Quote(with))
		return ""
	})
	var out []byte
	last := 0
	for _, m := range engine.FindAllStringSubmatchIndex(s, -1) {
		CheckText(len(out) + strings.Count(template, "${")*(m[1]-m[0]))
		out, last = engine.ExpandString(append(out, s[last:m[0]]...), template, s, m), m[1]
	}
	return string(out) + s[last:]
}
