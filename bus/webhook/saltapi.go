package webhook

// This file reads a delivery as the /hook of salt-api's rest_cherrypy does.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/natron/natron/internal/salt/py"
	"github.com/natron/natron/internal/salt/yaml"
	"github.com/natron/natron/internal/value"
)

const (
	saltAPIPrefix = "salt/netapi/hook"
	stampLayout   = "2006-01-02T15:04:05.000000"
	// maxYAML bounds what is read as YAML, which takes far more memory than JSON.
	maxYAML = 1 << 20
)

// remoteAddr is the value of the header Remote-Addr, which salt-api adds.
func remoteAddr(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr) // a unix socket has none
	return host
}

// saltAPIMessage takes its kind from the path alone, whatever the sender calls the event.
func saltAPIMessage(path, mediaType string, body []byte) (message, error) {
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	m := message{kind: strings.Join(segments, "/"), body: printable(string(body)), post: json.RawMessage("{}")}
	if len(body) == 0 {
		return m, nil
	}
	post, err := saltAPIPost(mediaType, body)
	if err != nil || isFalsy(post) {
		return m, err
	}
	fields, _ := post.(value.Map)
	for i, field := range fields {
		if _, isList := field.Value.([]any); field.Key == "arg" && !isList {
			fields[i].Value = []any{field.Value}
		}
	}
	m.post, err = value.Encode(post)
	return m, err
}

func saltAPIPost(mediaType string, body []byte) (any, error) {
	switch mediaType {
	case "text/plain":
		if !json.Valid(body) {
			return printable(string(body)), nil
		}
		fallthrough
	case "application/json":
		text, err := compactJSON("the body", body)
		if err != nil {
			return nil, err
		}
		return value.DecodeOrdered(text)
	case "application/x-yaml", "text/yaml":
		return loadYAML(string(body))
	case "application/x-www-form-urlencoded":
		return saltAPIForm(string(body)), nil
	}
	const format = "salt-api takes no %.60q; send JSON, YAML, a form or text/plain, and say which in Content-Type"
	return nil, refuse(http.StatusNotAcceptable, format, mediaType)
}

func isFalsy(post any) bool {
	switch post := post.(type) {
	case value.Map:
		return len(post) == 0
	case []any:
		return len(post) == 0
	}
	return slices.Contains([]any{nil, false, "", 0, 0.0}, post)
}

func loadYAML(text string) (data any, err error) {
	if len(text) > maxYAML {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the YAML is larger than the limit of 1 MiB")
	}
	if err := py.Try(func() { data = py.ToData(yaml.LoadForeign(text)) }); err != nil {
		return nil, fmt.Errorf("the body is not YAML: %w", err)
	}
	return data, nil
}

var keepLineBreaks = strings.NewReplacer("\r", "%0D", "\n", "%0A")

// saltAPIForm leaves out the fields that are blank, and reads arg and kwarg as the salt command would.
func saltAPIForm(body string) value.Map {
	isBlank := func(field string) bool {
		_, text, _ := strings.Cut(field, "=")
		return text == ""
	}
	fields := slices.DeleteFunc(strings.Split(keepLineBreaks.Replace(body), "&"), isBlank)
	form := parseForm(strings.Join(fields, "&"))
	for i, field := range form {
		list, isRepeated := field.Value.([]any)
		switch {
		case field.Key == "arg" && isRepeated:
			for j, item := range list {
				list[j] = commandLineValue(item)
			}
		case field.Key == "arg":
			form[i].Value = []any{commandLineValue(field.Value)}
		case field.Key == "kwarg":
			form[i].Value = commandLineValue(field.Value)
		}
	}
	return form
}

// staysText matches the arguments that Salt does not read as YAML.
var staysText = regexp.MustCompile(`^\s*(|---|\.\.\.|[0-9_]*_[0-9_]*|\||!)\s*$|[\t\r\n]`)

// commandLineValue reads text as YAML, where that gives a scalar or is in flow style.
func commandLineValue(v any) any {
	text, isText := v.(string)
	if !isText || staysText.MatchString(text) {
		return v
	}
	if text == "None" {
		return nil
	}
	loaded, err := loadYAML(text)
	if err != nil {
		return text
	}
	hasComment := strings.Contains(text, "#")
	var counts bool
	switch loaded.(type) {
	case nil, string:
		counts = !hasComment
	case value.Map:
		counts = hasComment || text[0] == '{'
	case []any:
		counts = hasComment || text[0] == '['
	default:
		counts = true
	}
	if !counts {
		return text
	}
	return loaded
}

// listHeaders are those whose repeats salt-api's server joins. Of any other, it keeps the last.
var listHeaders = strings.Fields(`Accept Accept-Charset Accept-Encoding Accept-Language Accept-Ranges Allow
	Cache-Control Connection Content-Encoding Content-Language Expect If-Match If-None-Match Pragma
	Proxy-Authenticate Trailer Upgrade Vary Via Warning`)

var letters = regexp.MustCompile(`[a-z]+`)

// saltAPIHeaders keeps signatures and tokens, since reactor files check them.
// Only what gives the endpoint's own secret away is left out.
func (rt *route) saltAPIHeaders(r *http.Request) map[string]any {
	kept := map[string]any{"Host": printable(r.Host)}
	for name, values := range r.Header {
		text := values[len(values)-1]
		if slices.Contains(listHeaders, name) {
			text = strings.Join(values, ", ")
		}
		if rt.holdsSecret(text) || name == "Authorization" && rt.challenge != "" {
			continue
		}
		name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
		name = letters.ReplaceAllStringFunc(name, func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
		text, _ = charmap.ISO8859_1.NewDecoder().String(text)  // every byte is a character
		decoded, _ := new(mime.WordDecoder).DecodeHeader(text) // in an unknown charset, it stays as it came
		kept[name] = printable(cmp.Or(decoded, text))
	}
	return kept
}
