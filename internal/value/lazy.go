package value

// A Lazy stands for a large value that is read only if it is needed. In event
// data it may be the value of a mapping's entry, and nothing else. It must be
// comparable, as a pointer is.
type Lazy interface {
	// Load reads the value afresh. size is about the bytes of its JSON.
	Load() (v any, size int, err error)
}

// NewLazy returns a Lazy that calls load.
func NewLazy(load func() (v any, size int, err error)) Lazy { return &lazyFunc{load: load} }

type lazyFunc struct {
	load func() (v any, size int, err error)
}

func (f *lazyFunc) Load() (v any, size int, err error) { return f.load() }

// Filter returns a Lazy whose value goes through change as it is loaded.
func Filter(lazy Lazy, change func(any) any) Lazy {
	return &filtered{source: lazy, change: change}
}

type filtered struct {
	source Lazy
	change func(any) any
}

func (f *filtered) Load() (v any, size int, err error) {
	v, size, err = f.source.Load()
	if err != nil {
		return nil, 0, err
	}
	return f.change(v), size, nil
}

// Unfiltered returns the Lazy behind any calls of Filter.
func Unfiltered(lazy Lazy) Lazy {
	if f, isFiltered := lazy.(*filtered); isFiltered {
		return Unfiltered(f.source)
	}
	return lazy
}

// FilterText passes text that is about the value of lazy through the same filters.
func FilterText(lazy Lazy, text string) string {
	f, isFiltered := lazy.(*filtered)
	if !isFiltered {
		return text
	}
	changed, _ := f.change(FilterText(f.source, text)).(string)
	return changed
}

// LoadAll returns a copy of v in which every Lazy has given way to its value.
func LoadAll(v any) (any, error) {
	var err error
	loaded := Rewrite(v, func(leaf any) any {
		if lazy, isLazy := leaf.(Lazy); isLazy && err == nil {
			leaf, _, err = lazy.Load()
		}
		return leaf
	})
	return loaded, err
}
