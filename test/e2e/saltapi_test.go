package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/value"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
)

var saltAPIRequests = []struct {
	path, contentType, body string
	header                  http.Header
	isRefused               bool
}{
	{path: "/go", contentType: jsonType, body: `{"b": [1, 2.0, null], "a": "é", "c": {"z": 1, "y": 1e3}}`},
	{path: "", contentType: jsonType + "; charset=utf-8", body: `[1]`},
	{path: "/a//b/?query=1", contentType: jsonType, body: `"text"`},
	{path: "/caf%C3%A9/x%20y/p%2Fq", contentType: jsonType, body: `{"a": 1, "a": 2}`},
	{path: "/empty", contentType: jsonType},
	{path: "/untyped-empty"},
	{path: "/falsy", contentType: jsonType, body: `[]`},
	{path: "/zero", contentType: jsonType, body: `0`},
	{path: "/null", contentType: jsonType, body: `null`},
	{path: "/arg", contentType: jsonType, body: `{"arg": "1", "kwarg": "{a: 1}"}`},
	{path: "/form", contentType: formType, body: "b=1&a=x+y%21&b=2&blank=&bare&c=&c=3&last=line\n"},
	{path: "/json-as-form", contentType: formType, body: `{"a": 1}`},
	{path: "/payload", contentType: formType, body: `payload=%7B%22ref%22%3A1%7D`},
	{path: "/form-arg", contentType: formType, body: `arg=[1,2]&kwarg={a: yes}`},
	{path: "/form-args", contentType: formType, body: "arg=1&arg=1.5&arg=no&arg=None&arg=~&arg=a: b&arg=- a&arg=1_0&arg=x %23 y&arg=5 %23 y" +
		"&arg=|&arg='q'&arg={&arg=010&arg=2026-01-02&arg=a%0Ab&arg=12:30"},
	{path: "/yaml", contentType: "application/x-yaml", body: "b: [yes, 010]\na: {c: ~}\n"},
	{path: "/text-yaml", contentType: "text/yaml", body: "- 1"},
	{path: "/text", contentType: "text/plain", body: "just text"},
	{path: "/text-json", contentType: "text/plain", body: `{"a": 1}`},
	{path: "/github", contentType: jsonType, body: `{"ref": "main"}`, header: http.Header{
		"X-GitHub-Event": {"push"}, "X-Hub-Signature": {"sha1=0a1b"}, "X-Gitlab-Token": {"checked by the file"},
	}},
	{path: "/cloud-event", contentType: jsonType, body: `{}`, header: http.Header{
		"Ce-Specversion": {"1.0"}, "Ce-Type": {"kind"}, "Ce-Id": {"1"}, "Ce-Source": {"/"},
	}},
	{path: "/headers", contentType: jsonType, body: `{}`, header: http.Header{
		"x-b3b-id": {"1"}, "X_Under": {"2"}, "X-Twice": {"a", "b"}, "Via": {"a", "b"}, "X-Text": {"é"}, "X-Word": {"=?utf-8?q?caf=C3=A9?="},
	}},
	{path: "/bad-json", contentType: jsonType, body: `{`, isRefused: true},
	{path: "/xml", contentType: "application/xml", body: `<a/>`, isRefused: true},
	{path: "/untyped", body: `{}`, isRefused: true},
}

// saltAPI sends the same requests to a real salt-api, whose events Natron hears from the master.
func (s filesSite) saltAPI() {
	urls := map[bus.Source]string{bus.SourceSalt: s.master.StartAPI() + "/hook/api", bus.SourceWebhook: s.HookURL("api")}
	accepted := 0
	for _, c := range saltAPIRequests {
		statuses := map[bus.Source]int{}
		for source, url := range urls {
			req, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, url+c.path, strings.NewReader(c.body))
			must(s.t, err)
			req.Host = "hooks.example.com"
			maps.Copy(req.Header, c.header)
			if c.contentType != "" {
				req.Header.Set("Content-Type", c.contentType)
			}
			resp, err := http.DefaultClient.Do(req)
			must(s.t, err)
			must(s.t, resp.Body.Close())
			statuses[source] = resp.StatusCode
			wantEqual(s.t, fmt.Sprintf("%s refuses %s", source, c.path), resp.StatusCode >= 400, c.isRefused)
		}
		if c.isRefused {
			wantEqual(s.t, "the status for "+c.path, statuses[bus.SourceWebhook], statuses[bus.SourceSalt])
		} else {
			accepted++
		}
	}

	var events []bus.Event
	s.Eventually(func() error {
		if events = s.eventsInOrder("salt/netapi/hook/api*"); len(events) < 2*accepted {
			return fmt.Errorf("there are %d events, not %d", len(events), 2*accepted)
		}
		return nil
	})
	shapes := map[bus.Source][]string{}
	for _, event := range events {
		shapes[event.Source] = append(shapes[event.Source], s.shapeOf(event))
	}
	for i, want := range shapes[bus.SourceSalt] {
		wantEqual(s.t, "the event", shapes[bus.SourceWebhook][i], want)
	}

	s.deliver("ci/go", "{}", nil)
	wantText(s.t, s.awaitPublished("stamped ", 1)[0], "from 127.0.0.1 at 2")
}

// shapeOf gives an event's tag and data, less the time and the order of the headers.
func (s filesSite) shapeOf(event bus.Event) string {
	decoded, err := value.DecodeOrdered(event.Data)
	must(s.t, err)
	data, _ := decoded.(value.Map)
	for i, field := range data {
		if headers, _ := field.Value.(value.Map); field.Key == "headers" {
			slices.SortFunc(headers, func(a, b value.Pair) int { return cmp.Compare(a.Key, b.Key) })
		}
		if stamp, _ := field.Value.(string); field.Key == "_stamp" {
			_, err := time.Parse("2006-01-02T15:04:05.999999", strings.TrimSuffix(stamp, "+00:00")) // 3008 adds the zone
			must(s.t, err)
			data[i].Value = "a time"
		}
	}
	text, err := value.Encode(data)
	must(s.t, err)
	return event.Tag + " " + string(text)
}

func (s filesSite) eventsInOrder(pattern string) []bus.Event {
	return slices.SortedFunc(slices.Values(s.Events(pattern)), func(a, b bus.Event) int { return cmp.Compare(a.Seq, b.Seq) })
}
