package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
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
	Service     control.Status
	RulesDiffer bool
}

// statusTimeout keeps pages coming while no instance is in charge.
const statusTimeout = time.Second

func (c *console) render(v visit, p page) error {
	ctx, cancel := context.WithTimeout(v.Context(), statusTimeout)
	defer cancel()
	service, _ := v.caller.Status(ctx) // the banners need only what this instance knows by itself
	differ := slices.ContainsFunc(service.Instances, func(other reactor.Instance) bool { return other.Rules != service.Instances[0].Rules })
	return write(v.w, cmp.Or(p.Status, http.StatusOK), p.Name, "layout", frame{
		page:        p,
		User:        v.caller.Name(),
		Service:     service,
		RulesDiffer: differ,
	})
}

func write(w http.ResponseWriter, status int, file, name string, data any) error {
	var html bytes.Buffer
	if err := pages[file].ExecuteTemplate(&html, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the browser has gone
	return nil
}

var pages = parsePages()

func parsePages() map[string]*template.Template {
	helpers := template.FuncMap{
		"line": line, "clip": display.Clip, "count": display.Count, "took": display.Took, "note": display.Note,
		"pretty": pretty, "preview": preview, "fields": fields, "link": link, "quote": glob.Quote, "base": path.Base,
		"tally": display.Tally, "partNote": display.PartNote, "effect": display.Effect, "cellTitle": cellTitle,
		"firstLine": firstLine, "has": slices.Contains[[]string], "listed": listed, "waves": display.PlannedWaves, "few": display.FirstFew,
	}
	parsed := map[string]*template.Template{}
	names, _ := fs.Glob(files, "pages/*.html") // the pattern is valid
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.New("").Funcs(helpers).ParseFS(files, "pages/layout.html", name))
	}
	return parsed
}

// line fits text in a table's cell.
func line(text string) string { return display.Safe(display.Clip(firstLine(text), 200)) }

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}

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

// maxShown bounds the bytes of one piece of JSON on a page.
const maxShown = 64 << 10

// pretty indents JSON that has been masked.
func pretty(text json.RawMessage) string {
	var indented bytes.Buffer
	if len(text) > maxShown || json.Indent(&indented, text, "", "  ") != nil {
		return display.Clip(string(text), maxShown)
	}
	return display.Clip(indented.String(), 2*maxShown)
}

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
