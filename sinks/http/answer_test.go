package http

import (
	"net/http"
	"reflect"
	"testing"

	"github.com/natron/natron/sinks"
)

func TestHeadersOfTheAnswer(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Date"] = nil
		w.Header()["LOCATION"] = []string{"/queue/item/7/"}
		w.Header()["Link"] = []string{"<a>", "<b>"}
		w.Header()["Set-Cookie"] = []string{"a=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "b=2"}
		w.WriteHeader(http.StatusConflict)
	})
	out, _ := do(t, New(), sinks.Args{"url": address})
	want := map[string]any{
		"content-length": "0",
		"location":       "/queue/item/7/",
		"link":           "<a>, <b>",
		"set-cookie":     "a=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT\nb=2",
	}
	if got := field(out, "headers"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDeclaredCharset(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json; charset=ISO-8859-1", "\"caf\xe9\"", "café"},
		{`application/json; Charset="Shift_JIS"`, "\"\x93\xfa\"", "日"},
		{"application/json; charset=utf-16", "\xfe\xff\x00\"\x00\xe9\x00\"", "é"},
		{"application/json", "\ufeff\"café\"", "café"},
		{"application/json; charset=klingon", `"café"`, "café"},
	} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			_, _ = w.Write([]byte(c.body))
		})
		out, err := do(t, New(), sinks.Args{"url": address})
		if err != nil || field(out, "json") != c.want || field(out, "body") != `"`+c.want+`"` {
			t.Errorf("%s: got %v, %v", c.contentType, out.Result, err)
		}
	}
}

func TestRequestTimeoutIsTriedAgain(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestTimeout) })
	if _, err := do(t, New(), sinks.Args{"url": address, "json": 1}); !unreachable(err) {
		t.Errorf("got %v, want another try", err)
	}
}
