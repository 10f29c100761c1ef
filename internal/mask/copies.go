package mask

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natron/natron/internal/value"
)

// Copies are values that are masked where they came from, and that a rule has taken
// somewhere else, where no name may give them away. They travel with the step that
// took them, and are hidden by value in all that people see of it. The list is
// sorted, is stored, and is never changed in place.
type Copies []string

const (
	// maxCopies bounds the bytes of one list.
	maxCopies = 16 << 10
	// minInsideWord is the length from which a copy is hidden even inside a longer word.
	minInsideWord = 4
	// minOfNamed is the length from which a value is a copy although its name went with it.
	minOfNamed = 8
)

// everything takes the place of a list that is too large. The empty string stands in all text.
var everything = Copies{""}

func (c Copies) isEverything() bool { return len(c) > 0 && c[0] == "" }

func newCopies(texts []string) Copies {
	slices.Sort(texts)
	texts = slices.Compact(texts)
	copies := Copies(texts)
	if copies.Size() > maxCopies || copies.isEverything() {
		return everything
	}
	return copies
}

// Size returns the bytes of the copies.
func (c Copies) Size() int {
	size := 0
	for _, text := range c {
		size += len(text)
	}
	return size
}

// Between returns what plain gives away and masked does not. Both are the value of one
// expression, the second as it comes out when all that it reads is masked.
func Between(plain, masked any) Copies {
	all := between(plain, masked)
	if len(all) == 0 {
		return nil
	}
	// Those that their names still hide may yet come back in an answer. But a whole
	// return has many, such as the values in its diffs, and they would garble all else.
	exposed := between(Value(plain), Value(masked))
	isCommon := func(text string) bool { return len(text) < minOfNamed }
	if copies := exposed.With(slices.DeleteFunc(slices.Clone(all), isCommon)); !copies.isEverything() {
		return copies
	}
	return exposed
}

func between(plain, masked any) Copies {
	d := difference{shown: map[string]bool{}}
	note := func(text string) string {
		d.shown[text] = true
		return text
	}
	value.Rewriter{Key: note, Leaf: func(leaf any) any { return note(textOf(leaf)) }}.Rewrite(masked)
	d.compare(plain, masked)
	return newCopies(d.found)
}

// textOf returns "" for a leaf that cannot be a credential.
func textOf(leaf any) string {
	switch leaf := leaf.(type) {
	case string:
		return leaf
	case int, uint64, float64:
		return fmt.Sprint(leaf)
	}
	return ""
}

type difference struct {
	// shown has all text of the masked value. What has only moved is no copy.
	shown map[string]bool
	found []string
}

func (d *difference) compare(plain, masked any) {
	switch plain := plain.(type) {
	case []any:
		others, _ := masked.([]any)
		for i, item := range plain {
			var other any
			if i < len(others) {
				other = others[i]
			}
			d.compare(item, other)
		}
	case map[string]any:
		for key, item := range plain {
			d.compareEntry(key, item, masked)
		}
	case value.Map:
		for _, p := range plain {
			d.compareEntry(p.Key, p.Value, masked)
		}
	default:
		d.compareText(textOf(plain), textOf(masked))
	}
}

func (d *difference) compareEntry(key string, item, masked any) {
	shownKey := maskKey(key)
	other, isPresent := getterOf(masked)(shownKey)
	if !isPresent && masked != nil {
		shownKey = ""
	}
	d.compareText(key, shownKey)
	d.compare(item, other)
}

func (d *difference) compareText(plain, masked string) {
	if plain == masked || d.shown[plain] {
		return
	}
	gaps, isAligned := Gaps(plain, masked)
	if !isAligned {
		gaps = []string{plain}
	}
	for _, gap := range gaps {
		if bare := strings.Trim(gap, quotes+blanks+"\n"); bare != "" && bare != Hidden {
			d.found = append(d.found, bare)
		}
	}
}

