package console

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/reactor"
)

// A page is what a handler has to show.
type page struct {
	Name    string // of its file in pages/
	Section string // of the menu
	Title   string
	Status  int // 200 if zero
	Body    any
}

// A frame is a page with what every page has around it.
type frame struct {
	page
	User        string
	Person      control.Person
	Service     control.Status
	RulesDiffer bool
	// AnswersForm says that the page's address does not lead to it again.
	AnswersForm bool
}

// statusTimeout keeps pages coming while no instance is in charge.
const statusTimeout = time.Second

func statusOf(v visit) control.Status {
	ctx, cancel := context.WithTimeout(v.Context(), statusTimeout)
	defer cancel()
	service, _ := v.caller.Status(ctx) // the banners need only what this instance knows by itself
	return service
}

func (c *console) render(v visit, p page) error { return renderWith(v, statusOf(v), p) }

// renderWith is for a page that has needed the status itself.
func renderWith(v visit, service control.Status, p page) error {
	hasOtherRules := func(other reactor.Instance) bool { return other.Rules != service.Instances[0].Rules }
	allowGoingBack(v)
	return write(v.w, cmp.Or(p.Status, http.StatusOK), p.Name, "layout", frame{
		page:        p,
		User:        v.caller.Name(),
		Person:      v.caller.Person(),
		Service:     service,
		RulesDiffer: slices.ContainsFunc(service.Instances, hasOtherRules),
		AnswersForm: v.Method == http.MethodPost,
	})
}

// showFrame answers a page that has only its banners and its menu to keep fresh.
func (c *console) showFrame(v visit) error { return c.render(v, page{Name: "frame"}) }

func write(w http.ResponseWriter, status int, file, name string, data any) error {
	var html bytes.Buffer
	if err := pages()[file].ExecuteTemplate(&html, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(spellOutControls(html.Bytes())) // the browser has gone
	return nil
}

var pages = sync.OnceValue(parsePages)

var helpers = template.FuncMap{
	"base":         path.Base,
	"brief":        brief,
	"cellTitle":    cellTitle,
	"clip":         display.Clip,
	"count":        display.Count,
	"deed":         display.Deed,
	"effect":       display.Effect,
	"exactly":      exactly,
	"few":          display.FirstFew,
	"fields":       fields,
	"firstLine":    display.FirstLine,
	"has":          slices.Contains[[]string],
	"line":         line,
	"link":         link,
	"listed":       listed,
	"minionFilter": minionFilter,
	"minionPath":   minionPath,
	"minionsPath":  minionsPath,
	"nonce":        rand.Text,
	"note":         display.Note,
	"noteOn":       display.NoteOn,
	"partNote":     display.PartNote,
	"preview":      preview,
	"quote":        glob.Quote,
	"runKeys":      runKeys,
	"runTook":      display.RunTook,
	"selectable":   isSelectable,
	"states":       states,
	"tally":        display.Tally,
	"took":         display.Took,
	"tree":         tree,
	"turnedAway":   isTurnedAway,
	"wakeLabel":    display.WakeLabel,
	"waves":        display.PlannedWaves,
}

// parsePages gives each file in pages/ the layout, and all that is in parts/.
func parsePages() map[string]*template.Template {
	shared := template.New("").Funcs(helpers)
	parts, _ := fs.Glob(files, "parts/*.html") // the pattern is valid
	for _, name := range append(parts, "pages/layout.html") {
		parseInto(shared, name)
	}
	parsed := map[string]*template.Template{}
	names, _ := fs.Glob(files, "pages/*.html")
	for _, name := range names {
		set := template.Must(shared.Clone())
		parseInto(set, name)
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = set
	}
	return parsed
}

func parseInto(set *template.Template, name string) {
	source, _ := files.ReadFile(name) // it is embedded
	template.Must(set.New(name).Parse(withOnceFields(string(source))))
}

// line fits text in a table's cell.
func line(text string) string { return display.Safe(display.Clip(display.FirstLine(text), 200)) }

func listed(names []string) string { return line(strings.Join(names, ", ")) }

// link adds to path the pairs of names and values whose value is not empty.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// linkWith is link for fields.
func linkWith(path string, fields []field) string {
	var pairs []string
	for _, f := range fields {
		pairs = append(pairs, f.Name, f.Text)
	}
	return link(path, pairs...)
}

// maxShown is the size past which a list does not read an event's data.
const maxShown = 64 << 10

// preview is the start of an event's masked data, or only the size of large data.
func preview(data json.RawMessage, size int) string {
	if size > maxShown {
		return display.Count(size>>10, "kilobyte") + " of data"
	}
	return line(string(data))
}

type field struct{ Name, Text string }

// fields lists the keys of a masked JSON object that hold something.
func fields(object json.RawMessage) []field {
	v, _ := value.DecodeOrdered(object) // absent if the step never got that far
	pairs, _ := v.(value.Map)
	var list []field
	for _, pair := range pairs {
		text, isText := pair.Value.(string)
		if !isText {
			encoded, _ := value.Encode(pair.Value) // it was just decoded
			text = string(encoded)
		}
		if text != "" && text != "[]" && text != "{}" {
			list = append(list, field{pair.Key, display.Clip(text, 4000)})
		}
	}
	return list
}
