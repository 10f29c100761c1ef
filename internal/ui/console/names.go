package console

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/reactor"
)

// nameWidth is the length, in runes, past which a name is shortened.
const nameWidth = 32

// A shortName is a name, such as a host's, as a list shows it.
type shortName struct{ Full, Short string }

// Labels cuts the short name after each dot, which is where a line may break.
func (n shortName) Labels() []string { return strings.SplitAfter(n.Short, ".") }

// shortNames has the short forms of names that are shown together. Those keep the
// parts in which the names differ, so no two look alike.
type shortNames map[string]string

// Of returns a name for the template "name".
func (s shortNames) Of(name string) shortName {
	if short, isShortened := s[name]; isShortened {
		return shortName{Full: name, Short: short}
	}
	return shortName{Full: name, Short: name}
}

// word matches one word of a name with the marks that follow it. A long word, such as a hash, counts as several.
var word = regexp.MustCompile(`(?s)[\pL\pN]{1,12}[^\pL\pN]{0,2}|.`)

// A wordTrie holds names by their words. Where a node has several children, names differ.
type wordTrie map[string]wordTrie

func (t wordTrie) add(words []string) {
	for _, w := range words {
		if t[w] == nil {
			t[w] = wordTrie{}
		}
		t = t[w]
	}
}

// forks reports, for each word of a name, whether another name has a different one there.
func (t wordTrie) forks(words []string) []bool {
	forks := make([]bool, len(words))
	for i, w := range words {
		forks[i] = len(t) > 1
		t = t[w]
	}
	return forks
}

// shorten finds short forms for the long ones among names.
func shorten(names []string) shortNames {
	isLong := func(name string) bool { return utf8.RuneCountInString(name) > nameWidth }
	if !slices.ContainsFunc(names, isLong) {
		return nil
	}
	trie := wordTrie{}
	words := map[string][]string{}
	for _, name := range names {
		words[name] = word.FindAllString(name, -1)
		trie.add(words[name])
	}
	short := shortNames{}
	uses := map[string]int{}
	for name := range words {
		short[name] = elide(words[name], trie.forks(words[name]))
		uses[short[name]]++
	}
	for name := range short {
		if uses[short[name]] > 1 {
			short[name] = name
		}
	}
	return short
}

// elide leaves out words until the name fits or only its forks are left. Words
// without a digit go first, from the end, and the first word goes last.
func elide(words []string, forks []bool) string {
	var plain, numbered []int
	length := 0
	for i, w := range slices.Backward(words) {
		length += utf8.RuneCountInString(w)
		switch {
		case forks[i]:
		case i == 0 || strings.ContainsAny(w, "0123456789"):
			numbered = append(numbered, i)
		default:
			plain = append(plain, i)
		}
	}
	isLeftOut := make([]bool, len(words))
	const roomForGaps = 2
	if length > nameWidth {
		length += roomForGaps
	}
	for _, i := range slices.Concat(plain, numbered) {
		if length > nameWidth {
			isLeftOut[i] = true
			length -= utf8.RuneCountInString(words[i])
		}
	}

	var short strings.Builder
	for i, w := range words {
		switch {
		case !isLeftOut[i]:
			short.WriteString(w)
		case i == 0 || !isLeftOut[i-1]:
			short.WriteString("…")
		}
	}
	return short.String()
}

// shortenBy is shorten for one name of each item.
func shortenBy[T any](items []T, name func(T) string) shortNames {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return shorten(names)
}

func runKeys(runs []reactor.Run) shortNames {
	return shortenBy(runs, func(run reactor.Run) string { return run.Key })
}
