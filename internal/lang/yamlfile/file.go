// Package yamlfile reads the YAML that users write for Natron. It is strict, it
// reports each mistake with its place, and it checks the source text for the
// ways in which YAML changes a value without saying so.
package yamlfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lang/diagnostic"
)

// MaxSize is the limit on a file, in bytes.
const MaxSize = 1 << 20

type file struct {
	name     string
	lines    []string
	problems *diagnostic.List
	nodes    int // made so far, with aliases expanded
}

// Read returns the documents of the file at path that are not empty.
func Read(path string, problems *diagnostic.List) []Node {
	f, err := os.Open(path)
	var src []byte
	if err == nil {
		defer f.Close()
		src, err = io.ReadAll(io.LimitReader(f, MaxSize+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		problems.Errorf(diagnostic.Pos{File: path}, "cannot read the file: %v", pathErr.Err)
		return nil
	}
	return Parse(path, src, problems)
}

// Parse is Read for text in memory.
func Parse(name string, src []byte, problems *diagnostic.List) []Node {
	if len(src) > MaxSize {
		problems.Errorf(diagnostic.Pos{File: name}, "the file is larger than the limit of 1 MiB: split it")
		return nil
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(src)) // YAML reports bad bytes
	f := &file{name: name, lines: lineBreak.Split(text, -1), problems: problems}
	var docs []Node
	for dec := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return docs
		} else if err != nil {
			f.syntaxError(err)
			return nil
		}
		root, ok := f.expand(doc.Content[0], 0)
		if !ok {
			return nil
		}
		if n := (Node{root, f}); !n.IsNull() {
			docs = append(docs, n)
		}
	}
}

// lineBreak is all that ends a line for the parser. The checks of the source text
// go by its line numbers.
var lineBreak = regexp.MustCompile("\r\n|[\n\r\u0085\u2028\u2029]")

var lineInError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// syntaxError adds the likely cause to the parser's words. The parser often
// names the line where the enclosing block began, so the search starts there.
func (f *file) syntaxError(err error) {
	line := 1
	message := err.Error()
	if m := lineInError.FindStringSubmatch(message); m != nil {
		line, _ = strconv.Atoi(m[1])
		message = message[len(m[0]):]
	}
	if strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters") {
		for i, text := range f.lines {
			if !isText(text) {
				f.problems.Errorf(diagnostic.Pos{File: f.name, Line: i + 1, Col: 1}, "%s: save the file as UTF-8 text", message)
				return
			}
		}
	}
	line = f.firstBadLine(line)
	text := f.lines[line-1]
	at := diagnostic.Pos{File: f.name, Line: line, Col: 1}
	switch indent := text[:len(text)-len(strings.TrimLeft(text, " \t"))]; {
	case strings.Contains(text, "\u00a0") || line > 1 && strings.Contains(f.lines[line-2], "\u00a0"):
		if !strings.Contains(text, "\u00a0") {
			at.Line-- // the parser notices only on the next line
		}
		message = "this line holds a no-break space, as pasted text often does: type a plain one"
	case strings.Contains(indent, "\t"):
		message = "indent with spaces: YAML does not allow tabs"
	case strings.Contains(text, "${{") && yaml.Unmarshal([]byte(text), new(yaml.Node)) != nil:
		at.Col = len([]rune(text[:strings.Index(text, "${{")])) + 1
		message += `: quote the value that holds ${{ … }}, as YAML takes brackets, braces and ": " for its own`
	case negation.MatchString(text):
		message = notAdvice
	case strings.Contains(text, ": *") || strings.Contains(text, "- *") || strings.Contains(text, "[*"):
		message += ": quote a value that starts with *"
	case yaml.Unmarshal([]byte(text), new(yaml.Node)) != nil:
		message += `: if a value holds ": ", or starts with a quote or a bracket, quote all of it`
	default:
		message += ": check the indentation"
	}
	f.problems.Errorf(at, "%s", message)
}

// isText reports whether a line is UTF-8, and has no control character that YAML refuses.
func isText(line string) bool {
	isControl := func(r rune) bool { return r < ' ' && r != '\t' && r != '\r' }
	return utf8.ValidString(line) && !strings.ContainsFunc(line, isControl)
}

// firstBadLine returns the first line at which the text so far gives the same
// kind of error as the whole.
func (f *file) firstBadLine(from int) int {
	failure := func(lines int) string {
		for dec := yaml.NewDecoder(strings.NewReader(strings.Join(f.lines[:lines], "\n") + "\n")); ; {
			if err := dec.Decode(new(yaml.Node)); err != nil {
				return lineInError.ReplaceAllString(err.Error(), "")
			}
		}
	}
	want := failure(len(f.lines))
	low, high := min(max(from-1, 1), len(f.lines)), len(f.lines)
	for low < high {
		if mid := (low + high) / 2; failure(mid) == want {
			high = mid
		} else {
			low = mid + 1
		}
	}
	return low
}
