package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

func FuzzMembersAgreeWithDecode(f *testing.F) {
	for _, text := range []string{
		`{}`, `[1]`, `"a"`, `{"a":1,"a":2.0}`, `{"a":1e3,"b":18446744073709551615,"c":-0.5}`,
		` { "a" : [ "]" , {"}":"\\"} ] , "b\"\u00e9" : null , "c" : true } `,
		`{"a":"\\\"","b":{"a":"inner"}}`, `{"a":"unended`, `{"a"`, `{,}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := map[string]any{}
		for key, member := range Members(text) {
			got[string(key)] = Part(member)
		}
		if !json.Valid(text) {
			return // it must only end
		}
		decoded, _ := Decode(text)
		want, _ := decoded.(map[string]any)
		if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
		if HasMembers(text) != (len(want) > 0) {
			t.Errorf("HasMembers is %t", HasMembers(text))
		}
	})
}

func TestWriteLineHoldsOneLazyAtATime(t *testing.T) {
	var out bytes.Buffer
	large := strings.Repeat("x", 2*maxBuffered)
	broken := errors.New("broken")
	err := WriteLine(&out, Map{
		{Key: "a", Value: NewLazy(func() (any, int, error) { return large, 0, nil })},
		{Key: "b", Value: NewLazy(func() (any, int, error) { return nil, 0, broken })},
	})
	if !errors.Is(err, broken) || out.String() != `{"a":"`+large+`"` {
		t.Errorf("got %v after %d bytes", err, out.Len())
	}
}
