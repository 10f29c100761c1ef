package ruleset

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/suggest"
)

// A tagShape is the parts of one of Salt's own tags.
type tagShape []string

// The parts of a tagShape that vary.
const (
	onePart  = "<id>"
	anyParts = "<rest>" // the last, which may be empty or hold more slashes
)

var saltTags = shapesOf(
	"salt/auth",
	"salt/key",
	"salt/minion/<id>/start",
	"salt/syndic/<id>/start",
	"salt/job/<id>/new|publish|error",
	"salt/job/<id>/ret|start/<id>",
	"salt/job/<id>/prog|sub/<id>/<rest>",
	"salt/run|wheel/<id>/new|ret",
	"salt/run/<id>/progress|print|args",
	"salt/presence/present|change",
	"salt/state_result/<id>/<id>/<rest>",
	"salt/queue/<id>/process",
	"salt/fileserver/<id>/update",
	"salt/netapi/hook",
	"salt/netapi/hook/<rest>",
	"salt/engine|engines|stats|batch/<rest>",
	"salt/cloud/<id>/creating|requesting|querying|waiting_for_ssh|deploying|created|destroying|destroyed",
	"salt/cloud/<id>/requesting/failed",
	"salt/beacon/<id>/btmp|cert_info|diskusage|inotify|journald|load|log|memusage|network_info|network_settings/<rest>",
	"salt/beacon/<id>/pkg|ps|service|sh|status|swapusage|watchdog|wtmp/<rest>",
	"salt/beacon/<id>/<id>/<rest>",
)

// shapesOf makes one shape for each way to choose among the parts that a | divides.
func shapesOf(specs ...string) []tagShape {
	var all []tagShape
	for _, spec := range specs {
		shapes := []tagShape{nil}
		for part := range strings.SplitSeq(spec, "/") {
			var longer []tagShape
			for _, shape := range shapes {
				for choice := range strings.SplitSeq(part, "|") {
					longer = append(longer, append(slices.Clone(shape), choice))
				}
			}
			shapes = longer
		}
		all = append(all, shapes...)
	}
	return all
}

// lintSaltTag warns of a pattern that matches none of Salt's own tags, and is one slip from doing so.
func (l *loader) lintSaltTag(pos diagnostic.Pos, pattern string) {
	parts := strings.Split(pattern, "/")
	if slices.ContainsFunc(saltTags, func(s tagShape) bool { return s.fits(parts) }) {
		return
	}
	for _, mend := range []func(tagShape, []string) []string{respell, addPart, dropPart} {
		for _, shape := range saltTags {
			if mended := mend(shape, parts); mended != nil {
				l.problems.Warnf(pos, "Salt sends no tag that fits %q: did you mean %q?", pattern, strings.Join(mended, "/"))
				return
			}
		}
	}
}

// fits compares part with part. Only a * at the pattern's end is taken to cross a slash.
func (s tagShape) fits(parts []string) bool {
	for i, part := range parts {
		switch {
		case i == len(s):
			return false
		case s[i] == anyParts:
			return true
		case s[i] != onePart && !expression.IsTemplate(part) && !glob.Match(part, s[i]):
			return false
		}
	}
	return len(parts) == len(s) || strings.HasSuffix(parts[len(parts)-1], "*")
}

func (s tagShape) varies(i int) bool { return s[i] == onePart || s[i] == anyParts }

// respell mends one word, as in salt/minon/*/start or salt/job/*/return/*.
func respell(s tagShape, parts []string) []string {
	for i := range min(len(s), len(parts)) {
		if s.varies(i) || !isMisspelt(parts[i], s[i]) {
			continue
		}
		mended := slices.Clone(parts)
		mended[i] = s[i]
		if s.fits(mended) {
			return mended
		}
		return addPart(s, mended)
	}
	return nil
}

// isMisspelt also takes in another form of the word, such as started for start.
func isMisspelt(word, known string) bool {
	ending, isLonger := strings.CutPrefix(word, known)
	isOtherForm := isLonger && slices.Contains([]string{"ed", "up", "ner", "urn", "urns"}, ending)
	return isOtherForm || suggest.IsTypo(word, known)
}

// addPart puts in an id that was left out, as in salt/minion/start or salt/job/*/ret.
func addPart(s tagShape, parts []string) []string {
	for i := 1; i < len(s) && i <= len(parts); i++ {
		followsItsWord := parts[i-1] == s[i-1]
		restIsInPlace := i == len(parts) && i == len(s)-1 || i < len(parts) && i+1 < len(s) && parts[i] == s[i+1]
		if !s.varies(i) || !followsItsWord || !restIsInPlace {
			continue
		}
		if mended := slices.Insert(slices.Clone(parts), i, "*"); s.fits(mended) {
			return mended
		}
	}
	return nil
}

// dropPart takes off a slash at either end, or a /* after the tag's last word, as in salt/key/*.
func dropPart(s tagShape, parts []string) []string {
	last := len(parts) - 1
	switch {
	case last > 1 && parts[0] == "" && parts[1] == s[0] && s.fits(parts[1:]):
		return parts[1:]
	case last != len(s) || parts[last] != "" && parts[last] != "*":
		return nil
	case parts[last-1] == s[last-1] && s.fits(parts[:last]):
		return parts[:last]
	}
	return nil
}
