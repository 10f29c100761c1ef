package mask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/natron/natron/internal/value"
)

// A Scrubber removes the values of known secrets. It is safe for concurrent use.
// A nil Scrubber removes nothing.
type Scrubber struct {
	learning sync.Mutex
	known    atomic.Pointer[dictionary] // nil while there is no secret
}

// A dictionary has every form in which the secrets may be written. It never changes.
type dictionary struct {
	forms    []string
	replacer *strings.Replacer
	// needsEscapes says that JSON cannot hold some form as it is.
	needsEscapes bool
}

// NewScrubber returns a Scrubber for secrets, as they are and as they look
// once escaped for a URL or for JSON.
func NewScrubber(secrets []string) *Scrubber {
	s := &Scrubber{}
	s.Learn(secrets...)
	return s
}

// Learn adds secrets. None is ever forgotten, since one that has been replaced
// may still be valid, and may still come back in an answer.
func (s *Scrubber) Learn(secrets ...string) {
	s.learning.Lock()
	defer s.learning.Unlock()

	var forms []string
	if known := s.known.Load(); known != nil {
		forms = slices.Clone(known.forms)
	}
	for _, secret := range secrets {
		if secret != "" {
			forms = append(forms, formsOf(secret)...)
		}
	}
	if len(forms) > 0 {
		s.known.Store(newDictionary(forms))
	}
}

func formsOf(secret string) []string {
	quoted, _ := value.Encode(secret) // a string always encodes
	return []string{
		secret,
		string(quoted[1 : len(quoted)-1]),
		url.QueryEscape(secret),
		url.PathEscape(secret),
		strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"),
	}
}

func newDictionary(forms []string) *dictionary {
	// Longest first, so that a secret which starts with another goes whole.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	forms = slices.Compact(forms)
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, Hidden)
	}
	return &dictionary{
		forms:        forms,
		replacer:     strings.NewReplacer(pairs...),
		needsEscapes: strings.ContainsAny(strings.Join(forms, ""), "\"\\\b\f\n\r\t"),
	}
}

// dictionary returns nil if there is nothing to remove.
func (s *Scrubber) dictionary() *dictionary {
	if s == nil {
		return nil
	}
	return s.known.Load()
}

// Text replaces each secret in text with Hidden.
func (s *Scrubber) Text(text string) string {
	known := s.dictionary()
	if known == nil {
		return text
	}
	return known.scrub(text)
}

// Clean removes the known secrets from text, and masks what looks like any other.
func (s *Scrubber) Clean(text string) string { return Text(s.Text(text)) }

// scrub looks before it replaces, since the replacer is slow and always makes a copy.
func (d *dictionary) scrub(text string) string {
	holds := func(form string) bool { return strings.Contains(text, form) }
	const maxLookedFor = 100 // past this, one slow pass is quicker than one for each
	if len(d.forms) <= maxLookedFor && !slices.ContainsFunc(d.forms, holds) {
		return text
	}
	return d.replacer.Replace(text)
}

// Value is Text for every string and key in event data.
func (s *Scrubber) Value(v any) any {
	known := s.dictionary()
	if known == nil {
		return v
	}
	return value.RewriteText(v, known.scrub)
}

// JSON is Value for JSON text.
func (s *Scrubber) JSON(text json.RawMessage) json.RawMessage {
	known := s.dictionary()
	if known == nil {
		return text
	}
	if !known.isIn(text) && !known.isEscapedIn(text) {
		return text
	}
	return rewriteJSON(text, s.Value)
}

func (d *dictionary) isIn(text []byte) bool {
	return slices.ContainsFunc(d.forms, func(form string) bool { return bytes.Contains(text, []byte(form)) })
}

// isEscapedIn reports whether the escapes of JSON text spell a secret.
func (d *dictionary) isEscapedIn(text []byte) bool {
	hasOptionalEscape := bytes.Contains(text, []byte(`\u`)) || bytes.Contains(text, []byte(`\/`))
	if !hasOptionalEscape && !d.needsEscapes {
		return false
	}
	unquoted := make([]byte, 0, len(text))
	for part := range value.Strings(text) {
		unquoted = append(unquoted, part...)
	}
	return d.isIn(unquoted)
}
