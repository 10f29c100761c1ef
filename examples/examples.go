// Package examples holds set-ups to copy, and embeds those that commands write out.
package examples

import "embed"

// Kubernetes holds the folder kubernetes, which `natron demo` runs. The patterns
// leave out what running it in place creates, such as the admin token.
//
//go:embed kubernetes/events.jsonl kubernetes/rules kubernetes/reclass/classes
var Kubernetes embed.FS
