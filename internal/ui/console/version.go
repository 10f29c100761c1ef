package console

import (
	"strings"

	"github.com/natron/natron/internal/event"
)

// A version marks a large part of a page, so that a refresh sends it only when it has
// changed. A template gives the part's element {{template "version" .}}, and leaves
// it empty if IsOnShow. static/fresh.js names the versions that it has.
type version struct {
	ID       string
	IsOnShow bool
}

const versionLength = 12

// versionOf takes all that decides how a part looks.
func (v visit) versionOf(content ...string) version {
	id := event.DeriveID(content...)[:versionLength]
	return version{ID: id, IsOnShow: strings.Contains(v.Header.Get("Natron-Versions"), id)}
}
