package py

import (
	"slices"
	"strings"
)

// A Text is a str that the template's author wrote, apart from its holes.
// Being the author's has to be earned: any operation that does not track holes
// returns a plain string, all of which counts as the event's.
type Text struct {
	S     string
	Holes []Hole
	// Markup marks markupsafe's subclass of str, which Salt's json and yaml
	// filters return, and which escapes whatever is added to it.
	Markup bool
}

// A Hole is a stretch of a Text that may have come from an event.
type Hole struct {
	Start, End int
	// Source, if not nil, is the value that the stretch spells out.
	Source Value
}

// Literal returns s as the author's own text.
func Literal(s string) *Text { return &Text{S: s} }

// ToText is str(v), with holes.
func ToText(v Value) *Text {
	switch v := v.(type) {
	case *Text:
		return v
	case string:
		return &Text{S: v, Holes: []Hole{{End: len(v)}}}
	}
	return Spelling(Str(v), v)
}

// Spelling returns s, which is v written out in some notation.
func Spelling(s string, v Value) *Text {
	if Authored(v) {
		return Literal(s)
	}
	return &Text{S: s, Holes: []Hole{{End: len(s), Source: v}}}
}

// AsMarkup returns a str as Markup.
func AsMarkup(v Value) *Text {
	t := *ToText(v)
	t.Markup = true
	return &t
}

// IsMarkup reports whether v is Markup.
func IsMarkup(v Value) bool {
	t, ok := v.(*Text)
	return ok && t.Markup
}

var htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "'", "&#39;", `"`, "&#34;")

// Escape is markupsafe.escape.
func Escape(v Value) *Text {
	if IsMarkup(v) {
		return ToText(v)
	}
	return AsMarkup(Derive(htmlEscaper.Replace(Str(v)), v))
}

// Authored reports whether no text in v can have come from an event.
func Authored(v Value) bool { return authored(v, &Walk{}) }

func authored(v Value, w *Walk) bool {
	w.Enter()
	defer w.Leave()
	foreign := func(item Value) bool { return !authored(item, w) }
	switch v := v.(type) {
	case string, *Iter, *View:
		return false
	case *Text:
		return len(v.Holes) == 0
	case *Dict:
		return !slices.ContainsFunc(v.keys, foreign) && !slices.ContainsFunc(v.values, foreign)
	case *List:
		return !slices.ContainsFunc(v.Items, foreign)
	case Tuple:
		return !slices.ContainsFunc(v, foreign)
	case Printable:
		return len(v.Text().Holes) == 0
	}
	return true
}

// Derive returns result, as the author's own if it is a string that was worked
// out from the author's values alone.
func Derive(result Value, from ...Value) Value {
	if s, ok := result.(string); ok && Authored(Tuple(from)) {
		return Literal(s)
	}
	return result
}

// Cut returns t.S[start:end] with its holes.
func (t *Text) Cut(start, end int) *Text {
	out := &Text{S: t.S[start:end], Markup: t.Markup}
	for _, h := range t.Holes {
		if h.Start < start || h.End > end {
			h.Source = nil
		}
		h.Start, h.End = max(h.Start, start)-start, min(h.End, end)-start
		if h.Start <= h.End {
			out.Holes = append(out.Holes, h)
		}
	}
	return out
}

// A Builder joins strs and keeps track of their holes.
type Builder struct {
	text  strings.Builder
	holes []Hole
}

// Len is the number of bytes so far.
func (b *Builder) Len() int { return b.text.Len() }

// Write adds the author's own text.
func (b *Builder) Write(s string) {
	CheckText(b.Len() + len(s))
	b.text.WriteString(s)
}

// Add adds str(v).
func (b *Builder) Add(v Value) {
	t := ToText(v)
	checkItems(len(b.holes) + len(t.Holes))
	for _, h := range t.Holes {
		b.holes = append(b.holes, Hole{h.Start + b.Len(), h.End + b.Len(), h.Source})
	}
	b.Write(t.S)
}

// Text returns what was built.
func (b *Builder) Text() *Text { return &Text{S: b.text.String(), Holes: b.holes} }

// Join is str(sep).join(map(str, items)).
func Join(sep Value, items []Value) *Text {
	var b Builder
	for i, item := range items {
		if i > 0 {
			b.Add(sep)
		}
		b.Add(item)
	}
	return b.Text()
}
