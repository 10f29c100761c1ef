package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/internal/testrig/sinktest"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func do(t testing.TB, s sinks.Sink, args sinks.Args) (sinks.Outcome, error) {
	args, err := prepare(args)
	if err != nil {
		t.Error(err)
	}
	deadline := time.Now().Add(time.Hour)
	ctx, cancel := context.WithDeadline(t.Context(), deadline)
	defer cancel()
	call := sinks.Call{Args: args, Key: "key-1", Deadline: deadline}
	release, err := s.(sinks.Limited).Acquire(ctx, call)
	if err != nil {
		return sinks.Outcome{}, err
	}
	defer release()
	return s.Do(ctx, call)
}

func field(out sinks.Outcome, name string) any {
	result, _ := out.Result.(map[string]any)
	return result[name]
}

func unreachable(err error) bool {
	_, ok := errors.AsType[*sinks.UnreachableError](err)
	return ok
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s|%s|%s|%s", r.Method, r.Header.Get("Content-Type"), r.Header.Get("Idempotency-Key"), body)
}

func TestRequests(t *testing.T) {
	address := serve(t, echo)
	form := map[string]any{"content-type": "application/x-www-form-urlencoded"}
	for want, args := range map[string]sinks.Args{
		"GET||key-1|": {},
		`POST|application/json|key-1|{"a":3.0,"b":"<\""}`:        {"json": map[string]any{"a": 3.0, "b": `<"`}},
		"PUT|text/plain; charset=utf-8|7|a&b":                    {"method": "put", "body": sinktest.Fill("{}", "a&b"), "headers": map[string]any{"idempotency-key": 7}},
		"POST|application/x-www-form-urlencoded|key-1|n=a%26b+c": {"body": sinktest.Fill("n={}", "a&b c"), "headers": form},
	} {
		args["url"] = address
		if out, err := do(t, New(), args); err != nil || field(out, "body") != want {
			t.Errorf("got %v, %v; want %s", out.Result, err, want)
		}
	}
}

func TestResults(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/big" {
			fmt.Fprint(w, strings.Repeat("1", 3*maxBody))
		}
		fmt.Fprint(w, `{"id": 3}`)
	})
	out, err := do(t, New(), sinks.Args{"url": address})
	if want := map[string]any{"status": 200, "headers": field(out, "headers"), "body": `{"id": 3}`, "json": map[string]any{"id": 3}}; err != nil || !reflect.DeepEqual(out.Result, want) {
		t.Errorf("got %v, %v", out.Result, err)
	}
	out, err = do(t, New(), sinks.Args{"url": address + "/big"})
	if body := fmt.Sprint(field(out, "body")); err != nil || body[maxBody:] != "\n[cut at the limit of 1 MiB]" || field(out, "json") != nil {
		t.Errorf("got %d bytes, %v", len(body), err)
	}
}

func TestLargeJSONIsStoredAsTheSameValue(t *testing.T) {
	answer := "[" + strings.Repeat(`{"b": 1.0, "a": "<\u00e9", "a": [1e2, null]},`+"\n", largeBody/10) + "{}]"
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
	out, err := do(t, New(), sinks.Args{"url": address})
	if err != nil {
		t.Fatal(err)
	}
	stored, err := value.Encode(field(out, "json"))
	if err != nil {
		t.Fatal(err)
	}
	got, _ := value.Decode(stored)
	want, _ := value.Decode([]byte(answer))
	if want == nil || !reflect.DeepEqual(got, want) {
		t.Errorf("stored %.100s", stored)
	}
}

func TestLargeAnswersTakeTurnsUntilTheyAreStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ts := newTurns()
		var working atomic.Int32
		begin := func(rule string, i int) (release func()) {
			call := sinks.Call{Run: sinks.Run{Rule: rule}, Key: fmt.Sprint(rule, i)}
			release, err := ts.acquire(t.Context(), call)
			if err != nil {
				t.Fatal(err)
			}
			go func() {
				ts.awaitLargeAnswer(t.Context(), call)
				working.Add(1)
			}()
			synctest.Wait()
			return release
		}
		wantWorking := func(want int32) {
			t.Helper()
			synctest.Wait()
			if got := working.Load(); got != want {
				t.Errorf("work has begun on %d answers, want %d", got, want)
			}
		}

		releaseFirst := begin("busy", 0)
		for i := 1; i < 10; i++ {
			begin("busy", i)
		}
		wantWorking(largeAnswersPerRule)
		releaseFirst()
		wantWorking(largeAnswersPerRule + 1)
		begin("other", 0)
		wantWorking(largeAnswersPerRule + 2)
	})
}

