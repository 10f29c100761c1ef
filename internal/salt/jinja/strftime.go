package jinja

import (
	"regexp"
	"strconv"
	"time"

	"github.com/natron/natron/internal/salt/py"
)

var (
	directive = regexp.MustCompile(`(?s)%.?`)
	timestamp = regexp.MustCompile(`^\d{9,10}$`)
	// layouts has the directives that are the same in every locale.
	layouts = map[string]string{
		"%Y": "2006", "%y": "06", "%m": "01", "%d": "02", "%H": "15", "%M": "04", "%S": "05",
		"%F": time.DateOnly, "%T": time.TimeOnly, "%%": "%",
	}
)

// strftime formats now, or seconds since 1970, in the time zone of the host that Natron shares with the master.
func strftime(p []py.Value) py.Value {
	when := time.Now()
	if p[0] != nil {
		text := py.Str(p[0])
		seconds, err := strconv.ParseInt(text, 10, 33)
		if err != nil || py.TypeName(p[0]) != "int" && !timestamp.MatchString(text) {
			py.Unsupported("a date that is not whole seconds since 1970")
		}
		when = time.Unix(seconds, 0)
	}
	return directive.ReplaceAllStringFunc(py.MustString(p[1]), func(d string) string {
		if layouts[d] == "" {
			py.Unsupported("the date format %s", d)
		}
		return when.Format(layouts[d])
	})
}
