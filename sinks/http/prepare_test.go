package http

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/sinktest"
	"github.com/natron/natron/sinks"
)

func TestPrepareURL(t *testing.T) {
	for _, tc := range []struct{ written, filled, want string }{
		{"https://a.test/d/{}/x", "a/b c?#*\n$(id)", "https://a.test/d/a%2Fb%20c%3F%23%2A%0A%24%28id%29/x"},
		{"https://a.test/é b/{}\n", "a/b", "https://a.test/%C3%A9%20b/a%2Fb"},
		{"https://a.test/{}", "v1..v2", "https://a.test/v1..v2"},
		{"https://a.test?q={}&r=1", "../a&b=c+d", "https://a.test?q=..%2Fa%26b%3Dc%2Bd&r=1"},
		{"https://a.test/?q={}", "", "https://a.test/?q="},
		{"https://a.test/#{}", "a b", "https://a.test/#a%20b"},
		{"https://u:{}@a.test/", "p@/:", "https://u:p%40%2F%3A@a.test/"},
		{"http://{}/x", "web1.test:9100", "http://web1.test:9100/x"},
		{"http://web{}.test:80", "01", "http://web01.test:80"},
		{"http://a.test:{}/", "8080", "http://a.test:8080/"},
		{"http://[{}]:80/", "2001:db8::1", "http://[2001:db8::1]:80/"},
	} {
		if got, err := prepareURL(sinktest.Fill(tc.written, tc.filled)); got != tc.want {
			t.Errorf("%q with %q: got %q, %v; want %q", tc.written, tc.filled, got, err, tc.want)
		}
	}
}

func TestPrepareRefuses(t *testing.T) {
	address := sinktest.Fill("https://a.test/")
	jsonType := map[string]any{"content-type": sinktest.Fill("application/json")}
	for _, tc := range []struct {
		args sinks.Args
		want string
	}{
		{sinks.Args{"url": sinktest.Fill("{}/x", "https://a.test")}, "raw()"},
		{sinks.Args{"url": sinktest.Fill("http{}://a.test", "s")}, "scheme"},
		{sinks.Args{"url": sinktest.Fill("file:///x")}, "must begin with http"},
		{sinks.Args{"url": sinktest.Fill("https://a.test{}", ".b.test")}, "another host"},
		{sinks.Args{"url": sinktest.Fill("https://{}.a.test/", "b.test/")}, "not a valid host name"},
		{sinks.Args{"url": sinktest.Fill("https://{}/", "u:hunter2@b.test")}, "holds @"},
		{sinks.Args{"url": sinktest.Fill("https://a.test:{}/", "80x")}, "not a valid port"},
		{sinks.Args{"url": sinktest.Fill("https://a.test/d/{}", "..")}, `".."`},
		{sinks.Args{"url": sinktest.Fill("https://a.test/d/{}", "../admin")}, `".."`},
		{sinks.Args{"url": sinktest.Fill("https://a.test/d/{}{}/x", ".", ".")}, `".."`},
		{sinks.Args{"url": sinktest.Fill("https://a.test/d/{}", "")}, "empty"},
		{sinks.Args{"url": sinktest.Fill("https://u:hunter2/x@a.test/")}, "not a valid URL"},
		{sinks.Args{"url": address, "method": sinktest.Fill("{}", "GET /x")}, "not one of"},
		{sinks.Args{"url": address, "headers": map[string]any{"X-Node": sinktest.Fill("{}", "hunter2\nB: c")}}, "X-Node holds a newline"},
		{sinks.Args{"url": address, "headers": map[string]any{"X Node": 1}}, "not a header's name"},
		{sinks.Args{"url": address, "headers": jsonType, "body": sinktest.Fill(`{"a": "{}"}`, `"`)}, "json key"},
	} {
		_, err := prepare(tc.args)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: got %v, want %q", tc.args, err, tc.want)
		}
	}
}

func TestCheck(t *testing.T) {
	if err := check(sinks.Args{"url": nil, "method": "put", "headers": map[string]any{"A": nil}}); err != nil {
		t.Error(err)
	}
	for _, args := range []sinks.Args{{"json": nil, "body": "x"}, {"url": "a.test/x"}, {"method": "GTE"}} {
		if check(args) == nil {
			t.Errorf("%v passes", args)
		}
	}
}

func TestFilledTextComesOutAsItWentIn(t *testing.T) {
	pieces := strings.Split("/ ? # & = % %2e . .. @ : + \\ \n \x00 é \xff a * ;", " ")
	rng := rand.New(rand.NewPCG(1, 2))
	passed := 0
	for range 3000 {
		s := ""
		for range 1 + rng.IntN(4) {
			s += pieces[rng.IntN(len(pieces))]
		}
		address, err := prepareURL(sinktest.Fill("https://a.test/é/{}/end?q={}&z=1#{}", s, s, s))
		if err != nil {
			if !strings.Contains(s, ".") {
				t.Fatalf("%q: %v", s, err)
			}
			continue
		}
		u, _ := url.Parse(address)
		if u.Host != "a.test" || u.Path != "/é/"+s+"/end" || strings.Count(u.EscapedPath(), "/") != 3 ||
			len(u.Query()) != 2 || u.Query().Get("q") != s || u.Fragment != s {
			t.Fatalf("%q gave %s", s, address)
		}
		passed++
	}
	if passed < 2500 {
		t.Errorf("only %d passed", passed)
	}
}
