package yaml

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/salt/py"
)

// maxReparse bounds the bytes parsed to find out which holes do not fit.
const maxReparse = 32 << 20

// harmless text has no character that means anything to YAML.
var harmless = regexp.MustCompile(`^\w[\w./@+=-]*$`)

// A draft is the text, parsed with a placeholder in place of some holes.
type draft struct {
	text   string
	holes  []py.Hole // those that are not harmless
	prefix string    // begins each placeholder; random, so that no event holds one
	pasted []bool    // by hole: whether its own text went to the parser
	root   *yaml.Node
}

// guard parses text so that its structure is the author's.
//
// It first parses a skeleton, with a placeholder for every hole. A hole's text
// is then pasted in, as Salt would have it, only if that changes nothing but the
// scalar that held the placeholder. Any other is filled in after parsing.
func guard(text *py.Text) *draft {
	base := draft{text: text.S}
	for _, h := range text.Holes {
		for _, h := range splitItems(text.S, h) {
			if !harmless.MatchString(text.S[h.Start:h.End]) {
				base.holes = append(base.holes, h)
			}
		}
	}
	if len(base.holes) > 0 {
		base.prefix = "h" + rand.Text()
	}
	skeleton, err := base.parse(nil)
	if err != nil {
		// Blank text can stand where no placeholder can, such as on a line of its own.
		base.holes = slices.DeleteFunc(base.holes, func(h py.Hole) bool { return strings.Trim(text.S[h.Start:h.End], " ") == "" })
		if skeleton, err = base.parse(nil); err != nil {
			base.explain(err)
		}
	}
	var groups [][]int // the holes of each scalar; those in comments are in none
	visit(skeleton.root, func(n *yaml.Node) {
		if holes := skeleton.holesIn(n.Value); len(holes) > 0 {
			groups = append(groups, holes)
		}
	})
	budget := maxReparse
	return skeleton.paste(skeleton, nil, groups, &budget)
}

// splitItems turns a list that the yaml filter wrote in block style into one
// hole for each item. Unlike a placeholder, a list may stand level with its key.
func splitItems(text string, h py.Hole) []py.Hole {
	items, ok := py.Sequence(h.Source)
	margin := text[strings.LastIndexByte(text[:h.Start], '\n')+1 : h.Start]
	if !ok || !strings.HasPrefix(text[h.Start:h.End], "- ") || strings.Trim(margin, " ") != "" {
		return []py.Hole{h}
	}
	between := "\n" + margin + "- "
	parts := strings.Split(text[h.Start+2:h.End], between)
	if len(parts) != len(items) {
		return []py.Hole{h}
	}
	var holes []py.Hole
	for i, start := 0, h.Start+2; i < len(parts); i++ {
		holes = append(holes, py.Hole{Start: start, End: start + len(parts[i]), Source: items[i]})
		start += len(parts[i]) + len(between)
	}
	return holes
}

// explain raises the skeleton's error, and says so if Salt would have had none.
func (d *draft) explain(err *py.Error) {
	if _, whole := Parse(d.text); whole == nil {
		err.Msg = "text from the event stands where it would add keys or items; print it as the whole value of one key (" + err.Msg + ")"
	}
	panic(err)
}

// paste adds to best, whose pasted holes are kept, all the groups that fit the
// skeleton d. Most texts fit whole, so it tries that, and then each half.
func (d *draft) paste(best *draft, kept []int, groups [][]int, budget *int) *draft {
	if len(groups) == 0 {
		return best
	}
	if *budget -= len(d.text); *budget < 0 {
		py.Raise("too much text from the event breaks the YAML around it; print it with the json filter")
	}
	if all, err := d.parse(slices.Concat(kept, slices.Concat(groups...))); err == nil && all.fits(d.root, all.root) {
		return all
	}
	if len(groups) == 1 {
		return best
	}
	best = d.paste(best, kept, groups[:len(groups)/2], budget)
	kept = nil
	for i, pasted := range best.pasted {
		if pasted {
			kept = append(kept, i)
		}
	}
	return d.paste(best, kept, groups[len(groups)/2:], budget)
}

// parse returns a draft in which the holes listed are pasted.
func (d draft) parse(paste []int) (*draft, *py.Error) {
	d.pasted = make([]bool, len(d.holes))
	for _, i := range paste {
		d.pasted[i] = true
	}
	var b strings.Builder
	last := 0
	for i, h := range d.holes {
		if !d.pasted[i] {
			b.WriteString(d.text[last:h.Start] + d.prefix + strconv.Itoa(i) + "x")
			last = h.End
		}
	}
	root, err := Parse(b.String() + d.text[last:])
	if e, ok := err.(*py.Error); ok { //nolint:errorlint // Parse does not wrap it
		e.Line = d.line(e.Line)
		return nil, e
	}
	d.root = root
	return &d, nil
}

// line turns a line of what was parsed into a line of the text.
func (d *draft) line(n int) int {
	at, last := 1, 0
	for i, h := range d.holes {
		if at += strings.Count(d.text[last:h.Start], "\n"); at >= n {
			break
		}
		last = h.Start
		if !d.pasted[i] {
			n += strings.Count(d.holeText(i), "\n")
		}
	}
	return n
}

func (d *draft) holeText(i int) string { return d.text[d.holes[i].Start:d.holes[i].End] }

// replace returns s with text(i) in place of the placeholder of each hole i.
func (d *draft) replace(s string, text func(i int) string) string {
	if d.prefix == "" || !strings.Contains(s, d.prefix) {
		return s
	}
	parts := strings.Split(s, d.prefix)
	for at, part := range parts[1:] {
		number, rest, _ := strings.Cut(part, "x")
		i, _ := strconv.Atoi(number)
		parts[at+1] = text(i) + rest
	}
	return strings.Join(parts, "")
}

func (d *draft) fill(s string) string { return d.replace(s, d.holeText) }

func (d *draft) holesIn(s string) (holes []int) {
	d.replace(s, func(i int) string { holes = append(holes, i); return "" })
	return holes
}

// alone returns the hole that is the whole of an unquoted scalar.
func (d *draft) alone(n *yaml.Node) (py.Hole, bool) {
	holes := d.holesIn(n.Value)
	if n.Style != 0 || len(holes) != 1 || d.replace(n.Value, func(int) string { return "" }) != "" {
		return py.Hole{}, false
	}
	return d.holes[holes[0]], true
}

// heldBack returns the value of a scalar whose holes could not be pasted: one
// string, or, for a printed list or dict, that list or dict.
func (d *draft) heldBack(n *yaml.Node) py.Value {
	var v py.Value = d.fill(n.Value)
	if h, ok := d.alone(n); ok && h.Source != nil {
		// What JSON cannot hold stays the string.
		_ = py.Try(func() { v = py.LoadJSON([]byte(py.DumpJSON(h.Source, py.JSONStyle{}))) })
	}
	return v
}
