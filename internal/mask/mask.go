// Package mask hides credentials from what people see.
//
// Value and Text go by the names of keys, such as password and token, and are
// for display only. A Scrubber goes by the known values of configured secrets,
// and is applied before anything is stored.
package mask

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/natron/natron/internal/value"
)

// Hidden stands in for a masked value.
const Hidden = "********"

const words = `(?:passw(?:or)?d|passphrase|secret|token|credential|authorization|cookie|(?:api|access|private)[_-]?key|(?:\b|_)(?:pass|pwd|priv)\b)`

var (
	sensitive = regexp.MustCompile(`(?i)` + words)
	// A key, perhaps quoted, and its separator: YAML, JSON, Python, ini or a URL query.
	assignment  = regexp.MustCompile(`(?i)[\w.-]*` + words + `[\w.-]*\\?["']?[ \t]*(?::[ \t]+|:$|=[ \t]*)|[\w.-]*` + words + `[\w.-]*\\?["']:`)
	urlPassword = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s@]+@`)
	privateKey  = regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)
)

// Value returns a copy of event data in which all that lies under a sensitive
// key is Hidden, and every other string has been through Text. Booleans and
// nulls hide nothing, so they stay.
func Value(v any) any {
	rewriter := value.Rewriter{Leaf: maskLeaf, Entry: hideIfSensitive}
	return rewriter.Rewrite(v)
}

func maskLeaf(leaf any) any {
	switch leaf := leaf.(type) {
	case string:
		return Text(leaf)
	case value.Lazy:
		return value.Filter(leaf, Value)
	}
	return leaf
}

func hideIfSensitive(key string, v any) (replacement any, replaced bool) {
	isSensitive := mentions(key) && sensitive.MatchString(key)
	if !isSensitive || isRecord(key, v) {
		return nil, false
	}
	return value.Rewrite(v, hideLeaf), true
}

func hideLeaf(leaf any) any {
	switch leaf.(type) {
	case nil, bool:
		return leaf
	}
	return Hidden
}

// isRecord tells a key that names a state or a minion ("token-server01") from
// one that names a credential. Hiding those would hide why a job failed.
func isRecord(key string, v any) bool {
	has := func(k string) (ok bool) {
		switch v := v.(type) {
		case map[string]any:
			_, ok = v[k]
		case value.Map:
			_, ok = v.Get(k)
		}
		return ok
	}
	return strings.Contains(key, "_|-") || has("status") && has("jid")
}

// mentions spares most text the regular expressions.
func mentions(s string) bool {
	s = strings.ToLower(s)
	for _, stem := range []string{"pass", "pwd", "secret", "token", "credential", "authorization", "cookie", "key", "priv"} {
		if strings.Contains(s, stem) {
			return true
		}
	}
	return false
}

// JSON is Value for JSON text. Key order is kept.
func JSON(text json.RawMessage) json.RawMessage {
	if s := string(text); !mentions(s) && !strings.Contains(s, "://") && !strings.Contains(s, hunkStart) && !strings.Contains(s, `\u`) {
		return text
	}
	return rewriteJSON(text, Value)
}

func rewriteJSON(text json.RawMessage, rewrite func(any) any) json.RawMessage {
	v, err := value.DecodeOrdered(text)
	if err == nil {
		text, err = value.Encode(rewrite(v))
	}
	if err != nil {
		return json.RawMessage(`"` + Hidden + `"`)
	}
	return text
}
