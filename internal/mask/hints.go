package mask

import (
	"maps"
	"slices"
	"strings"
)

// hints are pieces of text, one of which stands in all that could be masked. Looking
// for them takes one pass and no memory, and spares most text all other work.
type hints struct {
	// byStart has, for two bytes in lower case, the place in groups of the pieces that begin with them.
	byStart [1 << 16]uint8
	groups  [][]string
}

var (
	nameHints    = newHints(nameStems)
	commandHints = newHints(nameStems, slices.Collect(maps.Keys(programs)))
	shapeHints   = newHints(shapeStems)
	textHints    = newHints(nameStems, slices.Collect(maps.Keys(programs)), shapeStems, []string{"://", hunkStart})
	callHints    = newHints(saltFunctionNames())
)

// newHints takes pieces of two bytes or more.
func newHints(lists ...[]string) *hints {
	h := &hints{groups: [][]string{nil}}
	for _, piece := range slices.Concat(lists...) {
		start := startOf(piece)
		if h.byStart[start] == 0 {
			h.byStart[start] = uint8(len(h.groups))
			h.groups = append(h.groups, nil)
		}
		group := &h.groups[h.byStart[start]]
		*group = append(*group, piece)
	}
	return h
}

func startOf(s string) uint16 {
	const lowerCase = 0x2020 // other bytes are changed too, which only costs a closer look
	return uint16(s[0])<<8 | uint16(s[1]) | lowerCase
}

// in reports whether s holds one of the hints, in any case.
func (h *hints) in(s string) bool {
	for ; len(s) >= 2; s = s[1:] {
		group := h.byStart[startOf(s)]
		if group == 0 {
			continue
		}
		for _, piece := range h.groups[group] {
			if len(piece) <= len(s) && strings.EqualFold(s[:len(piece)], piece) {
				return true
			}
		}
	}
	return false
}
