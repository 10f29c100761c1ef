package verdict

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natron/natron/internal/value"
)

// Succeeded is what an item of an each has in place of OK. Summary takes either for both.
const Succeeded Status = "succeeded"

// itemStatuses lists those of an item, worst first.
var itemStatuses = []Status{Failed, Skipped, Succeeded}

const (
	maxItemError = 2 * maxLine
	// anyItem stands in a shared cause where each item has its own name.
	anyItem = "<item>"
)

// An item is one of those in the result of an each.
type item struct {
	value  any
	status Status
	error  string
}

func (it item) name() string { return short(it.value, 100) }

// itemsOf reports false for anything but the result of an each.
func itemsOf(fields map[string]any) (items []item, isEach bool) {
	list, hasItems := fields["items"].([]any)
	_, hasOK := fields["ok"].(bool)
	if !hasItems || !hasOK {
		return nil, false
	}
	for _, entry := range list {
		entry, _ := entry.(map[string]any)
		given, hasItem := entry["item"]
		if !hasItem || !slices.Contains(itemStatuses, statusOf(entry)) {
			return nil, false
		}
		reason, _ := entry["error"].(string)
		items = append(items, item{value: given, status: statusOf(entry), error: reason})
	}
	return items, true
}

func isEach(fields map[string]any) bool {
	_, is := itemsOf(fields)
	return is
}

func (s summarizer) each(fields map[string]any) string {
	items, _ := itemsOf(fields)
	byStatus := map[Status][]item{}
	for _, it := range items {
		if s.wants(it.status) {
			byStatus[it.status] = append(byStatus[it.status], it)
		}
	}
	var text string
	if fields["ok"] == false {
		text = "stopped: "
	}
	total := count(len(items), "item")
	switch {
	case len(items) == 0:
		return text + "no items"
	case len(byStatus) == 0:
		return text + s.none(total)
	case len(items) == 1:
		only := items[0]
		if only.status == Failed {
			text = ""
		}
		return value.Shorten(text+block(only.status, only.name(), Explanation{Head: line(only.error, maxItemError)}), s.room)
	}
	text += heading(itemStatuses, byStatus, total)
	return text + s.itemSections(byStatus, s.room-len(text))
}

func (s summarizer) itemSections(byStatus map[Status][]item, room int) string {
	// The skipped are written first, so that no failure crowds them out.
	skippedRoom := room
	if len(byStatus[Failed]) > 0 {
		skippedRoom = room / 2
	}
	skipped, _ := groupedSection(Skipped, groupByCause(byStatus[Skipped]), skippedRoom)
	failed, _ := groupedSection(Failed, groupByCause(byStatus[Failed]), room-len(skipped))
	text := failed + skipped

	succeeded := byStatus[Succeeded]
	if len(succeeded) == 0 || s.onlyCounts(len(succeeded)) {
		return text
	}
	return text + namedSection(Succeeded, namesOf(succeeded), "", room-len(text))
}

func namesOf(items []item) []string {
	names := make([]string, len(items))
	for i, it := range items {
		names[i] = it.name()
	}
	return names
}

// groupByCause puts items together whose errors differ only in naming their own item.
func groupByCause(items []item) []*group {
	sharers := map[string]int{}
	for _, it := range items {
		sharers[it.error]++
	}
	var causes grouping
	for _, it := range items {
		cause := it.error
		if sharers[cause] == 1 { // otherwise the item 500 would not share "answered 500"
			cause = it.anonymousError()
		}
		g := causes.put(cause, it.name(), Explanation{Head: it.error})
		if g.Head != it.error {
			g.Head = cause
		}
	}
	for _, g := range causes.groups {
		g.Head = line(g.Head, maxItemError)
	}
	return causes.sorted()
}

// anonymousError is the item's error, with anyItem for the item or for any value in it.
func (it item) anonymousError() string {
	text := it.error
	if whole, isCut := strings.CutSuffix(text, "…"); isCut { // perhaps in the middle of a name
		text = whole[:strings.LastIndexByte(whole, ' ')+1] + "…"
	}
	var words []string
	value.Rewrite(it.value, func(leaf any) any {
		words = append(words, fmt.Sprint(leaf))
		return leaf
	})
	slices.Sort(words)
	for _, word := range slices.Backward(words) { // web-1 before web
		text = replaceWord(text, word, anyItem)
	}
	return text
}

// replaceWord leaves word alone where it is only a part of a longer one.
func replaceWord(text, word, replacement string) string {
	if word == "" {
		return text
	}
	var b strings.Builder
	for done := 0; ; {
		found := strings.Index(text[done:], word)
		if found < 0 {
			return b.String() + text[done:]
		}
		start := done + found
		end := start + len(word)
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(text[end:])
		if isInWord(before) || isInWord(after) {
			b.WriteString(text[done:end])
		} else {
			b.WriteString(text[done:start] + replacement)
		}
		done = end
	}
}

func isInWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
