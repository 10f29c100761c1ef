package reaction

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/py"
)

// Salt gives a reaction with no `order` a number above all whole numbers that the
// others have, and counts `last` and negative numbers from lastOrder beyond that.
const lastOrder = 1_000_000

// sorted orders by `order`, then by client, name and function run together.
func (s *Set) sorted() []chunk {
	unordered := 1
	for _, c := range s.chunks {
		if n, ok := py.AsInt(c.get("order")); ok && n >= unordered {
			unordered = n + 100
		}
	}
	type rank struct {
		order float64
		label string
	}
	ranks := map[chunk]rank{}
	for _, c := range s.chunks {
		ranks[c] = rank{c.order(unordered), c.label()}
	}
	return slices.SortedStableFunc(slices.Values(s.chunks), func(a, b chunk) int {
		return cmp.Or(cmp.Compare(ranks[a].order, ranks[b].order), strings.Compare(ranks[a].label, ranks[b].label))
	})
}

// order returns the number that c is sorted by, given that of the unordered reactions.
func (c chunk) order(unordered int) float64 {
	order, isNumber := py.AsFloat(c.get("order"))
	switch word, _ := py.AsString(c.get("order")); {
	case word == "last":
		order = float64(unordered + lastOrder)
	case !isNumber && word != "first":
		order = float64(unordered)
	}
	order += float64(c.nameOrder) / 10000
	if order < 0 {
		order += float64(unordered + lastOrder)
	}
	return order
}

func (c chunk) label() string {
	return py.Str(c.get("state")) + py.Str(c.get("name")) + py.Str(c.get("fun"))
}

// sortKey is text that places c among the reactions of other files. What numbers
// those have is not known here, so the unordered go above any that is likely.
func (c chunk) sortKey() string {
	const unordered = math.MaxInt32
	bits := math.Float64bits(max(c.order(unordered), 0)) // which sort as the numbers do
	return fmt.Sprintf("%016x%s", bits, c.label())
}
