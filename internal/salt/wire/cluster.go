package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/event"
)

// PeerKey is what a peer of a master cluster adds to an event that another has passed on.
const PeerKey = "__peer_id"

// IsInCluster reports whether the master shares its events and jobs with peers.
func (c *Config) IsInCluster() bool { return c.option("cluster_id", "") != "" }

// EventID is the id under which a stamped event is stored. Every listener agrees on it,
// also beside another peer of a master cluster, and whoever fires an event knows it beforehand.
// e is what body decodes to.
func (c *Config) EventID(e Event, body []byte) string {
	if c.IsInCluster() {
		return event.DeriveID(e.Tag, e.Digest(PeerKey))
	}
	return event.DeriveID(string(body))
}

// ReceiverOf names the master that e was sent to, or gives "" if that cannot be told.
func (c *Config) ReceiverOf(e Event) string {
	if !c.IsInCluster() {
		return c.Name
	}
	own := c.option("id", "")
	if own == "" { // its peers then know it by a name that Salt has worked out
		return ""
	}
	return strings.TrimSuffix(cmp.Or(e.Text(PeerKey), own), "_master")
}

// Digest stands for the event's data without some top-level keys, in whatever order the rest come.
func (e Event) Digest(without ...string) string {
	var members []string
	for _, f := range e.fields {
		if !slices.Contains(without, e.keyOf(f)) {
			members = append(members, string(e.Data[f.key:f.end]))
		}
	}
	slices.Sort(members)
	return event.DeriveID(members...)
}
