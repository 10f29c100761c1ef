package yamlfile_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// node returns the value in the file "k: text", and where its diagnostics go.
func node(t *testing.T, text string) (yamlfile.Node, *diagnostic.List) {
	t.Helper()
	problems := new(diagnostic.List)
	docs := yamlfile.Parse("f", []byte("k: "+text), problems)
	if len(docs) != 1 {
		t.Fatalf("%q: %q", text, problems.Strings())
	}
	return docs[0].Fields("k")["k"], problems
}

// A row is what a reader makes of a text, and a part of its diagnostic if it has one.
type row struct {
	text       string
	want       any
	diagnostic string
}

func checkReader[T any](t *testing.T, read func(yamlfile.Node) T, rows []row) {
	t.Helper()
	for _, r := range rows {
		n, problems := node(t, r.text)
		if got := read(n); !reflect.DeepEqual(any(got), r.want) {
			t.Errorf("%q: got %#v, want %#v", r.text, got, r.want)
		}
		wantDiagnostic(t, r.text, *problems, r.diagnostic)
	}
	// An absent node has no file to report to, so a diagnostic would panic.
	if got := read(yamlfile.Node{}); !reflect.ValueOf(&got).Elem().IsZero() {
		t.Errorf("an absent node gives %#v", got)
	}
}

func TestText(t *testing.T) {
	checkReader(t, yamlfile.Node.Text, []row{
		{"1.10", "1.10", ""},
		{"no", "no", ""},
		{"''", "", ""},
		{"|\n  a\n  b\n", "a\nb\n", ""},
		{"", "", "want text, not nothing"},
		{"#ops", "", "# starts a comment: quote the value"},
		{"[a]", "", "f:1:4: want text, not a list"},
		{"{a: b}", "", "want text, not a mapping"},
	})
}

func TestOneOf(t *testing.T) {
	checkReader(t, func(n yamlfile.Node) string { return n.OneOf("queue", "skip") }, []row{
		{"skip", "skip", ""},
		{"qeue", "qeue", `unknown value "qeue": did you mean "queue"`},
		{"[skip]", "", "want text"},
	})
}

func TestBool(t *testing.T) {
	checkReader(t, yamlfile.Node.Bool, []row{
		{"true", true, ""},
		{"Yes", true, ""},
		{"off", false, ""},
		{"1", false, `want true or false, not "1"`},
		{"", false, "want true or false, not nothing"},
		{"[true]", false, "want true or false, not a list"},
	})
}

func TestCount(t *testing.T) {
	const refused = "want a whole number from 1 up"
	checkReader(t, yamlfile.Node.Count, []row{
		{"3", 3, ""},
		{"0", 0, refused},
		{"-1", -1, refused},
		{"1.5", 0, refused},
		{"'3'", 0, refused},
		{"99999999999999999999", 0, refused},
		{"010", 8, "leading zero"},
	})
}

func TestDuration(t *testing.T) {
	const none = time.Duration(0)
	checkReader(t, yamlfile.Node.Duration, []row{
		{"90s", 90 * time.Second, ""},
		{"1d12h", 36 * time.Hour, ""},
		{"0s", none, "want a duration above zero"},
		{"5", none, `"5"`},
		{"[5m]", none, "not a list"},
	})
}

func TestValue(t *testing.T) {
	checkReader(t, yamlfile.Node.Value, []row{
		{"~", nil, ""},
		{"12", 12, ""},
		{"0", 0, ""},
		{"0x1F", 31, ""},
		{"1.5", 1.5, ""},
		{"2.0", 2.0, ""},
		{"y", "y", ""},
		{"2026-01-05", "2026-01-05", ""},
		{"'no'", "no", ""},
		{"'0644'", "0644", ""},
		{"{a: [1, b], 2: {}}", map[string]any{"a": []any{1, "b"}, "2": map[string]any{}}, ""},
		{"no", false, "warning: no is read as false"},
		{"On", true, "warning: On is read as true"},
		{"1.10", 1.1, "warning: 1.10 is read as the number 1.1"},
		{"0644", 420, `f:1:4: YAML reads a number with a leading zero as octal or drops the zero: quote it as "0644"`},
	})
}

func TestLists(t *testing.T) {
	texts := func(items func(yamlfile.Node) []yamlfile.Node) func(yamlfile.Node) string {
		return func(n yamlfile.Node) (all string) {
			for _, item := range items(n) {
				all += item.Text() + ";"
			}
			return all
		}
	}
	checkReader(t, texts(yamlfile.Node.Items), []row{
		{"[a, b]", "a;b;", ""},
		{"", "", ""},
		{"a", "", `want a list (each item starts with "- "), not "a"`},
	})
	checkReader(t, texts(yamlfile.Node.OneOrMany), []row{
		{"[a, b]", "a;b;", ""},
		{"", "", ""},
		{"a", "a;", ""},
	})
}

func TestFields(t *testing.T) {
	keys := func(n yamlfile.Node) []string {
		fields := n.Fields("cron", "tz")
		n.Require(fields, "cron")
		return slices.Sorted(maps.Keys(fields))
	}
	checkReader(t, keys, []row{
		{"{tz: a, cron: b}", []string{"cron", "tz"}, ""},
		{"{cron: a, x-anchor: b}", []string{"cron"}, ""},
		{"{cron: a, zt: b}", []string{"cron"}, `f:1:14: unknown key "zt"`},
		{"{tz: a}", []string{"tz"}, `key "cron" is missing`},
		{"", []string(nil), `key "cron" is missing`},
		{"daily", []string(nil), `want a mapping with the keys cron, tz, not "daily"`},
	})
}

func TestWarnIfCut(t *testing.T) {
	const cut = `warning: " #" starts a comment`
	for text, want := range map[string]string{
		"see #ops":               cut,
		"build # ${{ data.n }}":  cut,
		"build number # 5":       cut,
		"word # a comment":       "",
		"two words  # a comment": "",
		"'see' #ops":             "",
		"a#b":                    "",
	} {
		n, problems := node(t, text)
		n.WarnIfCut()
		wantDiagnostic(t, text, *problems, want)
	}
}

func TestPosAt(t *testing.T) {
	for _, tc := range []struct {
		text   string
		offset int
		want   string
	}{
		{"abc", 2, "f:1:6"},
		{"'abc'", 2, "f:1:7"},
		{"\n  abc", 1, "f:2:4"},
		{"|\n  éé\n  cd\n", 3, "f:3:1"},
		{"|\n  ab\n", 99, "f:3:1"},
	} {
		n, _ := node(t, tc.text)
		if got := n.PosAt(tc.offset).String(); got != tc.want {
			t.Errorf("%q at %d: got %s, want %s", tc.text, tc.offset, got, tc.want)
		}
	}
}

// A rule's hash comes of this text, so comments and anchors must not show in it.
func TestMarshalStandsAlone(t *testing.T) {
	var problems diagnostic.List
	docs := yamlfile.Parse("f", []byte("x-a: &a {v: '1.10'}\nk:\n  # why\n  <<: *a\n  w: [*a]  # more\n"), &problems)
	got, err := docs[0].Fields("k")["k"].Marshal()
	if want := "w: [{v: '1.10'}]\nv: '1.10'\n"; err != nil || string(got) != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}
