package http

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/natron/natron/internal/charset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

const (
	maxBody    = 1 << 20
	largeBody  = 64 << 10
	maxExcerpt = 200
)

// outcome turns an answer into the step's result, and decides whether it is the last word.
func outcome(call sinks.Call, req *http.Request, resp *http.Response, body []byte, readErr error) (sinks.Outcome, error) {
	isCut := len(body) > maxBody
	body = toUTF8(body[:min(len(body), maxBody)], resp.Header.Get("Content-Type"))
	out := sinks.Outcome{Result: result(resp, body, isCut)}
	status := strings.TrimSpace(fmt.Sprintf("answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))

	if resp.StatusCode/100 == 2 {
		if readErr == nil {
			return out, nil
		}
		err := failure(req, status+", but the body broke off: "+readErr.Error())
		if req.Method == http.MethodGet { // anything else has had its effect
			err = sinks.Unreachable(err)
		}
		return out, err
	}
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		return out, failure(req, fmt.Sprintf("%s to %s; a redirect is followed only with the same method, on the same server, "+
			"%d times at most, so put the final address in url", status, display(to), maxRedirects))
	}

	// Hide first: a credential that has been cut in two is no longer recognised.
	text := hide(req, string(body[:min(len(body), 16<<10)]))
	text = value.Shorten(strings.Join(strings.Fields(text), " "), maxExcerpt)
	if text != "" {
		status += ": " + strings.ToValidUTF8(text, "")
	}
	switch resp.StatusCode {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		wait := retryAfter(resp.Header.Get("Retry-After"))
		wake := time.Now().Add(wait)
		switch {
		case wait <= 0:
			return out, sinks.Unreachable(failure(req, status))
		case call.Deadline.IsZero() || wake.Before(call.Deadline):
			return sinks.Outcome{Park: &sinks.Park{State: json.RawMessage(`{}`), Wake: wake}}, nil
		}
		status += fmt.Sprintf(" (its Retry-After of %s is past the step's timeout)", wait.Round(time.Second))
	}
	return out, failure(req, status)
}

// readBody reads up to one byte past maxBody, into one buffer if the length is known.
func readBody(resp *http.Response) ([]byte, error) {
	limited := io.LimitReader(resp.Body, maxBody+1)
	if resp.ContentLength <= 0 || resp.Body == http.NoBody {
		return io.ReadAll(limited)
	}
	var body bytes.Buffer
	body.Grow(int(min(resp.ContentLength, maxBody+1)) + bytes.MinRead)
	_, err := body.ReadFrom(limited)
	return body.Bytes(), err
}

// toUTF8 leaves a body whose charset is unknown as it is, since the request has had its effect.
func toUTF8(body []byte, contentType string) []byte {
	_, params, _ := mime.ParseMediaType(contentType)
	text, err := charset.ToUTF8(body, params["charset"])
	if err != nil {
		return body
	}
	return text
}

func result(resp *http.Response, body []byte, isCut bool) map[string]any {
	fields := map[string]any{"status": resp.StatusCode, "headers": headersOf(resp)}
	if isCut {
		fields["body"] = validText(body) + fmt.Sprintf("\n[cut at the limit of %d MiB]", maxBody>>20)
		fields["json"] = nil
		fields["truncated"] = true
		return fields
	}
	fields["body"] = validText(body)
	fields["json"] = jsonOf(body)
	return fields
}

// headersOf has the names in lower case, as servers spell them in every way.
func headersOf(resp *http.Response) map[string]any {
	headers := make(map[string]any, len(resp.Header))
	for name, values := range resp.Header {
		separator := ", "
		if name == "Set-Cookie" { // whose dates hold commas
			separator = "\n"
		}
		headers[strings.ToLower(name)] = validText([]byte(strings.Join(values, separator)))
	}
	return headers
}

func validText(body []byte) string { return strings.ToValidUTF8(string(body), "\uFFFD") }

// jsonOf returns nil unless body is JSON. A large one stays text, which is how it
// will be stored: decoded, it would take many times its size.
func jsonOf(body []byte) any {
	if !json.Valid(body) || value.CheckDepth(body) != nil {
		return nil
	}
	if len(body) > largeBody && utf8.Valid(body) {
		return json.RawMessage(body)
	}
	decoded, _ := value.Decode(body) // it is valid
	return decoded
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

// failure makes an error from text, which may echo the request, without the request's credentials.
func failure(req *http.Request, text string) error {
	return fmt.Errorf("%s %s: %s", req.Method, display(req.URL), hide(req, text))
}

func display(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

var query = regexp.MustCompile(`\?[^\s"'<>=]+=[^\s"'<>]*`)

func hide(req *http.Request, text string) string {
	password, _ := req.URL.User.Password()
	_, credential, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	secrets := []string{password, credential}
	if len(req.URL.RawQuery) > 4 { // a shorter one is no secret, and would blot out ordinary words
		secrets = append(secrets, req.URL.RawQuery)
	}
	return mask.Text(mask.NewScrubber(secrets).Text(query.ReplaceAllString(text, "")))
}