func TestStatuses(t *testing.T) {
	for status, again := range map[int]bool{400: false, 404: false, 500: false, 429: true, 502: true, 503: true, 504: true} {
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			http.Error(w, "no such\ndevice at "+r.RequestURI+" for "+password+strings.Repeat(" x", 1000), status)
		})
		out, err := do(t, New(), sinks.Args{"url": strings.Replace(address, "//", "//ann:hunter2@", 1) + "/d?sig=hunter3"})
		text := fmt.Sprint(err)
		if field(out, "status") != status || unreachable(err) != again || len(text) > 400 || strings.Contains(text, "hunter") ||
			!strings.HasPrefix(text, fmt.Sprintf("GET %s/d: answered %d", address, status)) || !strings.Contains(text, "no such device") {
			t.Errorf("%d: unreachable %t, %v", status, unreachable(err), err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", r.URL.RawQuery)
		w.WriteHeader(http.StatusTooManyRequests)
	})
	start := time.Now()
	if out, err := do(t, New(), sinks.Args{"url": address + "?120"}); err != nil || out.Park == nil || out.Park.Wake.Sub(start) < 2*time.Minute {
		t.Errorf("got %+v, %v; want it parked for two minutes", out, err)
	}
	if _, err := do(t, New(), sinks.Args{"url": address + "?7200"}); unreachable(err) || !strings.Contains(fmt.Sprint(err), "past the step's timeout") {
		t.Errorf("got %v", err)
	}
}

func TestNoAnswer(t *testing.T) {
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	untrusted := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for _, tc := range []struct {
		address, limit, want string
		again                bool
	}{
		{hangsUp, "1m", "EOF", true},
		{silent, "20ms", "no answer within 20ms", true},
		{untrusted.URL, "1m", "certificate", false},
		{strings.Replace(hangsUp, "http", "https", 1), "1m", "plain HTTP", false},
	} {
		_, err := do(t, New(), sinks.Args{"url": tc.address + "/?sig=hunter2", "request_timeout": tc.limit})
		if text := fmt.Sprint(err); unreachable(err) != tc.again || !strings.Contains(text, tc.want) || strings.Contains(text, "hunter2") {
			t.Errorf("unreachable %t, %v; want %q", unreachable(err), err, tc.want)
		}
	}
}

func TestRedirects(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("followed a redirect to another server") })
	mux := http.NewServeMux()
	mux.HandleFunc("/end", echo)
	mux.Handle("/307", http.RedirectHandler("/end", http.StatusTemporaryRedirect))
	mux.Handle("/302", http.RedirectHandler("/end", http.StatusFound))
	mux.Handle("/away", http.RedirectHandler(other+"/?sig=hunter2", http.StatusTemporaryRedirect))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusTemporaryRedirect))
	address := serve(t, mux.ServeHTTP)

	if out, err := do(t, New(), sinks.Args{"url": address + "/307", "json": 1}); field(out, "body") != "POST|application/json|key-1|1" {
		t.Errorf("got %v, %v", out.Result, err)
	}
	if out, err := do(t, New(), sinks.Args{"url": address + "/302"}); field(out, "body") != "GET||key-1|" {
		t.Errorf("got %v, %v", out.Result, err)
	}
	for _, path := range []string{"/302", "/away", "/loop"} {
		_, err := do(t, New(), sinks.Args{"url": address + path, "json": 1})
		if text := fmt.Sprint(err); unreachable(err) || !strings.Contains(text, "final address") || strings.Contains(text, "hunter2") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestConnectionsAreBoundedForEachHost(t *testing.T) {
	var conns atomic.Int32
	arrived, release := make(chan struct{}, 4*connsPerHost), make(chan struct{})
	stuck := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-release
	}))
	stuck.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			conns.Add(1)
		}
	}
	stuck.Start()
	defer stuck.Close()

	s := New()
	var wg sync.WaitGroup
	for range cap(arrived) {
		wg.Go(func() {
			if _, err := do(t, s, sinks.Args{"url": stuck.URL}); err != nil {
				t.Error(err)
			}
		})
	}
	for range connsPerHost {
		<-arrived
	}
	if _, err := do(t, s, sinks.Args{"url": serve(t, echo)}); err != nil {
		t.Error(err)
	}
	close(release)
	wg.Wait()
	if n := conns.Load(); n != connsPerHost {
		t.Errorf("%d connections, want %d", n, connsPerHost)
	}
}

func BenchmarkPost(b *testing.B) {
	address, s := serve(b, func(http.ResponseWriter, *http.Request) {}), New()
	b.SetParallelism(64)
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := do(b, s, sinks.Args{"url": sinktest.Fill(address+"/nodes/{}", "web1"), "json": map[string]any{"up": true}}); err != nil {
				b.Error(err)
			}
		}
	})
}
