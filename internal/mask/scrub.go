package mask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/natron/natron/internal/value"
)

// A Scrubber removes the values of known secrets. A nil Scrubber removes nothing.
type Scrubber struct {
	forms    []string
	replacer *strings.Replacer
}

// NewScrubber returns a Scrubber for secrets, as they are and as they look
// once escaped for a URL or for JSON.
func NewScrubber(secrets []string) *Scrubber {
	var forms []string
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		quoted, _ := value.Encode(secret) // a string always encodes
		forms = append(forms, secret, string(quoted[1:len(quoted)-1]), url.QueryEscape(secret), url.PathEscape(secret),
			strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"))
	}
	if forms == nil {
		return nil
	}
	// Longest first, so that a secret which starts with another goes whole.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	forms = slices.Compact(forms)
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, Hidden)
	}
	return &Scrubber{forms, strings.NewReplacer(pairs...)}
}

// Text replaces each secret in text with Hidden.
func (s *Scrubber) Text(text string) string {
	if s == nil {
		return text
	}
	return s.replacer.Replace(text)
}

// Value is Text for every string and key in event data.
func (s *Scrubber) Value(v any) any {
	if s == nil {
		return v
	}
	return value.RewriteText(v, s.Text)
}

// JSON is Value for JSON text.
func (s *Scrubber) JSON(text json.RawMessage) json.RawMessage {
	if s == nil {
		return text
	}
	holds := func(form string) bool { return bytes.Contains(text, []byte(form)) }
	if !slices.ContainsFunc(s.forms, holds) && !holds(`\`) { // an escape can spell a secret
		return text
	}
	return rewriteJSON(text, s.Value)
}
