package console

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/glob"
)

// filterPattern returns the glob for what is typed in a filter. Text in double
// quotes must be all there is, and other text without wildcards may stand anywhere.
func filterPattern(filter string) string {
	text, isQuoted := unquote(filter)
	switch {
	case isQuoted:
		return glob.Quote(text)
	case hasWildcard(filter):
		return filter
	}
	return "*" + filter + "*"
}

func unquote(filter string) (text string, isQuoted bool) {
	if len(filter) >= 2 && strings.HasPrefix(filter, `"`) && strings.HasSuffix(filter, `"`) {
		return filter[1 : len(filter)-1], true
	}
	return filter, false
}

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?[") }

// exactly returns the filter that finds text and nothing else.
func exactly(text string) string { return `"` + text + `"` }

// minionFilter returns what is typed in a filter to find one minion.
func minionFilter(id string) string {
	if id != strings.TrimSpace(id) || strings.HasPrefix(id, `"`) || hasWildcard(id) {
		return exactly(id)
	}
	return id
}

// given returns those of the names for which the visit has a value, for a form to pass on.
func (v visit) given(names ...string) []field {
	var given []field
	for _, name := range names {
		if text := v.text(name); text != "" {
			given = append(given, field{Name: name, Text: text})
		}
	}
	return given
}

// A filterForm is a list's filter as it was typed, with the parts that events and runs share.
type filterForm struct {
	visit visit
	// problems says, by the name of a field, what is wrong with it.
	problems map[string]string

	minion       string
	since, until time.Time
}

func readFilter(v visit) filterForm {
	f := filterForm{visit: v, problems: map[string]string{}}
	minion, isQuoted := unquote(v.text("minion"))
	if !isQuoted && hasWildcard(minion) {
		f.problems["minion"] = "This takes one minion’s id, and no glob. Put an id that has *, ? or [ in double quotes."
	}
	f.minion = minion
	f.since = f.readTime("since")
	f.until = f.readTime("until")
	if !f.until.IsZero() && !f.since.Before(f.until) {
		f.problems["until"] = "This must be later than Since. A duration counts back from now."
	}
	return f
}

// readTime goes by the browser's zone or, if no script has named that, by UTC.
func (f filterForm) readTime(name string) time.Time {
	text := f.visit.text(name)
	if text == "" {
		return time.Time{}
	}
	zone, err := time.LoadLocation(f.visit.text("zone"))
	if err != nil {
		f.problems[name] = fmt.Sprintf("The browser’s time zone: %v.", err)
		return time.Time{}
	}
	t, err := duration.ParseTimeIn(zone, text, func(d time.Duration) time.Time { return time.Now().Add(-d) })
	if err != nil {
		f.problems[name] = err.Error() + "."
	}
	return t
}

// IsValid reports whether no field has a problem.
func (f filterForm) IsValid() bool { return len(f.problems) == 0 }

// status is that of the page which shows the form.
func (f filterForm) status() int {
	if f.IsValid() {
		return http.StatusOK
	}
	return http.StatusBadRequest
}

// check returns the problem of a filter that has no form to show it in.
func (f filterForm) check() error {
	for name, problem := range f.problems {
		return invalid("%s: %s", name, problem)
	}
	return nil
}

// A filterField is for the template "filter-field".
type filterField struct{ Name, Label, Example, Text, Problem string }

// Field returns one of the form's.
func (f filterForm) Field(name, label, example string) filterField {
	return filterField{Name: name, Label: label, Example: example, Text: f.visit.text(name), Problem: f.problems[name]}
}
