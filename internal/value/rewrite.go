package value

// A Rewriter copies event data, changing parts of it on the way. Only Leaf is required.
type Rewriter struct {
	// Leaf replaces everything that is not a list or a map.
	Leaf func(any) any
	// Key replaces each key of a map.
	Key func(string) string
	// Entry sees each value of a map first. What it replaces is not looked into.
	Entry func(key string, v any) (replacement any, replaced bool)
}

// Rewrite returns the changed copy of v.
func (r Rewriter) Rewrite(v any) any {
	switch v := v.(type) {
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = r.Rewrite(item)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[r.key(key)] = r.entry(key, item)
		}
		return out
	case Map:
		out := make(Map, len(v))
		for i, p := range v {
			out[i] = Pair{Key: r.key(p.Key), Value: r.entry(p.Key, p.Value)}
		}
		return out
	}
	return r.Leaf(v)
}

func (r Rewriter) key(key string) string {
	if r.Key == nil {
		return key
	}
	return r.Key(key)
}

func (r Rewriter) entry(key string, v any) any {
	if r.Entry != nil {
		if replacement, replaced := r.Entry(key, v); replaced {
			return replacement
		}
	}
	return r.Rewrite(v)
}

// Rewrite returns a copy of v in which leaf has replaced everything that is
// not a list or a map.
func Rewrite(v any, leaf func(any) any) any {
	return Rewriter{Leaf: leaf}.Rewrite(v)
}

// RewriteText returns a copy of v in which change has replaced every string and key.
func RewriteText(v any, change func(string) string) any {
	return Rewriter{Leaf: OnStrings(change), Key: change}.Rewrite(v)
}

// OnStrings returns a Leaf that changes strings, and keeps all else.
func OnStrings(change func(string) string) func(any) any {
	return func(leaf any) any {
		if s, ok := leaf.(string); ok {
			return change(s)
		}
		return leaf
	}
}
