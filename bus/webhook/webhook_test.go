package webhook_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/bus/webhook"
)

const (
	jsonType  = "application/json"
	formType  = "application/x-www-form-urlencoded"
	batchType = "application/cloudevents-batch+json"
)

func typed(contentType string) headers { return headers{"Content-Type": contentType} }

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	w.Close()
	return b.String()
}

func TestBodies(t *testing.T) {
	r := newRig(t, open)
	equal(t, "data", string(r.accept("/hook/in", typed(jsonType), `{"z": 1.0, "a": [12345678901234567890, "<"]}`).Data),
		`{"post":{"z":1.0,"a":[12345678901234567890,"<"]},"body":"{\"z\": 1.0, \"a\": [12345678901234567890, \"<\"]}","headers":{"Content-Type":"application/json","Host":"example.com"}}`)

	for _, tc := range []struct{ contentType, body, post string }{
		{jsonType, "", `{}`},
		{jsonType, "\ufeff[1]\r\n", `[1]`},
		{"Application/vnd.api+JSON; charset=UTF-8", `{"a": "é"}`, `{"a":"é"}`},
		{jsonType + "; charset=iso-8859-1", "\"\xe9\"", `"é"`},
		{jsonType, "\xff\xfe[\x001\x00]\x00", `[1]`},
		{formType, `{"a": "b=c&d"}`, `{"a":"b=c&d"}`},
		{formType, "z=1&a=x+y%26&z=2&z=3;4&e\n", `{"z":["1","2","3;4"],"a":"x y&","e":""}`},
		{formType, "payload=%7B%7D", `{"payload":"{}"}`},
		{"text/plain", `{"a": 1}`, `{"a":1}`},
		{formType, "used=95%&at=50%+of%20it&%zz=%4&x=%+1%41", `{"used":"95%","at":"50% of it","%zz":"%4","x":"% 1A"}`},
		{"text/plain", "disk full\n", `"disk full\n"`},
		{"", "a\xff", `"a\\xff"`},
	} {
		equal(t, tc.body, string(dataOf(t, r.accept("/hook/in", typed(tc.contentType), tc.body)).Post), tc.post)
	}

	for _, tc := range []struct{ contentType, body, why string }{
		{jsonType, `{"a": }`, "at byte 7"},
		{jsonType, `{} {}`, "not JSON"},
		{jsonType, "\"\xe9\"", "not UTF-8"},
		{jsonType, "\ufeff\"\xe9\"", "not UTF-8"},
		{jsonType + "; charset=klingon", "{}", "unknown charset"},
		{formType, "{a: 1}", "not JSON"},
	} {
		r.refuse(http.StatusBadRequest, tc.why, "/hook/in", typed(tc.contentType), tc.body)
	}
	r.refuse(http.StatusBadRequest, "not gzip", "/hook/in", headers{"Content-Encoding": "gzip"}, "{}")
	r.refuse(http.StatusBadRequest, "Content-Encoding", "/hook/in", headers{"Content-Encoding": "br"}, "{}")
}

func TestSignatureCoversTheBytesAsSent(t *testing.T) {
	r := newRig(t, webhook.Endpoint{Scheme: "github", Secret: "k"})
	const post = `{"ref":"a+b&c"}`
	for body, h := range map[string]headers{
		"payload=" + url.QueryEscape(post): typed(formType),
		gzipped(post):                      {"Content-Encoding": "gzip"},
		"\ufeff" + post:                    typed(jsonType),
	} {
		h["X-Hub-Signature-256"] = "sha256=" + hexMAC(sha256.New, "k", body)
		equal(t, "post", string(dataOf(t, r.accept("/hook/in", h, body)).Post), post)
	}
}

