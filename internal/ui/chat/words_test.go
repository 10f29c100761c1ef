package chat

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/slack-go/slack/slackutilsx"
)

func TestSplitWords(t *testing.T) {
	for text, want := range map[string][]string{
		"":                               nil,
		" run\u00a0 patch\n":             {"run", "patch"},
		`a “b c” ‘d e’ "f g"`:            {"a", "b c", "d e", "f g"},
		"note=”two words” x=’y z’":       {"note=two words", "x=y z"},
		"note=it’s ‘it’s fine’":          {"note=it’s", "it’s fine"},
		`hosts=["a","b"] q=a="b"`:        {`hosts=["a","b"]`, `q=a="b"`},
		"x=&lt;!here&gt;&amp;&amp;lt; y": {"x=<!here>&&lt;", "y"},
		"—for 2h —reason=“a — b” c—d":    {"--for", "2h", "--reason=a — b", "c—d"},
		`x="" ""`:                        {"x=", ""},
		`path=C:\tmp\ $HOME`:             {`path=C:\tmp\`, "$HOME"},
	} {
		if got, err := splitWords(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q and %v, want %q", text, got, err, want)
		}
	}
	for _, text := range []string{`"`, `x="a b`, `“a”b`, `"a b'`} {
		if got, err := splitWords(text); err == nil {
			t.Errorf("%q: got %q, want an error", text, got)
		}
	}
}

func TestQuotedTextComesThroughAsTyped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", " ", "\n", "=", "'", "’", "&", "&amp;", "<@U1>", "—", "--", "${{ 1 }}", `\`, "é"}
	for range 2_000 {
		var typed strings.Builder
		var want []string
		for range random.IntN(4) {
			var text string
			for range random.IntN(6) {
				text += parts[random.IntN(len(parts))]
			}
			name := []string{"", "x="}[random.IntN(2)]
			typed.WriteString(name + "“" + text + "” ")
			want = append(want, name+text)
		}
		if got, err := splitWords(slackutilsx.EscapeMessage(typed.String())); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q: got %q and %v, want %q", &typed, got, err, want)
		}
	}
}
