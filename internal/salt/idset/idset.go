// Package idset works on sets of ids that are kept as sorted lists, as they are saved and sent.
package idset

import "slices"

// Sorted returns a sorted copy of ids.
func Sorted(ids []string) []string { return slices.Sorted(slices.Values(ids)) }

// Union returns the ids that are in any of lists, sorted, once each.
func Union(lists ...[]string) []string { return slices.Compact(Sorted(slices.Concat(lists...))) }

// Has reports whether a sorted list holds id.
func Has(ids []string, id string) bool {
	_, found := slices.BinarySearch(ids, id)
	return found
}

// Without returns the ids that are not in others, or nil. Neither list need be sorted.
func Without(ids, others []string) []string {
	others = Sorted(others)
	var rest []string
	for _, id := range ids {
		if !Has(others, id) {
			rest = append(rest, id)
		}
	}
	return rest
}
