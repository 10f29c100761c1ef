package http

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/natron/natron/sinks"
)

// hole stands for a filled span while the author's URL is taken apart.
const hole = "\x00"

var (
	// The scheme, user, host with port, path, and query with fragment.
	urlParts = regexp.MustCompile(`^((?i:https?)://)([^/?#]*@)?([^/?#]*)([^?#]*)(.*)$`)

	hostText  = regexp.MustCompile(`^[\w.-]+$`)
	wholeHost = regexp.MustCompile(`^([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?$`)
	ipv6Text  = regexp.MustCompile(`^[0-9A-Fa-f:.]+$`)
	portText  = regexp.MustCompile(`^\d+$`)
	// A hole that could lengthen the last label of the author's host, as in example.com${{ path }}.
	hostSuffix = regexp.MustCompile(`^[^:]*[A-Za-z0-9]\x00[^.]*$`)
	// What must be escaped even if the author wrote it. Given such a path, net/url
	// would encode it afresh and turn an escaped slash back into a real one.
	unsafeText = regexp.MustCompile(`[^\w\x00!#$%&'()*+,./:;=?@\[\]~-]`)

	errBadURL = errors.New("url: not a valid URL; look for a missing host, a bad port, a stray %, or a password that needs escaping")
)

// A filler puts the filled spans back, in order.
type filler []string

func (f *filler) next() (text string) {
	text, *f = (*f)[0], (*f)[1:]
	return text
}

// escaped fills part's holes with text in which no character has a meaning.
func (f *filler) escaped(part string) string {
	pieces := strings.Split(unsafeText.ReplaceAllStringFunc(part, escape), hole)
	for i := 1; i < len(pieces); i++ {
		pieces[i] = escape(f.next()) + pieces[i]
	}
	return strings.Join(pieces, "")
}

func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

// prepareURL escapes each filled span for the part of the URL that the author put
// it in. Its errors quote no more than a filled host.
func prepareURL(text sinks.Text) (string, error) {
	var fills filler
	frame := strings.TrimSpace(text.Escape(func(s string) string {
		fills = append(fills, s)
		return hole
	}))
	if strings.Count(frame, hole) != len(fills) || strings.ContainsFunc(frame, func(r rune) bool { return r != 0 && unicode.IsControl(r) }) {
		return "", errors.New("url: holds a newline or another control character")
	}
	parts := urlParts.FindStringSubmatch(frame)
	if parts == nil {
		if scheme, _, _ := strings.Cut(frame, "/"); strings.Contains(scheme, hole) {
			return "", errors.New("url: filled-in text may not choose the scheme; begin with http:// or https://, " +
				"or use raw() if the event's sender may be trusted with the whole address")
		}
		return "", errors.New("url: must begin with http:// or https://")
	}

	user := fills.escaped(parts[2])
	host, err := fills.host(parts[3])
	if err != nil {
		return "", err
	}
	path, err := fills.path(parts[4])
	if err != nil {
		return "", err
	}
	address := parts[1] + user + host + path + fills.escaped(parts[5])
	if u, err := url.Parse(address); err != nil || u.Hostname() == "" {
		return "", errBadURL
	}
	return address, nil
}

// host refuses what does not belong in a host, since a host has no escapes.
func (f *filler) host(part string) (string, error) {
	if hostSuffix.MatchString(part) && !strings.HasPrefix(part, "[") {
		return "", errors.New("url: filled-in text right after the host's name could name another host; put a / before it, or use raw()")
	}
	pieces := strings.Split(part, hole)
	host := pieces[0]
	for _, piece := range pieces[1:] {
		allowed, what := hostText, "host name"
		switch {
		case part == hole:
			allowed = wholeHost
		case strings.HasPrefix(host, "[") && !strings.Contains(host, "]"):
			allowed, what = ipv6Text, "IPv6 address"
		case strings.ContainsAny(host, ":]"):
			allowed, what = portText, "port"
		}
		text := f.next()
		if !allowed.MatchString(text) {
			if strings.ContainsAny(text, "@?") { // it may hold a password or a query
				return "", fmt.Errorf("url: the filled-in %s holds @ or ?", what)
			}
			return "", fmt.Errorf("url: the filled-in text %.80q is not a valid %s", text, what)
		}
		host += text + piece
	}
	return host, nil
}

// path keeps filled text inside its segment. Servers resolve dots even when they
// are escaped, and an empty segment would address the whole collection.
func (f *filler) path(part string) (string, error) {
	segments := strings.Split(part, "/")
	for i, segment := range segments {
		segments[i] = f.escaped(segment)
		if !strings.Contains(segment, hole) {
			continue
		}
		plain, err := url.PathUnescape(segments[i])
		switch {
		case err != nil:
			return "", errBadURL
		case plain == "":
			return "", errors.New("url: a filled-in part of the path is empty")
		case plain == "." || slices.Contains(strings.FieldsFunc(plain, func(r rune) bool { return r == '/' || r == '\\' }), ".."):
			return "", errors.New(`url: a filled-in part of the path is "." or climbs with ".."; use raw() if that is meant`)
		}
	}
	return strings.Join(segments, "/"), nil
}
