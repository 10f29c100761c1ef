// Package suggest helps with a mistyped name.
package suggest

import (
	"fmt"
	"slices"
	"strings"
)

// Instead ends an error message about an unknown name: with the nearest known
// name if one is near, or else with the whole list.
func Instead(name string, known []string) string {
	best := ""
	least := len(name)/3 + 2
	for _, k := range known {
		if len(name) > 2*len(k)+2 {
			continue
		}
		if d := distance(strings.ToLower(name), k); d < least {
			best = k
			least = d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) == 0:
		return "there are none"
	}
	return "use one of " + strings.Join(slices.Sorted(slices.Values(known)), ", ")
}

// IsTypo reports whether word is not known, but only one slip away from it: a
// letter too many, too few, wrong or swapped, or the wrong case.
func IsTypo(word, known string) bool {
	const shortest = 3 // shorter words are all near each other
	if word == known || len(word) > len(known)+1 {
		return false
	}
	slips := distance(strings.ToLower(word), known)
	return slips == 0 || slips == 1 && max(len(word), len(known)) >= shortest
}

// distance counts the edits from a to b. Swapping neighbours is one edit.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-1][j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
