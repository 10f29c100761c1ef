// Package http is the http step: one request, whose answer is the step's result.
package http

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

const (
	connectTimeout = 10 * time.Second
	requestTimeout = time.Minute
	maxRedirects   = 10
)

// New returns the http step. It is a sinks.Limited, and only Acquire bounds how
// many requests are under way at once.
func New() sinks.Sink { return NewIn("") }

// NewIn is New, with the files that steps name under tls being relative to dir.
func NewIn(dir string) sinks.Sink {
	return &sink{
		clients: &clients{dir: dir, plain: newClient(nil), byFiles: map[tlsFiles]keptClient{}},
		turns:   newTurns(),
	}
}

func newClient(config *tls.Config) *http.Client {
	// A bound in the transport would make rules wait in one line, and on their steps' time.
	transport := &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    2 * connsPerHost,
		MaxIdleConns:           16 * connsPerHost,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: maxBody,
	}
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}
}

type sink struct {
	clients *clients
	turns   *turns
}

func (*sink) Kind() sinks.Kind {
	return sinks.Kind{
		Name:   "http",
		Result: []string{"status", "headers", "body", "json"},
		Doc:    "Send an HTTP request; fails unless the answer is 2xx.",
		Keys: []sinks.Key{
			{Name: "url", Type: sinks.String, Required: true, Doc: "An http or https URL."},
			{Name: "method", Type: sinks.String, Doc: "By default POST if there is a body, else GET."},
			{Name: "headers", Type: sinks.Map, Doc: "Request headers, by name."},
			{Name: "json", Doc: "A value to send as JSON."},
			{Name: "body", Type: sinks.String, Doc: "Text to send."},
			{Name: "tls", Type: sinks.Map, Doc: "PEM files: ca to trust in place of the system's, and cert and key to present."},
			{Name: "request_timeout", Type: sinks.Duration, Doc: "How long to wait for one answer before asking again; by default 1m."},
		},
		Prepare: prepare,
		Check:   check,
	}
}

func (s *sink) Acquire(ctx context.Context, call sinks.Call) (release func(), err error) {
	return s.turns.acquire(ctx, call)
}

func (s *sink) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	requestCtx, stop := answerWithin(ctx, cmp.Or(call.Args.Duration("request_timeout"), requestTimeout))
	defer stop()

	req, err := newRequest(requestCtx, call)
	if err != nil {
		return sinks.Outcome{}, err
	}
	client, err := s.clients.get(tlsFilesOf(call.Args))
	if err != nil {
		return sinks.Outcome{}, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return sinks.Outcome{}, noAnswer(req, err)
	}
	defer resp.Body.Close()

	body, readErr := readBody(resp)
	if len(body) > largeBody {
		s.turns.awaitLargeAnswer(ctx, call)
	}
	return outcome(call, req, resp, body, readErr)
}

// answerWithin starts its clock once the request has a connection. Connecting has
// a limit of its own.
func answerWithin(ctx context.Context, limit time.Duration) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(time.Hour, func() { cancel(fmt.Errorf("no answer within %s (request_timeout)", limit)) })
	timer.Stop()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { timer.Reset(limit) }}
	stop = func() {
		timer.Stop()
		cancel(nil)
	}
	return httptrace.WithClientTrace(ctx, trace), stop
}

// bodyOf returns a nil body if the step has neither json nor body.
func bodyOf(args sinks.Args) (body io.Reader, contentType string, err error) {
	if data, isGiven := args["json"]; isGiven {
		text, err := value.Encode(data)
		if err != nil {
			return nil, "", fmt.Errorf("json: %w", err)
		}
		return bytes.NewReader(text), "application/json", nil
	}
	if _, isGiven := args["body"]; isGiven {
		return strings.NewReader(args.String("body")), "text/plain; charset=utf-8", nil
	}
	return nil, "", nil
}

func newRequest(ctx context.Context, call sinks.Call) (*http.Request, error) {
	body, contentType, err := bodyOf(call.Args)
	if err != nil {
		return nil, err
	}
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, cmp.Or(call.Args.String("method"), method), call.Args.String("url"), body)
	if err != nil {
		return nil, errBadURL // err would quote it
	}

	req.Header.Set("User-Agent", "natron")
	req.Header.Set("Idempotency-Key", call.Key)
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	headers, _ := call.Args["headers"].(map[string]any)
	for name := range headers {
		req.Header.Set(name, sinks.Args(headers).String(name))
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	return req, nil
}

// checkRedirect follows only a redirect that sends the same request to the same
// server. Any header may be a credential, and so may the body.
func checkRedirect(next *http.Request, via []*http.Request) error {
	last := via[len(via)-1]
	from, to := last.URL, next.URL
	same := from.Scheme == to.Scheme && strings.EqualFold(from.Host, to.Host)
	upgrade := to.Scheme == "https" && from.Port() == "" && to.Port() == "" && strings.EqualFold(from.Host, to.Host)
	if next.Method != last.Method || !same && !upgrade || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	return nil
}

// noAnswer is worth another try, unless a certificate or the server's protocol is the trouble.
func noAnswer(req *http.Request, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure(req, err.Error()+"; if its CA is private, name that in the step's tls.ca, or set SSL_CERT_FILE")
	}
	if refusesOurCertificate(err) {
		return failure(req, err.Error()+"; the server wants a client certificate that it trusts, in the step's tls.cert and tls.key")
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return failure(req, "the server speaks plain HTTP; use http://")
	}
	interruption := context.Cause(req.Context())
	if errors.Is(interruption, context.DeadlineExceeded) {
		return sinks.Unreachable(failure(req, "no answer before the step's timeout"))
	}
	return sinks.Unreachable(failure(req, cmp.Or(interruption, err).Error()))
}

// refusesOurCertificate goes by the text of the server's alert, whose type crypto/tls does not export.
func refusesOurCertificate(err error) bool {
	_, alert, isAlert := strings.Cut(err.Error(), "remote error: tls: ")
	return isAlert && strings.Contains(alert, "certificate")
}