func TestPaths(t *testing.T) {
	r := newRig(t, open)
	equal(t, "tag", r.accept("/hook/in/?a=b", nil, "").Tag, "webhook/in")
	for _, path := range []string{"/", "/in", "/hook/", "/hook/other", "/hook/inn"} {
		r.refuse(http.StatusNotFound, "no such endpoint", path, nil, "")
	}
	r.refuse(http.StatusBadRequest, "part of a tag", "/hook/in/a%0Ab", nil, "")
	r.refuse(http.StatusBadRequest, "part of a tag", "/hook/in/../git", nil, "")
	get := request("/hook/in", nil, nil)
	get.Method = http.MethodGet
	equal(t, "Allow", r.refuseRequest(http.StatusMethodNotAllowed, "POST", get).Header().Get("Allow"), "POST")
}

func cloudEvent(source string, id int) string {
	return fmt.Sprintf(`{"specversion":"1.0","id":"%d","source":%q,"type":"host.up","data":{"n":1}}`, id, source)
}

func TestCloudEvents(t *testing.T) {
	r := newRig(t, open)
	binary := r.accept("/hook/in/x", headers{"ce-specversion": "1.0", "ce-id": "1", "ce-source": "/a%20b", "ce-type": "host.up"}, `{"n":1}`)
	equal(t, "tag", binary.Tag, "webhook/in/host.up")
	equal(t, "post", string(dataOf(t, binary).Post), `{"n":1}`)
	equal(t, "the same, structured", r.accept("/hook/in", typed("application/cloudevents+json; charset=utf-8"), cloudEvent("/a b", 1)).ID, binary.ID)

	w := r.serve(request("/hook/in", typed(batchType), strings.NewReader("["+cloudEvent("/a b", 1)+", "+cloudEvent("/c", 1)+"]")))
	equal(t, "events", len(r.events), 2)
	equal(t, "answer", w.Body.String(), fmt.Sprintf(`{"id":%q,"ids":[%[1]q,%q]}`+"\n", binary.ID, r.events[1].ID))
	equal(t, "post", string(dataOf(t, r.events[1]).Post), cloudEvent("/c", 1))
	equal(t, "empty batch", r.serve(request("/hook/in", typed(batchType), strings.NewReader("[]"))).Body.String(), `{"ids":[]}`+"\n")

	r.refuse(http.StatusBadRequest, "event 2 of the batch", "/hook/in", typed(batchType), "["+cloudEvent("/d", 1)+`,{"id":"2"}]`)
	r.refuse(http.StatusBadRequest, "JSON array", "/hook/in", typed(batchType), cloudEvent("/d", 1))
	r.refuse(http.StatusBadRequest, "needs an id", "/hook/in", headers{"ce-specversion": "1.0"}, "{}")
}

func TestSizeLimit(t *testing.T) {
	r := newRig(t, open)
	sized := func(n int) string { return `{"ref":"main","pad":"` + strings.Repeat("x", n-23) + `"}` }

	whole := dataOf(t, r.accept("/hook/in", nil, sized(4<<20-100)))
	equal(t, "body that fits", whole.Body, sized(4<<20-100))

	large := dataOf(t, r.accept("/hook/in", nil, sized(8<<20-100)))
	equal(t, "post that fits", string(large.Post), sized(8<<20-100))
	equal(t, "its body", large.Body, "[8388508 bytes trimmed]")

	full := dataOf(t, r.accept("/hook/in", nil, sized(25<<20)))
	equal(t, "start of a trimmed post", string(full.Post[:22]), `{"ref":"main","pad":"x`)
	equal(t, "it says so", bytes.HasSuffix(full.Post, []byte(` bytes trimmed]"}`)), true)

	past := sized(25<<20 + 1)
	r.refuse(http.StatusRequestEntityTooLarge, "25 MiB", "/hook/in", nil, past)
	r.refuse(http.StatusRequestEntityTooLarge, "25 MiB", "/hook/in", headers{"Content-Encoding": "gzip"}, gzipped(past))
	r.refuseRequest(http.StatusRequestEntityTooLarge, "25 MiB", request("/hook/in", nil, io.MultiReader(strings.NewReader(past)))) // of no stated length
}

