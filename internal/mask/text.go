package mask

import (
	"regexp"
	"strings"
	"unicode"
)

// Text hides credentials in free text, such as a file's diff or a printed
// dict: what is assigned to a sensitive key, the lines indented below one, the
// password in a URL, and private keys.
func Text(s string) string {
	if strings.Contains(s, "://") {
		s = urlPassword.ReplaceAllString(s, "${1}"+Hidden+"@")
	}
	if strings.Contains(s, hunkStart) {
		s = maskOrphans(s)
	}
	if !mentions(s) {
		return s
	}
	if strings.Contains(s, "PRIVATE KEY") {
		s = privateKey.ReplaceAllString(s, "${1}"+Hidden+"${2}")
	}

	lines := strings.Split(s, "\n")
	below := -1 // the indent of the sensitive key whose block this is
	for i, line := range lines {
		indent := len(line) - len(strings.TrimLeft(line, " \t+-"))
		switch {
		case strings.TrimSpace(line[indent:]) == "":
		case below >= 0 && indent > below:
			lines[i] = line[:indent] + Hidden
		default:
			var opens bool
			lines[i], opens = maskLine(line)
			if below = -1; opens {
				below = indent
			}
		}
	}
	return strings.Join(lines, "\n")
}

// maskLine also reports whether the line ends in a key whose value follows below.
func maskLine(line string) (masked string, opens bool) {
	var out strings.Builder
	for {
		at := findAssignment(strings.TrimRight(line, "\r"))
		if at == nil {
			return out.String() + line, false
		}
		rest := line[at[1]:]
		if strings.HasSuffix(line[:at[0]], "step ") { // "step get_token: why it failed"
			out.WriteString(line[:at[1]])
			line = rest
			continue
		}
		switch strings.TrimSpace(rest) {
		case "", "|", "|-", ">", ">-", "{", "[":
			return out.String() + line, true
		}
		out.WriteString(line[:at[1]] + Hidden)
		line = rest[valueEnd(rest, line[at[1]-1] == '='):]
	}
}

// findAssignment is assignment.FindStringIndex. That takes a second for each
// megabyte, so it is shown only the keys that may be sensitive.
func findAssignment(line string) []int {
	for from := 0; ; {
		i := strings.IndexAny(line[from:], ":=")
		if i < 0 {
			return nil
		}
		separator := from + i
		key := strings.TrimRight(line[from:separator], " \t\"'\\")
		start := from + len(strings.TrimRightFunc(key, mayBeInKey))
		from = separator + 1
		if !mentions(line[start:separator]) {
			continue
		}
		// One byte of the value shows that the line does not end there.
		value := strings.TrimLeft(line[from:], " \t")
		end := min(len(line)-len(value)+1, len(line))
		if at := assignment.FindStringIndex(line[start:end]); at != nil {
			return []int{start + at[0], start + at[1]}
		}
	}
}

func mayBeInKey(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.-", r)
}

// valueEnd finds where the value at the start of s ends. An unquoted one runs
// to the end of the line, or of the word if it came straight after an equals sign.
func valueEnd(s string, word bool) int {
	if strings.HasPrefix(s, Hidden) { // text is often masked twice
		return len(Hidden)
	}
	switch s[0] {
	case '"', '\'':
		for i := 1; i < len(s); i++ {
			switch s[i] {
			case '\\':
				i++
			case s[0]:
				return i + 1
			}
		}
	case '{', '[':
		depth := 0
		for i, c := range s {
			switch c {
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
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

// maskOrphans hides the YAML values of a diff whose outer keys lie above its
// hunk. One of those may be a sensitive key, and nothing here can tell.
func maskOrphans(diff string) string {
	lines := strings.Split(diff, "\n")
	orphaned := false
	for i, line := range lines {
		m := yamlEntry.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, hunkStart):
			orphaned = !strings.HasPrefix(line, hunkStart+"0,") && !strings.HasPrefix(line, hunkStart+"1,") && !strings.HasPrefix(line, hunkStart+"1 ")
		case !orphaned || m == nil:
		case m[2] == "" && m[3][0] != '-': // a top-level key, so all that follows is known
			orphaned = false
		case strings.TrimSpace(m[4]) != "":
			lines[i] = m[1] + m[2] + m[3] + Hidden
		}
	}
	return strings.Join(lines, "\n")
}
