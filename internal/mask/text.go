package mask

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var privateKey = regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----).*?(-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----|$)`)

// Text hides credentials in free text, such as a file's diff, a command or a printed
// dict: what is assigned to a sensitive key, the lines indented below one, the
// passwords of programs and URLs, private keys, and tokens of well-known shapes.
func Text(s string) string {
	if !textHints.in(s) && !callHints.in(s) {
		return s
	}
	s = maskURLs(s)
	r := lineReader{isDiff: strings.Contains(s, hunkStart)}
	if r.isDiff {
		s = maskOrphans(s)
	}
	if strings.Contains(s, "PRIVATE KEY") {
		s = privateKey.ReplaceAllString(s, "${1}"+Hidden+"${2}")
	}
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = r.mask(line)
	}
	return strings.Join(lines, "\n")
}

// A lineReader masks the lines of one text in turn.
type lineReader struct {
	isDiff bool
	// inBlock says that the lines indented past blockIndent are the value of a sensitive key.
	inBlock     bool
	blockIndent int
	// inSecretPair says that the last "name" was a sensitive one, so a "value" is a credential.
	inSecretPair bool
}

func (r *lineReader) mask(line string) string {
	indent := len(line) - len(strings.TrimLeft(line, " \t+-"))
	switch {
	case strings.TrimSpace(line[indent:]) == "":
		return line
	case r.inBlock && indent > r.blockIndent:
		return line[:indent] + Hidden
	case r.isDiff && isSecretDirective(line[indent:]):
		return line[:indexOrEnd(line, indent, blanks)+1] + Hidden
	}
	r.blockIndent = indent
	line, r.inBlock = r.maskAssignments(maskShapes(line))
	return maskCommands(line)
}

// isSecretDirective reports whether a line of a config file is like "requirepass X".
func isSecretDirective(line string) bool {
	if !nameHints.in(line) {
		return false
	}
	fields := strings.Fields(line)
	if len(fields) != 2 || strings.TrimFunc(fields[0], mayBeInKey) != "" || !strings.ContainsAny(line, blanks) {
		return false
	}
	return IsSensitive(fields[0]) && !slices.Contains([]string{"yes", "no", "on", "off", "{", "="}, fields[1])
}

// maskAssignments also reports whether the line ends in a key whose value follows below.
func (r *lineReader) maskAssignments(line string) (masked string, opens bool) {
	out := editor{text: line}
	for from := 0; ; {
		a, isFound := nextAssignment(line, from)
		if !isFound {
			return out.String(), false
		}
		from = a.value
		rest := line[a.value:]
		if !r.isSecret(a, rest) || strings.HasSuffix(line[:a.start], "step ") { // "step get_token: why it failed"
			continue
		}
		if isProse(line[:a.start], a.key, rest) || isWorkingFolder(a.key, rest) {
			continue
		}
		switch strings.TrimSpace(rest) {
		case "", "|", "|-", ">", ">-", "{", "[":
			return out.String(), true
		}
		from += valueEnd(rest, line[a.value-1] == '=')
		out.hide(a.value, from)
	}
}

func (r *lineReader) isSecret(a assignment, rest string) bool {
	if slices.Contains(nameKeys, a.key) {
		name := strings.TrimLeft(rest[:min(len(rest), maxName)], quotes+`\`)
		r.inSecretPair = IsSensitive(name[:len(name)-len(strings.TrimLeftFunc(name, mayBeInKey))])
	}
	return IsSensitive(a.key) || isReactionWithSecret(a.key) || r.inSecretPair && slices.Contains(valueKeys, a.key)
}

// An assignment is a key, perhaps quoted, and its separator: YAML, JSON, Python, Ruby, ini or a URL query.
type assignment struct {
	key          string
	start, value int // where the key and the value begin
}

func nextAssignment(line string, from int) (a assignment, isFound bool) {
	for {
		separator := indexOrEnd(line, from, ":=")
		if separator == len(line) {
			return assignment{}, false
		}
		quoted := strings.TrimRight(line[from:separator], " \t")
		before := strings.TrimRight(quoted, quotes+`\]`)
		start := from + len(strings.TrimRightFunc(before, mayBeInKey))
		key := line[start : from+len(before)]
		rest := line[separator+1:]
		from = separator + 1

		isQuoted := strings.ContainsAny(quoted[len(before):], quotes)
		isEquals := line[separator] == '='
		switch {
		case isEquals && strings.HasPrefix(rest, "= "): // a comparison
			from++
			continue
		case isEquals && strings.HasPrefix(rest, "> "):
			rest = rest[1:]
		}
		isSpaced := rest == "" || strings.IndexByte(blanks, rest[0]) >= 0
		if key != "" && (isEquals || isQuoted || isSpaced) {
			return assignment{key: key, start: start, value: len(line) - len(strings.TrimLeft(rest, " \t"))}, true
		}
	}
}

func mayBeInKey(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.-", r)
}

// valueEnd finds where the value at the start of s ends. An unquoted one runs
// to the end of the line, or of the word if it came straight after an equals sign.
func valueEnd(s string, word bool) int {
	if rest, isMasked := strings.CutPrefix(s, Hidden); isMasked { // text is often masked twice
		return len(Hidden) + indexOrEnd(rest, 0, blanks+quotes+`,;&})]\`)
	}
	switch s[0] {
	case '"', '\'':
		return min(closingQuote(s, 1, s[0])+1, len(s))
	case '{', '[':
		depth := 0
		for i, c := range s {
			switch c {
			case '{', '[':
				depth++
			case '}', ']':
				depth--
				if depth == 0 {
					return i + 1
				}
			}
		}
	default:
		if i := strings.IndexAny(s, " \t&"); word && i >= 0 {
			return i
		}
	}
	return len(s)
}

const hunkStart = "@@ -"

// yamlEntry splits an indented line of a diff into its mark, indent, key or dash, and value.
var yamlEntry = regexp.MustCompile(`^([ +-])( *)((?:- )?[^\s:]+:(?: +|$)|- )(.*)$`)

// startsAtTop reports whether the heading of a hunk names the first line of its file.
func startsAtTop(heading string) bool {
	startsAt := func(line string) bool { return strings.HasPrefix(heading, hunkStart+line) }
	return startsAt("0,") || startsAt("1,") || startsAt("1 ")
}

// maskOrphans hides the YAML values of a diff whose outer keys lie above its
// hunk. One of those may be a sensitive key, and nothing here can tell.
func maskOrphans(diff string) string {
	lines := strings.Split(diff, "\n")
	orphaned := false
	for i, line := range lines {
		m := yamlEntry.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, hunkStart):
			orphaned = !startsAtTop(line)
		case !orphaned || m == nil:
		case m[2] == "" && m[3][0] != '-': // a top-level key, so all that follows is known
			orphaned = false
		case strings.TrimSpace(m[4]) != "":
			lines[i] = m[1] + m[2] + m[3] + Hidden
		}
	}
	return strings.Join(lines, "\n")
}
