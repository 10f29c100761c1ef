package value

import (
	"strings"
	"testing"
)

func TestRewriter(t *testing.T) {
	const text = `{"a":["b",1,{"c":"d"}],"c":["e"]}`
	upper := OnStrings(strings.ToUpper)
	replaceC := func(key string, _ any) (any, bool) { return "new", key == "c" }
	for want, rewrite := range map[string]func(any) any{
		`{"a":["B",1,{"c":"D"}],"c":["E"]}`:   func(v any) any { return Rewrite(v, upper) },
		`{"A":["B",1,{"C":"D"}],"C":["E"]}`:   func(v any) any { return RewriteText(v, strings.ToUpper) },
		`{"a":["B",1,{"c":"new"}],"c":"new"}`: Rewriter{Leaf: upper, Entry: replaceC}.Rewrite,
	} {
		for _, decode := range []func([]byte) (any, error){Decode, DecodeOrdered} {
			v, err := decode([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Encode(rewrite(v)); err != nil || string(got) != want {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
			if after, err := Encode(v); err != nil || string(after) != text {
				t.Errorf("the original became %s, %v", after, err)
			}
		}
	}
}
