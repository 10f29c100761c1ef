// Package jinja renders Jinja templates as Salt's reactor does: with Python's
// values, strict undefined names, and Salt's filters and tags.
//
// It is written here because the Go libraries give wrong results, many of them
// silently. Of 100 small templates checked against Salt, gonja got 35 wrong, 21
// of them with no error (it takes {} for true); ardanlabs/jinja and pongo2 did
// worse. The output of these templates runs as root on a fleet.
//
// So nothing is approximated. What this package cannot do exactly is an error
// for which py.IsUnsupported is true: from Parse wherever the source shows it,
// else from Render. Every error is a *py.Error with a file and a line.
package jinja

import (
	"sort"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

// Limits on one rendering, besides those of package py on each value.
const (
	maxSteps = 4 << 20 // expressions, loop turns and items handled; 64 bytes of text count as one
	maxDepth = 200     // of tags and brackets in the source, and of calls and includes
)

// Options are the settings of Salt's jinja_env that this package has.
type Options struct {
	TrimBlocks, LstripBlocks bool
}

// A Template is a parsed file. It may be rendered from many goroutines at once.
type Template struct {
	file    string
	body    []statement
	newline string // what Salt adds back after Jinja has dropped it
	imports []Import
}

// An Import is a file that a template names outright.
type Import struct {
	Name string
	Line int
}

// Parse reads a template. file names it in errors.
func Parse(file, source string, options Options) (t *Template, err error) {
	p := &parser{stored: map[string]bool{}}
	defer locate(&err, func() (string, int) { return file, p.line })
	defer py.Catch(&err)
	p.tokens = lex(source, options, &p.line)
	t = &Template{file: file}
	t.body, _ = p.body()
	p.checkNames()
	t.imports = p.imports
	if strings.HasSuffix(source, "\n") {
		t.newline = "\n"
	}
	return t, nil
}

// locate gives an error its place, unless it has one.
func locate(err *error, where func() (string, int)) {
	if e, ok := (*err).(*py.Error); ok && e.File == "" { //nolint:errorlint // py.Catch does not wrap it
		e.File, e.Line = where()
	}
}

// Imports lists what the template imports or includes, in order.
func (t *Template) Imports() []Import { return t.imports }

// An Env is what a template can see.
type Env struct {
	// Vars are visible in every file, imported ones included.
	Vars map[string]py.Value
	// Load returns the template at a path under salt://, or nil if there is none.
	// It may raise. If Load is nil, there are no other files.
	Load func(path string) *Template
	// Log gets what a template passes to salt.log. It may be nil.
	Log func(level, message string)
}

// Output is rendered text that remembers where it came from.
type Output struct {
	Text  *py.Text
	marks []mark
}

// A mark says which line of which file wrote the output from offset on.
type mark struct {
	offset, line int
	file         string
	verbatim     bool // the line counts on with the output's own
}

// Render runs the template.
func (t *Template) Render(env Env) (out Output, err error) {
	r := &renderer{env: env, file: t.file, folder: ".", out: &py.Builder{}}
	r.top = r.out
	defer locate(&err, func() (string, int) { return r.file, r.line })
	defer py.Catch(&err)
	r.run(t.body, &scope{})
	r.out.Write(t.newline)
	return Output{r.out.Text(), r.marks}, nil
}

// Sources returns a function that gives the file and line that wrote a line of
// the output. The file is empty if none did.
func (o Output) Sources() func(line int) (string, int) {
	var texts []int // where each line's text starts, past its indent
	start := 0
	for line := range strings.SplitAfterSeq(o.Text.S, "\n") {
		start += len(line)
		texts = append(texts, start-len(strings.TrimLeft(line, " ")))
	}
	return func(line int) (string, int) {
		index := min(max(line, 1), len(texts)) - 1
		i := sort.Search(len(o.marks), func(i int) bool { return o.marks[i].offset > texts[index] })
		if i == 0 {
			return "", line
		}
		m := o.marks[i-1]
		if m.verbatim {
			from := sort.SearchInts(texts, m.offset) // the mark is on this line, or ends the one before
			m.line += index - from + strings.Count(o.Text.S[m.offset:texts[from]], "\n")
		}
		return m.file, m.line
	}
}
