package http

import (
	"errors"
	"fmt"
	"html"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

var (
	methods    = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PURGE"}
	headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

	errTwoBodies = errors.New("give json or body, not both")
)

func check(args sinks.Args) error {
	_, hasJSON := args["json"]
	if _, hasBody := args["body"]; hasJSON && hasBody {
		return errTwoBodies
	}
	if address, ok := args["url"].(string); ok {
		if _, err := prepareURL(sinks.Text{{Text: address}}); err != nil {
			return err
		}
	}
	if method, ok := args["method"].(string); ok {
		if _, err := prepareMethod(method); err != nil {
			return err
		}
	}
	headers, _ := args["headers"].(map[string]any)
	_, err := prepareHeaders(headers)
	return errors.Join(err, checkTLS(args))
}

func prepare(args sinks.Args) (_ sinks.Args, err error) {
	if err := checkTLS(args); err != nil {
		return nil, err
	}
	out := maps.Clone(args)
	if out["url"], err = prepareURL(textOf(args["url"])); err != nil {
		return nil, err
	}
	if args["method"] != nil {
		if out["method"], err = prepareMethod(args.String("method")); err != nil {
			return nil, err
		}
	}
	headers, ok := args["headers"].(map[string]any)
	if ok {
		if headers, err = prepareHeaders(headers); err != nil {
			return nil, err
		}
		out["headers"] = headers
	}
	if body, ok := args["body"]; ok {
		if out["body"], err = prepareBody(textOf(body), headers); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func textOf(v any) sinks.Text {
	if s, ok := v.(string); ok {
		return sinks.Text{{Text: s}}
	}
	text, _ := v.(sinks.Text)
	return text
}

func prepareMethod(method string) (string, error) {
	if upper := strings.ToUpper(method); slices.Contains(methods, upper) {
		return upper, nil
	}
	return "", fmt.Errorf("method: %q is not one of %s", method, strings.Join(methods, ", "))
}

// prepareHeaders never quotes a value, which may be a credential. It leaves out one that is null.
func prepareHeaders(headers map[string]any) (map[string]any, error) {
	out := make(map[string]any, len(headers))
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !headerName.MatchString(name) {
			return nil, fmt.Errorf("headers: %q is not a header's name", name)
		}
		var text string
		switch v := headers[name].(type) {
		case nil:
			continue
		case []any, map[string]any:
			return nil, fmt.Errorf("headers: %s must be text, not a list or a map", name)
		case float64:
			text = value.FormatFloat(v)
		default:
			text = fmt.Sprint(v)
		}
		for _, r := range text {
			if unicode.IsControl(r) {
				return nil, fmt.Errorf("headers: %s holds %s, which a header cannot carry", name, controlName(r))
			}
		}
		out[name] = text
	}
	return out, nil
}

func controlName(r rune) string {
	names := map[rune]string{'\n': "a newline", '\r': "a carriage return", '\t': "a tab", 0: "a NUL"}
	if name, ok := names[r]; ok {
		return name
	}
	return "the control character " + strconv.QuoteRune(r)
}

// prepareBody escapes text that is filled into a body of the author's, by the body's Content-Type.
func prepareBody(body sinks.Text, headers map[string]any) (string, error) {
	var contentType string
	for name := range headers {
		if strings.EqualFold(name, "Content-Type") {
			contentType = strings.ToLower(sinks.Args(headers).String(name))
		}
	}
	written := slices.ContainsFunc(body, func(s sinks.Span) bool { return !s.Filled && strings.TrimSpace(s.Text) != "" })
	switch {
	case !written || !slices.ContainsFunc(body, func(s sinks.Span) bool { return s.Filled }):
	case strings.Contains(contentType, "x-www-form-urlencoded"):
		return body.Escape(url.QueryEscape), nil
	case strings.Contains(contentType, "xml"), strings.Contains(contentType, "html"):
		return body.Escape(html.EscapeString), nil
	case strings.Contains(contentType, "json"):
		return "", errors.New("body: filled-in text could change the JSON around it; use the json key, or raw()")
	}
	return body.String(), nil
}