// Gaps returns what stands in plain for each Hidden of masked, if the rest of them is alike.
func Gaps(plain, masked string) (gaps []string, isAligned bool) {
	pieces := strings.Split(masked, Hidden)
	if len(pieces) == 1 {
		return nil, plain == masked
	}
	rest, beginsAlike := strings.CutPrefix(plain, pieces[0])
	rest, endsAlike := strings.CutSuffix(rest, pieces[len(pieces)-1])
	if !beginsAlike || !endsAlike {
		return nil, false
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		gap, after, isFound := strings.Cut(rest, piece)
		if !isFound {
			return nil, false
		}
		gaps = append(gaps, gap)
		rest = after
	}
	return append(gaps, rest), true
}

// With returns the copies of both lists.
func (c Copies) With(others Copies) Copies {
	switch {
	case len(others) == 0:
		return c
	case len(c) == 0:
		return others
	}
	return newCopies(slices.Concat(c, others))
}

// In returns those of the copies that stand in one of the JSON texts.
func (c Copies) In(texts ...json.RawMessage) Copies {
	if len(c) == 0 {
		return nil
	}
	var all []byte
	for _, text := range texts {
		all = append(all, text...)
		for part := range value.Strings(text) {
			all = append(all, part...)
		}
	}
	whole := string(all)
	isThere := func(form string) bool { return strings.Contains(whole, form) }
	return slices.DeleteFunc(slices.Clone(c), func(text string) bool { return !slices.ContainsFunc(copyForms(text), isThere) })
}

// copyForms adds how errors quote a value, and the lines of one that has several.
func copyForms(text string) []string {
	if len(text) < minInsideWord {
		return []string{text}
	}
	quoted := strconv.Quote(text)
	forms := append(formsOf(text), quoted[1:len(quoted)-1], strings.Join(strings.Fields(text), " "))
	if strings.Contains(text, "\n") {
		const minLine = 16
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= minLine {
				forms = append(forms, line)
			}
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// hider returns a function that hides the copies in text.
func (c Copies) hider() func(string) string {
	if c.isEverything() {
		return func(string) string { return Hidden }
	}
	var forms []string
	short := map[string]bool{}
	for _, text := range c {
		if len(text) < minInsideWord {
			short[text] = true
		} else {
			forms = append(forms, copyForms(text)...)
		}
	}
	long := newDictionary(forms)
	return func(text string) string { return hideWords(long.scrub(text), short) }
}

func hideWords(text string, words map[string]bool) string {
	switch {
	case len(words) == 0:
		return text
	case words[text]:
		return Hidden
	}
	isInWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	out := editor{text: text}
	start := 0
	for end, r := range text + " " {
		if isInWord(r) {
			continue
		}
		if words[text[start:end]] {
			out.hide(start, end)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		start = end + size
	}
	return out.String()
}

// Text hides the copies in text.
func (c Copies) Text(text string) string {
	if len(c) == 0 || text == "" {
		return text
	}
	return c.hider()(text)
}

// Mask is Value, and hides the copies too.
func (c Copies) Mask(v any) any {
	if len(c) == 0 {
		return Value(v)
	}
	return Value(c.rewriter().Rewrite(v))
}

func (c Copies) rewriter() *value.Rewriter {
	hide := c.hider()
	r := &value.Rewriter{}
	r.Key = func(key string) string {
		// Somebody's password may be "id" or "status", and the data must keep its shape.
		isFieldName := len(key) <= 12 && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") == ""
		if isFieldName {
			return key
		}
		return hide(key)
	}
	r.Leaf = func(leaf any) any {
		if lazy, isLazy := leaf.(value.Lazy); isLazy {
			return value.Filter(lazy, r.Rewrite)
		}
		text := textOf(leaf)
		if shown := hide(text); text != "" && shown != text {
			return shown
		}
		return leaf
	}
	return r
}

// MaskJSON is Mask for JSON text.
func (c Copies) MaskJSON(text json.RawMessage) json.RawMessage {
	if len(c) == 0 || len(text) == 0 {
		return JSON(text)
	}
	return rewriteJSON(text, c.Mask)
}

// MaskError returns err, with the copies hidden in its text.
func (c Copies) MaskError(err error) error {
	if len(c) == 0 || err == nil {
		return err
	}
	return &maskedError{text: c.Text(err.Error()), cause: err}
}

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }
