package webhook

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/value"
)

const (
	maxHeaders = 32 << 10 // every event of a batch has a copy
	// trimmedBody is how much stays of a body that has no room beside its post.
	trimmedBody = 1 << 10
	// A secret shorter than minSecret is in innocent headers by chance.
	minSecret = 8
)

// Senders add credentials beside the one that is checked: Gitea signs in four
// headers, and a proxy may add its own.
var credentialWords = []string{
	"authorization", "cookie", "signature", "hmac", "token", "secret", "password", "credential", "jwt",
	"apikey", "api-key", "api_key", "authkey", "auth-key", "auth_key", "accesskey", "access-key", "access_key",
}

var endsInAuth = regexp.MustCompile(`\bauth$`)

// namesCredential is not one regular expression, as that would cost more than all the rest of reading a delivery.
func namesCredential(header string) bool {
	name := strings.ToLower(header)
	isInName := func(word string) bool { return strings.Contains(name, word) }
	return slices.ContainsFunc(credentialWords, isInName) || isInName("auth") && endsInAuth.MatchString(name)
}

// keptHeaders returns the event's headers.
func (rt *route) keptHeaders(r *http.Request) (json.RawMessage, error) {
	read := rt.headersLessCredentials
	if rt.saltAPI {
		read = rt.saltAPIHeaders
	}
	kept := read(r)
	if rt.isStamped {
		kept["Remote-Addr"] = remoteAddr(r)
	}
	headers, err := value.Encode(kept)
	if len(headers) > maxHeaders {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the headers are larger than the limit of 32 KiB")
	}
	return headers, err
}

func (rt *route) headersLessCredentials(r *http.Request) map[string]any {
	kept := map[string]any{"Host": printable(r.Host)}
	for name, values := range r.Header {
		text := strings.Join(values, ", ")
		if !rt.isCredential(name, text) {
			kept[name] = printable(text)
		}
	}
	return kept
}

func (rt *route) isCredential(header, text string) bool {
	return namesCredential(header) || strings.EqualFold(header, rt.header) || rt.holdsSecret(text)
}

func (rt *route) holdsSecret(text string) bool {
	if len(rt.secret) >= minSecret {
		return strings.Contains(text, rt.secret)
	}
	return rt.secret != "" && text == rt.secret
}

// fitsInTag is strict, as rules put parts of tags into paths and messages.
func fitsInTag(kind string) bool {
	climbs := slices.Contains(strings.Split(kind, "/"), "..")
	return !climbs && !strings.ContainsFunc(kind, unicode.IsControl)
}

func (h *handler) event(rt *route, m message, headers json.RawMessage) (bus.Event, error) {
	tag := rt.tag
	if m.kind != "" {
		if !fitsInTag(m.kind) {
			return bus.Event{}, fmt.Errorf("the event type or path %.60q cannot be part of a tag: it has a control character or a .. step", m.kind)
		}
		tag += "/" + m.kind
	}
	data, err := h.data(rt, m, headers)
	if err != nil {
		return bus.Event{}, err
	}
	if err := value.CheckDepth(data); err != nil {
		return bus.Event{}, err
	}
	e, err := event.NewFromCompact(bus.SourceWebhook, tag, data)
	if m.id != nil {
		e.ID = bus.DeriveID(append([]string{rt.name}, m.id...)...)
	}
	return e, err
}

// data returns {post, body, headers} as compact JSON, within the limit of an event. Since
// body repeats post it gives way first, and post only if it does not fit by itself.
func (h *handler) data(rt *route, m message, headers json.RawMessage) ([]byte, error) {
	room := bus.MaxEventSize - len(rt.frame(nil, nil, headers))
	var body []byte
	if len(m.post)+len(m.body) <= room {
		body, _ = value.Encode(m.body) // a string always encodes
	}
	if body == nil || len(m.post)+len(body) > room {
		body = trimText(m.body, trimmedBody)
	}
	if len(m.post)+len(body) > room {
		body = trimText(m.body, 0)
	}
	if len(m.post)+len(body) > room {
		post, err := value.DecodeOrdered(m.post)
		if err == nil {
			m.post, err = value.Trim(post, room-len(body))
		}
		if err != nil {
			return nil, err
		}
		h.log.Warn("webhook delivery is too large to store whole; its biggest values are trimmed", "endpoint", rt.name)
	}
	return rt.frame(m.post, body, headers), nil
}

// frame joins the parts of an event's data, each of which is JSON.
func (rt *route) frame(post, body, headers []byte) []byte {
	var stamp string
	if rt.isStamped {
		stamp = fmt.Sprintf(`,"_stamp":%q`, time.Now().UTC().Format(stampLayout))
	}
	if rt.saltAPI { // a reactor file that prints all the data shows the order
		return fmt.Appendf(nil, `{"body":%s,"post":%s,"headers":%s%s}`, body, post, headers, stamp)
	}
	return fmt.Appendf(nil, `{"post":%s,"body":%s,"headers":%s%s}`, post, body, headers, stamp)
}

// trimText returns, as JSON, the first bytes of text and a note of the rest.
func trimText(text string, keep int) []byte {
	kept := strings.ToValidUTF8(text[:min(keep, len(text))], "")
	encoded, _ := value.Encode(fmt.Sprintf("%s[%d bytes trimmed]", kept, len(text)-len(kept)))
	return encoded
}
