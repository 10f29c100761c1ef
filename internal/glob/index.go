package glob

import "iter"

// An Index holds one value per pattern, and finds the patterns that a text
// matches without trying them all. The zero Index is empty. Reads may be concurrent.
type Index[V any] struct {
	byPrefix map[string]map[string]V
	lengths  map[int]int // how many prefixes there are of each length
}

// Get returns the value of pattern.
func (x *Index[V]) Get(pattern string) V { return x.byPrefix[Prefix(pattern)][pattern] }

// Put sets the value of pattern.
func (x *Index[V]) Put(pattern string, v V) {
	if x.byPrefix == nil {
		x.byPrefix, x.lengths = map[string]map[string]V{}, map[int]int{}
	}
	prefix := Prefix(pattern)
	if x.byPrefix[prefix] == nil {
		x.byPrefix[prefix] = map[string]V{}
		x.lengths[len(prefix)]++
	}
	x.byPrefix[prefix][pattern] = v
}

// Delete removes pattern.
func (x *Index[V]) Delete(pattern string) {
	prefix := Prefix(pattern)
	patterns := x.byPrefix[prefix]
	if delete(patterns, pattern); patterns == nil || len(patterns) > 0 {
		return
	}
	delete(x.byPrefix, prefix)
	if x.lengths[len(prefix)]--; x.lengths[len(prefix)] == 0 {
		delete(x.lengths, len(prefix))
	}
}

// Matching yields the value of every pattern that s matches, in no set order.
func (x *Index[V]) Matching(s string) iter.Seq[V] {
	return func(yield func(V) bool) {
		for n := range x.lengths {
			if n > len(s) {
				continue
			}
			for pattern, v := range x.byPrefix[s[:n]] {
				if Match(pattern[n:], s[n:]) && !yield(v) {
					return
				}
			}
		}
	}
}