func TestOtherLimits(t *testing.T) {
	r := newRig(t, open)
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	r.accept("/hook/in", typed(jsonType), nested(199)) // post is one level down
	r.refuse(http.StatusBadRequest, "200 levels", "/hook/in", typed(jsonType), nested(200))

	path := "/hook/in/" + strings.Repeat("a", bus.MaxTagSize-len("webhook/in/"))
	r.accept(path, nil, "")
	r.refuse(http.StatusBadRequest, "4 KiB", path+"a", nil, "")

	r.accept("/hook/in", headers{"X-Pad": strings.Repeat("a", 32<<10-100)}, "")
	r.refuse(http.StatusRequestEntityTooLarge, "32 KiB", "/hook/in", headers{"X-Pad": strings.Repeat("a", 32<<10)}, "")

	batch := func(n int) string {
		return "[" + strings.Repeat(cloudEvent("/a", 1)+",", n-1) + cloudEvent("/a", 2) + "]"
	}
	r.accept("/hook/in", typed(batchType), batch(1000))
	r.refuse(http.StatusRequestEntityTooLarge, "limit is 1000", "/hook/in", typed(batchType), batch(1001))
}

func TestBusTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, once := newRig(t, open), headers{"Idempotency-Key": "a"}
		r.before = func(context.Context) error { return errors.New("disk full") }
		w := r.refuseRequest(http.StatusServiceUnavailable, "send it again", request("/hook/in", once, nil))
		equal(t, "Retry-After", w.Header().Get("Retry-After"), "5")
		equal(t, "cause logged", strings.Contains(r.log.String(), "disk full"), true)

		r.before = func(context.Context) error { return fmt.Errorf("publish: %w", bus.ErrTooLarge) }
		r.refuse(http.StatusRequestEntityTooLarge, "8 MiB", "/hook/in", nil, "")

		r.before = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		start := time.Now()
		r.refuse(http.StatusServiceUnavailable, "send it again", "/hook/in", nil, "")
		equal(t, "wait", time.Since(start), 4*time.Second)

		r.before = func(ctx context.Context) error { return ctx.Err() }
		hungUp, cancel := context.WithCancel(t.Context())
		cancel()
		r.serve(request("/hook/in", once, nil).WithContext(hungUp))
		equal(t, "events after the sender hung up", len(r.events), 1)
	})
}

func TestLargeDeliveriesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, open)
		const size = 3 << 20
		large := func(rest io.Reader) *http.Request {
			return request("/hook/in", nil, io.MultiReader(strings.NewReader(strings.Repeat("x", size)), rest))
		}
		var inHand atomic.Int32
		var wg sync.WaitGroup
		finish := make(chan struct{})
		for range 16 {
			wg.Go(func() {
				w := r.serve(large(readerFunc(func() { inHand.Add(1); <-finish })))
				equal(t, "status", w.Code, http.StatusAccepted)
			})
		}
		synctest.Wait()
		r.accept("/hook/in", nil, "a small one does not wait")
		if got := int(inHand.Load()) * size; got == 0 || got > (32+8)<<20 {
			t.Errorf("%d bytes are in hand", got)
		}
		close(finish)
		wg.Wait()
		equal(t, "events", len(r.events), 17)
	})
}

func TestALargeDeliveryWaitsOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, open)
		var wg sync.WaitGroup
		finish := make(chan struct{})
		// A recorder cannot interrupt a read, so these keep their memory.
		for range 5 {
			body := io.MultiReader(strings.NewReader(strings.Repeat("x", 7<<20)), readerFunc(func() { <-finish }))
			wg.Go(func() { r.serve(request("/hook/in", nil, body)) })
			synctest.Wait()
		}
		r.refuse(http.StatusServiceUnavailable, "too many large", "/hook/in", nil, strings.Repeat("x", 100<<10))
		close(finish)
		wg.Wait()
	})
}

// A readerFunc is an empty reader that calls itself when read.
type readerFunc func()

func (f readerFunc) Read([]byte) (int, error) { f(); return 0, io.EOF }
