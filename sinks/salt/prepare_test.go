package salt

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

func TestTargets(t *testing.T) {
	for _, c := range []struct {
		tgtType string
		tgt     any
		want    string // or, after !, a part of the error
	}{
		{"glob", "<*>", "[*]"},
		{"glob", "<web[1]>*", "web[[]1]*"},
		{"glob", "<a,b>", "!','"},
		{"glob", "<>*", "!empty"},
		{"glob", "", "!empty"},
		{"glob", []any{"a"}, "!tgt_type: list"},
		{"list", "a,<b*>", "a,b*"},
		{"list", "<a,b>", "!','"},
		{"list", []any{"<a>", 7}, "[a 7]"},
		{"list", []any{}, "!empty"},
		{"list", []any{nil}, "!empty"},
		{"pcre", "<a.b|>$", `a\.b\|$`},
		{"grain", "mac:<a:*>", "mac:a[:][*]"},
		{"pillar_pcre", "k:<.:>", `k:\.[:]`},
		{"ipcidr", "<10.0.0.0>/24", "10.0.0.0/24"},
		{"ipcidr", "<0.0.0.0/0>", "!'/'"},
		{"nodegroup", "<a or *>", "!' '"},
		{"range", "%<a,b>", "!','"},
		{"compound", "G@role:<w*>\tand  not E@<a.b> or ( <x?> )", `G@role:w[*] and not E@a\.b or ( x[?] )`},
		{"compound", "<a or b>", "!' '"},
		{"compound", "<a\x1for\x1fb>", `!'\x1f'`},
		{"compound", "a and <not> b", "!operator"},
		{"compound", "<E@.>", "!matcher"},
		{"compound", "<E>@.", "!matcher"},
		{"compound", "L@a,<b,c>", "!','"},
		{"compound", "G;@k;<a;b>", "!';'"},
		{"compound", []any{"G@k:a b", "and", "<*>"}, "[G@k:a b and [*]]"},
	} {
		args, err := prepared(saltKind(), sinks.Args{"fun": "test.ping", "tgt": c.tgt, "tgt_type": c.tgtType})
		check(t, fmt.Sprint(c.tgtType, " ", c.tgt), fmt.Sprint(args["tgt"]), err, c.want)
	}
}

func check(t *testing.T, name, got string, err error, want string) {
	t.Helper()
	if part, refused := strings.CutPrefix(want, "!"); refused && (err == nil || !strings.Contains(err.Error(), part)) || !refused && (err != nil || got != want) {
		t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
	}
}

func TestFilledInGlobMatchesOnlyItself(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	id := func() string {
		b := make([]byte, 1+rng.IntN(3))
		for i := range b {
			b[i] = "a*?[]!-"[rng.IntN(7)]
		}
		return string(b)
	}
	for range 5000 {
		a, b := id(), id()
		pattern, err := escapeText(sinks.Text{{Text: a, Filled: true}}, escapeGlob)
		if err != nil || !glob.Match(pattern, a) || glob.Match(pattern, b) != (a == b) {
			t.Fatalf("%q became %q (%v), tried on %q", a, pattern, err, b)
		}
	}
}

func TestArguments(t *testing.T) {
	type m = map[string]any
	for _, c := range []struct {
		kind sinks.Kind
		args sinks.Args
		want string
	}{
		{saltKind(), m{"arg": []any{"test=True", "<007>", "<a==b>", "<a=b\nc>", "echo <a=b>"}}, `[["test=True","007","a==b","a=b\nc","echo a=b"],{}]`},
		{saltKind(), m{"arg": []any{"env=x<007>"}}, `[[],{"env":"x007"}]`},
		{saltKind(), m{"arg": []any{"<a=b>"}}, `!arg 1: the minion would take the filled-in "a=…"`},
		{saltKind(), m{"arg": []any{"<é=b\n>"}}, "!keyword"},
		{saltKind(), m{"arg": []any{"<a>=b"}}, "!keyword"},
		{saltKind(), m{"arg": []any{"pillar={a: <b>}"}}, "!YAML"},
		{saltKind(), m{"arg": []any{"a=<b>"}, "kwarg": m{"a": 1}}, "!also under kwarg"},
		{saltKind(), m{"arg": []any{m{"__kwarg__": true}}}, "!__kwarg__"},
		{saltKind(), m{"kwarg": m{"__kwarg__": false}}, "!__kwarg__"},
		{saltKind(), m{"fun": "<test.ping,cmd.run>"}, "!not a function"},
		{saltKind(), m{"batch": "0%"}, "!percentage"},
		{saltKind(), m{"batch": 2, "wait": false}, "!wait"},
		{saltKind(), m{"max_targets": 0}, "!at least 1"},
		{runnerKind(), m{"arg": []any{"<a=b>"}}, `[["a=b"],null]`},
		{wheelKind(), m{"kwarg": m{"match": "<*>"}}, `[[],{"match":"[*]"}]`},
		{wheelKind(), m{"arg": []any{[]any{"web*", "<?>"}}}, `[[["web*","[?]"]],{}]`},
		{wheelKind(), m{"kwarg": m{"match": "<a,b>"}}, "!','"},
		{wheelKind(), m{"kwarg": m{"match": m{"minions": []any{"<../master.pem>"}}}}, "!'/'"},
		{followKind(), m{"jid": "<*>"}, "!not a job id"},
	} {
		if c.args["tgt"] = "a"; c.args["fun"] == nil {
			c.args["fun"] = "key.accept"
		}
		args, err := prepared(c.kind, c.args)
		got, _ := value.Encode([]any{args["arg"], args["kwarg"]})
		check(t, fmt.Sprint(c.args), string(got), err, c.want)
	}
}

func TestCheck(t *testing.T) {
	check(t, "expressions", "", saltKind().Check(sinks.Args{"fun": nil, "tgt": []any{nil}, "tgt_type": nil, "batch": nil}), "")
	check(t, "list", "", saltKind().Check(sinks.Args{"fun": "a.b", "tgt": []any{"a"}}), "!tgt_type: list")
	check(t, "keyword", "", runnerKind().Check(sinks.Args{"fun": "a.b", "arg": []any{"mods=x"}}), "!under kwarg")
}
