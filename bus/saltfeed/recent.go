package saltfeed

import (
	"strings"
)

const generationSize = 4096

// A recent is a map that keeps at least its last generationSize keys, and at most twice that.
type recent[V any] struct{ young, old map[string]V }

func (r *recent[V]) get(key string) V {
	if v, ok := r.young[key]; ok {
		return v
	}
	return r.old[key]
}

func (r *recent[V]) put(key string, v V) {
	if r.young == nil || len(r.young) >= generationSize {
		r.old = r.young
		r.young = map[string]V{}
	}
	r.young[strings.Clone(key)] = v // the key may be a part of a much longer string
}
