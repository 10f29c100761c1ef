package event

import "strings"

const cachedReturnPrefix = OwnPrefix + "/job/"

// CachedReturnTag returns the tag under which Natron stores a return that it has missed,
// and then read from the master's job cache. It is not Salt's own tag, since rules on
// that would run twice if the master's event came after all.
func CachedReturnTag(jid, minion string) string { return cachedReturnPrefix + jid + "/ret/" + minion }

// IsCachedReturn reports whether e is such a return.
func IsCachedReturn(e Event) bool {
	return e.Source == SourceNatron && strings.HasPrefix(e.Tag, cachedReturnPrefix)
}
