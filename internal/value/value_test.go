package value

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestOrderAndNumberTypesSurvive(t *testing.T) {
	const text = `{"z":1,"a":93.0,"big":9223372036854775809,"e":1e+20,"l":[null,true,"<é>",-0.5],"m":{}}`
	v, err := DecodeOrdered([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := Encode(v); string(got) != text {
		t.Errorf("got %s", got)
	}
	plain, _ := Decode([]byte(`{"i":3,"f":3.0,"u":9223372036854775809}`))
	if want := map[string]any{"i": 3, "f": 3.0, "u": uint64(1<<63 + 1)}; !reflect.DeepEqual(plain, want) {
		t.Errorf("got %#v", plain)
	}
}

func TestRepeatedKeyKeepsFirstPlaceAndLastValue(t *testing.T) {
	v, _ := DecodeOrdered([]byte(`{"a":1,"b":2,"a":3}`))
	if want := (Map{{"a", 3}, {"b", 2}}); !reflect.DeepEqual(v, want) {
		t.Errorf("got %v", v)
	}
}

func TestWhatJSONCannotHoldBecomesText(t *testing.T) {
	if got, _ := Encode([]any{math.NaN(), math.Inf(1), math.Inf(-1)}); string(got) != `["nan","inf","-inf"]` {
		t.Errorf("got %s", got)
	}
}

func TestBadJSON(t *testing.T) {
	for _, text := range []string{``, `{`, `{} x`, `[1,]`, `{"a"}`} {
		if _, err := Decode([]byte(text)); err == nil {
			t.Errorf("Decode(%q) succeeded", text)
		}
		if _, err := DecodeOrdered([]byte(text)); err == nil {
			t.Errorf("DecodeOrdered(%q) succeeded", text)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	nested := func(n int) []byte { return []byte(strings.Repeat("[", n) + `"[\"[["` + strings.Repeat("]", n)) }
	if err := CheckDepth(nested(MaxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if err := CheckDepth(nested(MaxDepth + 1)); !errors.Is(err, ErrTooDeep) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestFieldMindsCase(t *testing.T) {
	for text, want := range map[string]string{`{"id":"a","ID":"b"}`: "a", `{"ID":"b"}`: "", `{"id":7}`: "", `[]`: ""} {
		if got := Field([]byte(text), "id"); got != want {
			t.Errorf("Field(%s) = %q", text, got)
		}
	}
}

func randomData(r *rand.Rand, depth int) any {
	switch kind := r.IntN(6); {
	case kind == 0 && depth > 0:
		list := []any{}
		for range r.IntN(30) {
			list = append(list, randomData(r, depth-1))
		}
		return list
	case kind == 1 && depth > 0:
		m := Map{}
		for _, n := range r.Perm(r.IntN(30)) {
			m = append(m, Pair{fmt.Sprint("k", n), randomData(r, depth-1)})
		}
		return m
	case kind == 2:
		return r.NormFloat64() * math.Pow(10, float64(r.IntN(60)-30))
	case kind == 3:
		return strings.Repeat("é\"\n", r.IntN(500))
	}
	return r.IntN(1000) - 500
}

func TestRoundTripAndTrim(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		want := Map{{"id", "web1"}, {"data", randomData(r, 2)}}
		text, _ := Encode(want)
		if got, err := DecodeOrdered(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s came back as %v, %v", text, got, err)
		}
		limit := 200 + r.IntN(4000)
		trimmed, err := Trim(want, limit)
		if _, bad := Decode(trimmed); err != nil || bad != nil || len(trimmed) > limit {
			t.Fatalf("Trim to %d gave %d bytes: %v, %v", limit, len(trimmed), err, bad)
		}
		if cut := strings.Contains(string(trimmed), "trimmed"); cut != (len(text) > limit) {
			t.Fatalf("Trim of %d bytes to %d gave %s", len(text), limit, trimmed)
		}
	}
}
