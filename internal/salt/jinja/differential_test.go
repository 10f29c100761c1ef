package jinja

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/testrig/salttest"
)

var generated = flag.Int("templates", 700, "how many templates to generate for the comparison with Salt")

// grammar gives the forms of a Str, Num, List, Dict, Bool and Any value, the
// simple ones before the empty entry. $S and the like stand for another.
var grammar = map[byte][]string{
	'S': {"data.id", "data.u", "data.text", "data.num", "tag", "'a,b,,c'", "''", "'b'", "'12'", "'3.7'", "'Yes'", "",
		"$S ~ $A", "$S + $S", "$S * $N", "$S[$N]", "$S[$N:]", "$S[:$N:$N]", "$S|upper", "$S.lower()", "$S|title", "$S.title()",
		"$S|capitalize", "$S|trim", "$S.strip($S)", "$S.lstrip()", "$S.rstrip('m/')", "$S.replace($S, $S)", "$A|replace($A, $A, $N)",
		"$S.zfill($N)", "$S.center(21, '*')", "$S|center(8)", "$S.ljust($N)", "$S.rjust(9)", "$S.removeprefix($S)", "$S|truncate(9, leeway=$N)",
		"$S|indent($N)", "$S|indent(2, $B, $B)", "$L|join($S)", "$S.join($L)", "$A|string", "$A|json", "$A|tojson", "$A|yaml", "$A|yaml(False)",
		"$A|yaml_dquote", "$A|yaml_squote", "$A|yaml_encode", "$A|urlencode", "$A|e", "$S|quote", "$S|md5", "$S|sha1", "$S|uuid", "$S|reverse",
		"$S|base64_encode", "$S|regex_escape", "$S|regex_replace('[\\\\s,]+', '_')", "'%s-%d' % ($A, $N)", "'%s' % $A", "'{}:{:>5}'.format($A, $A)",
		"'%6.2f'|format($N)", "$D|dict_to_sls_yaml_params", "$S|path_join($S)", "$A|skip"},
	'N': {"data.n", "data.neg", "data.f", "0", "1", "2", "-1", "true", "",
		"$N + $N", "$N - $N", "$N * $N", "$N / $N", "$N // $N", "$N % $N", "$N ** 2", "-$N", "$N|abs", "$A|int", "$S|int(9, 16)", "$A|float",
		"$N|round", "$N|round(1, 'ceil')", "$A|length", "$S.find($S)", "$S.rfind('e', $N, $N)", "$S.count($S)", "$S.index('e')", "$L.count($A)",
		"$L.index($A)", "$L|sum", "$L|avg", "$S|to_num", "$N|to_num", "$S|wordcount", "data.rows|sum('n', $N)"},
	'L': {"data.l", "data.ns", "data.none", "data.rows", "[1, 'a', none]", "(1, 2)", "",
		"[$A, $A]", "($A,)", "$L + $L", "$L * $N", "$L[$N:$N]", "$L[::-1]", "$A|list", "$L|sort", "$L|sort(true, $B)", "$L|unique", "$L|reverse|list",
		"$S.split()", "$S.split($S)", "$S.split(none, $N)", "$S.rsplit(',', $N)", "$S.rsplit(maxsplit=1)", "$S.splitlines($B)", "$S.partition($S)",
		"$S.rpartition('.')", "$L|map('string')|list", "$L|map(attribute='name', default=$A)|list", "$L|select|list", "$L|reject('eq', $A)|list",
		"$L|selectattr('ok')|list", "$L|rejectattr('n', 'gt', $N)|list", "$L|sort(attribute='n,name')", "$L|batch(2, $A)|list", "$L|union($L)",
		"$L|intersect($L)", "$L|difference($L)", "$L|symmetric_difference($L)", "[$L, $A]|flatten", "$L|zip($L)|list", "$A|sequence", "$D|dictsort",
		"$D.values()|list", "$D|items|list", "$L|sorted_ignorecase", "range($N)|list"},
	'D': {"data.d", "data.e", "data.rows[0]", "data.json|load_json", "data.json|load_yaml", "", "{'b': $A, 'a': $A}", "{$S: $A}", "dict($D, k=$A)"},
	'B': {"true", "data.yes", "false", "",
		"not $A", "$A == $A", "$A != $A", "$A < $A", "$N <= $N < $N", "$S >= $S", "$A in $A", "$A not in $L", "$S.startswith($S)", "$S.endswith(('m', $S), $N)",
		"$S.isdigit()", "$S.isalnum()", "$S.islower()", "$A is upper", "$A is defined", "$A is string", "$A is number", "$A is mapping", "$A is iterable",
		"$A is sequence", "$A is list", "$A is not none", "$A is sameas true", "$N is odd", "$N is divisibleby 2", "$A is in $L", "$S is match('\\\\w+\\\\d')",
		"$A|to_bool", "$A|is_iter", "$S|contains_whitespace", "$S|substring_in_list($L)", "$L|exactly_one_true"},
	'A': {"$S", "$N", "$L", "$D", "$B", "data.nil", "", "$S", "$S", "$S", "$S", "$N", "$N", "$L", "$L", "$L", "$D", "$B", "$B", "data.nope",
		"$A or $A", "$A and $A", "$A if $A else $A", "$A if $B", "$A|default($A)", "$A|default($A, true)", "$A|first", "$A|last", "$L|min", "$L|max",
		"$L[$N]", "$D[$S]|d", "$D.get($S, $A)", "$S|regex_search('(\\\\w)(\\\\d)?')", "$D|traverse('k:0', $A)"},
}

