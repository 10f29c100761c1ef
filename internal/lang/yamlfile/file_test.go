package yamlfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/value"
)

// load returns each document of text as a line of JSON, and the diagnostics.
func load(t *testing.T, text string) (string, diagnostic.List) {
	t.Helper()
	var problems diagnostic.List
	var docs []string
	for _, doc := range yamlfile.Parse("f", []byte(text), &problems) {
		encoded, err := value.Encode(doc.Ordered())
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		docs = append(docs, string(encoded))
	}
	return strings.Join(docs, "\n"), problems.Sorted()
}

// wantDiagnostic wants one diagnostic that has each of parts, or none if there are no parts.
func wantDiagnostic(t *testing.T, text string, got diagnostic.List, parts ...string) {
	t.Helper()
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	if len(got) != min(len(parts), 1) {
		t.Errorf("%.80q: got %q, want %q", text, got.Strings(), parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(got[0].Error(), part) {
			t.Errorf("%.80q: got %q, want %q in it", text, got[0].Error(), part)
		}
	}
}

func TestDocuments(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "",
		"# only a comment\n":           "",
		"b: 1\na: [x, {c: null}]":      `{"b":1,"a":["x",{"c":null}]}`,
		"a: 1\n---\n---\nb: 2":         "{\"a\":1}\n{\"b\":2}",
		"\ufeffa: 1\r\nb: 2\r\n":       `{"a":1,"b":2}`,
		"\xff\xfea\x00:\x00 \x001\x00": `{"a":1}`, // UTF-16
		"on: 1\n2: 3":                  `{"on":1,"2":3}`,
		"a: !!str 1\nb: '!x'":          `{"a":"1","b":"!x"}`,

		"a: &x [1]\nb: *x":                      `{"a":[1],"b":[1]}`,
		"a: &x {k: 1, l: 2}\nb: {<<: *x, l: 3}": `{"a":{"k":1,"l":2},"b":{"l":3,"k":1}}`,
		"<<: [{k: 1}, {k: 2, l: 2}]":            `{"k":1,"l":2}`,
		"<<: {<<: {k: 1}, l: 2}":                `{"l":2,"k":1}`,
		"'<<': 1":                               `{"<<":1}`,
	} {
		got, problems := load(t, text)
		wantDiagnostic(t, text, problems)
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestMistakesInTheText(t *testing.T) {
	const dropsNegation = "YAML takes a leading ! for a tag"
	for _, tc := range []struct{ text, at, want string }{
		{"a: 1\nb: 2\na: 3", "f:3:1:", `key "a" is repeated; it is first on line 1`},
		{"a: {{ minion }}", "f:1:5:", "a key must be text"},
		{"<<: [1]", "f:1:6:", `<< merges a mapping, not "1"`},
		{"a:\n\t- b", "f:2:1:", "indent with spaces"},
		{"a:\n  b: 1\n c: 2", "f:3:1:", "check the indentation"},
		{"a: 1\nb:\u00a02\nc: 3", "f:2:1:", "no-break space"},
		{"a: 1\nb: error: disk full", "f:2:1:", "quote all of it"},
		{"a: 1\nb: ${{ x ? 1 : 2 }}", "f:2:4:", "quote the value that holds ${{"},
		{"a: 1\nb: *\nc: 2", "f:2:1:", "quote a value that starts with *"},
		{"a: 1\nb: caf\xe9\n", "f:2:1:", "save the file as UTF-8"},
		{"a: 1\nb: \x01\n", "f:2:1:", "save the file as UTF-8"},

		{"if: ! data.ok", "f:1:5:", dropsNegation},
		{"if: !data.ok", "f:1:5:", dropsNegation},
		{"if: !(a || b) && c", "f:1:", dropsNegation},
		{"é: &x ! data.ok", "f:1:4:", dropsNegation},
		// YAML ends a line at each of these too.
		{"a: 1\rif: ! data.ok", "f:2:5:", dropsNegation},
		{"# pasted\u2028\nif: ! data.ok", "f:3:5:", dropsNegation},
		{"# pasted\u2029\nif: ! data.ok", "f:3:5:", dropsNegation},
		{"# pasted\u0085\nif: ! data.ok", "f:3:5:", dropsNegation},
	} {
		_, problems := load(t, tc.text)
		wantDiagnostic(t, tc.text, problems, tc.at, tc.want)
	}
}

func TestLimits(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x]\n")
	for i := range 30 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"#" + strings.Repeat("x", yamlfile.MaxSize): "larger than the limit of 1 MiB",
		bomb.String(): "aliases expand past the limit",
		"&a [*a]":     "nests deeper",
	} {
		got, problems := load(t, text)
		wantDiagnostic(t, text, problems, want)
		if got != "" {
			t.Errorf("%.80q gives a document", text)
		}
	}
}

func TestFilesOnDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"r/b.yaml", "r/a/c.YML", "r/b_test.yaml", "r/notes.md", "r/.b.yaml", "r/..data/b.yaml"} {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("a: 1"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	found, err := yamlfile.Find("r")
	if want := []string{"r/a/c.YML", "r/b.yaml", "r/b_test.yaml"}; err != nil || !slices.Equal(found, want) {
		t.Errorf("found %q (%v), want %q", found, err, want)
	}
	for path, want := range map[string]string{
		"r/b.yaml":    "",
		"absent.yaml": "absent.yaml:1:1: cannot read the file: no such file",
		"r":           "r:1:1: cannot read the file: is a directory",
	} {
		var problems diagnostic.List
		docs := yamlfile.Read(path, &problems)
		wantDiagnostic(t, path, problems, want)
		if (len(docs) == 1) != (want == "") {
			t.Errorf("%s has %d documents", path, len(docs))
		}
	}
}

func TestIsTest(t *testing.T) {
	for path, want := range map[string]bool{
		"a_test.yaml":   true,
		"a/b_test.YML":  true,
		"test.yaml":     false,
		"a_test.json":   false,
		"a_test/b.yaml": false,
	} {
		if got := yamlfile.IsTest(path); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
