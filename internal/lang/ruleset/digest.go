package ruleset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/value"
)

// A digest changes whenever what a part of a rule does may have. An approval is
// stored with that of all it lets happen, so what goes into one must not change.
// Layout, quoting and comments do not count.

// digestOf returns the digest of some YAML, and of the vars that it uses.
func (l *loader) digestOf(nodes ...yamlfile.Node) string {
	var text strings.Builder
	for _, n := range nodes {
		writeCanonical(&text, n)
	}
	vars, _ := value.Encode(varsUsedBy(text.String(), l.opts.Vars)) // saving the rule reports what does not encode
	return event.DeriveID(text.String(), string(vars))
}

func writeCanonical(w *strings.Builder, n yamlfile.Node) {
	switch {
	case n.IsList():
		w.WriteString("[")
		for _, item := range n.Items() {
			writeCanonical(w, item)
		}
		w.WriteString("]")
	case n.IsMap():
		w.WriteString("{")
		for key, val := range n.Pairs() {
			writeCanonical(w, key)
			writeCanonical(w, val)
		}
		w.WriteString("}")
	case hasScalar(n):
		fmt.Fprintf(w, "%s %d:%s ", n.Tag(), len(n.Text()), n.Text())
	default:
		w.WriteString("~")
	}
}

var varsUse = regexp.MustCompile(`\bvars\b(?:\.([\pL\pN_]+))?|\$env\b`)

// varsUsedBy returns all the vars, unless text only ever names one as vars.NAME.
func varsUsedBy(text string, vars map[string]any) map[string]any {
	used := map[string]any{}
	for _, use := range varsUse.FindAllStringSubmatch(text, -1) {
		name := use[1]
		if name == "" {
			return vars
		}
		used[name] = vars[name]
	}
	return used
}

// noteDigest is for a step whose nested steps, and whose flow, have been read.
func (l *loader) noteDigest(s *Step, n yamlfile.Node) {
	parts := []string{l.digestOf(n)}
	s.Asks = s.Kind == KindApprove
	bodies := s.Bodies()
	if s.Flow != nil {
		bodies = append(bodies, &s.Flow.Body)
		parts = append(parts, s.Flow.digest)
	}
	for _, body := range bodies {
		for _, inner := range slices.Concat(body.Steps, body.OnFailure) {
			parts = append(parts, inner.digest)
			s.Asks = s.Asks || inner.Asks
		}
	}
	s.digest = event.DeriveID(parts...)
}

// DigestFrom returns the digest of a step and of all that can follow it in the body.
func (b *Body) DigestFrom(id string) string {
	var digests []string
	for _, s := range slices.Concat(b.Steps, b.OnFailure) {
		if s.ID == id || digests != nil {
			digests = append(digests, s.digest)
		}
	}
	return event.DeriveID(digests...)
}