var placeholder = regexp.MustCompile(`\$[A-Z]`)

func generate(n int) (templates []string) {
	random := rand.New(rand.NewPCG(1, 2))
	var fill func(form string, depth int) string
	fill = func(form string, depth int) string {
		return placeholder.ReplaceAllStringFunc(form, func(kind string) string {
			simple, compound, _ := strings.Cut(strings.Join(grammar[kind[1]], "\x00"), "\x00\x00")
			if depth > 0 && (depth > 1 || random.IntN(2) == 0) {
				simple = compound
			}
			forms := strings.Split(simple, "\x00")
			form := forms[random.IntN(len(forms))]
			if len(form) == 2 && form[0] == '$' {
				return fill(form, depth)
			}
			return "(" + fill(form, depth-1) + ")"
		})
	}
	for range n {
		forms := []string{"{{ $A }}", "{{ $A }}", "{{ $S }}", "{{ [$A] }}", "{% for x in $L if $B %}{{ x }},{% endfor %}"}
		templates = append(templates, fill(forms[random.IntN(len(forms))], 2))
	}
	return templates
}

func TestAgreesWithSalt(t *testing.T) {
	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
		agree(t, line, Options{}, written(t), generate(*generated))
	})
}

func TestAgreesWithSaltOnWhitespaceOptions(t *testing.T) {
	agree(t, salttest.Newest(t), Options{TrimBlocks: true, LstripBlocks: true}, written(t), nil)
}

// agree lets a few of the generated templates, and none of the written, be left to the master.
func agree(t *testing.T, line salttest.Line, options Options, written, generated []string) {
	master := salttest.NewMaster(t, line, fmt.Sprintf("jinja_env: {trim_blocks: %t, lstrip_blocks: %t}", options.TrimBlocks, options.LstripBlocks))
	if err := os.CopyFS(filepath.Join(master.Dir, "states"), os.DirFS("testdata/files")); err != nil {
		t.Fatal(err)
	}
	event, templates := read(t, "event.json"), append(written, generated...)
	request, _ := json.Marshal(map[string]any{"event": json.RawMessage(event), "templates": templates})
	cmd := exec.CommandContext(t.Context(), filepath.Join(line.Dir, "bin/python"), "-W", "ignore", "testdata/render.py", master.Config)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), t.Output()
	out, err := cmd.Output()
	var salt []struct{ Text, Error string }
	if err != nil || json.Unmarshal(out, &salt) != nil || len(salt) != len(templates) {
		t.Fatalf("Salt gave %.200s, %v", out, err)
	}
	rendered, left := 0, 0
	for i, source := range templates {
		got, err := render(source, event, options)
		switch {
		case py.IsUnsupported(err) && i >= len(written):
			left++
		case got != salt[i].Text || (err != nil) != (salt[i].Error != "") || py.IsUnsupported(err):
			t.Errorf("%s\nNatron: %q %v\nSalt:   %q %.100q", source, got, err, salt[i].Text, salt[i].Error)
		case err == nil:
			rendered++
		}
	}
	t.Logf("of %d templates, %d rendered alike and %d were left to the master", len(templates), rendered, left)
	if rendered < len(templates)*2/3 || left > len(templates)/20 {
		t.Error("too few templates were compared")
	}
}
