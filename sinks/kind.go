package sinks

import (
	"strings"
	"time"

	"github.com/natron/natron/internal/duration"
)

// A Kind describes a kind of step to the rule loader.
type Kind struct {
	Name string // the step's key in a rule
	Doc  string // one sentence, for editors
	Keys []Key
	// Result, if set, lists the fields of the step's result, so that a mistyped one is noticed.
	Result []string

	// Prepare escapes filled-in text for where it will land, and refuses what
	// cannot be sent. It gets every string, at any depth, as a Text, with required
	// keys present and types checked. A Text that it leaves is joined as it is.
	// Prepare does no I/O: `natron plan` shows what it returns. It may be nil.
	Prepare func(Args) (Args, error)

	// Check finds mistakes when the rule loads. It gets the keys that are written,
	// strings as string, and nil for a value that holds an expression. It may be nil.
	Check func(Args) error

	// Shown says that people read what the step sends, so credentials are masked
	// before its keys are filled in.
	Shown bool

	// Verdicts says that the step needs only the verdicts of the Salt returns that it
	// awaits. Those events then come with a Verdict in place of their Data.
	Verdicts bool

	// Unavailable, if not empty, says which setting is missing. Rules that use the
	// step load with that as a warning, and the step fails with it.
	Unavailable string
}

// A Key is one key of a step.
type Key struct {
	Name     string
	Doc      string // one sentence, for editors
	Type     Type
	Required bool
	// Default is used if the key is absent, written as in a rule: true, "30s",
	// "${{ minion }}".
	Default any
	// DefaultMayBeNil leaves the key out if Default is filled in as nil, which else fails the step.
	DefaultMayBeNil bool
	// OneOf, if set, lists the values that a String may have.
	OneOf []string
	// FromEvent says that the value mostly comes from the event. A bare name such
	// as minion, written where ${{ minion }} was meant, then gets a warning.
	FromEvent bool
	// Warning, if not empty, is given for each step that has the key, as when a setting that it needs is missing.
	Warning string
}

// A Type is the set of types that a key's value may have.
type Type uint

// Types combine with |. The zero Type allows anything.
const (
	String   Type = 1 << iota // a number or boolean given instead becomes text
	Bool                      // read with Args.Bool
	Int                       // read with Args.Int
	Duration                  // read with Args.Duration
	List                      // []any
	Map                       // map[string]any
	StepID                    // the id of an earlier step of the same kind
)

// Args holds a step's keys. The values are event data.
type Args map[string]any

// String returns the text under key, or "".
func (a Args) String(key string) string {
	if t, ok := a[key].(Text); ok {
		return t.String()
	}
	s, _ := a[key].(string)
	return s
}

// Bool returns the boolean under key, or false.
func (a Args) Bool(key string) bool {
	b, _ := a[key].(bool)
	return b
}

// Int returns the integer under key, or 0.
func (a Args) Int(key string) int {
	n, _ := a[key].(int)
	return n
}

// Duration returns the duration under key, or 0.
func (a Args) Duration(key string) time.Duration {
	d, _ := duration.Parse(a.String(key)) // checked when the key was filled in
	return d
}

// A Text is a string that knows which of its parts the rule's author wrote.
type Text []Span

// A Span is one part of a Text.
type Span struct {
	Text string
	// Filled marks text from an expression, which must stay text. What the author
	// wrote, or passed through raw(), is not Filled.
	Filled bool
}

// String joins the spans as they are.
func (t Text) String() string { return t.Escape(func(s string) string { return s }) }

// Escape joins the spans, passing the filled ones through escape.
func (t Text) Escape(escape func(string) string) string {
	var b strings.Builder
	for _, span := range t {
		if span.Filled {
			span.Text = escape(span.Text)
		}
		b.WriteString(span.Text)
	}
	return b.String()
}
