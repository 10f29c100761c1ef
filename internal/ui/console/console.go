// Package console serves the web console, a door to package control. Pages are
// rendered here, by html/template, and work without scripts; static/console.js
// keeps them fresh, and static/forms.js keeps what was typed.
//
// A new page gets these without asking:
//   - Each element with an id and data-fresh is kept up to date, as are the banners.
//     A large part of one can be sent only when it has changed (version.go).
//   - A posted form is safe to send twice (once.go), and outlasts the session.
//   - Control characters in its text are written out (escape.go).
//   - It can use the templates in parts/, such as "tree", "states" and "name".
//
// No page reads all that is stored. Each scan has a bound, and the page says
// when it met it.
package console

import (
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/klauspost/compress/gzhttp"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/sso"
	"github.com/natron/natron/internal/ui/web"
)

//go:embed pages parts static
var files embed.FS

// Config is what the console shows. All fields but URL and Watch are required.
type Config struct {
	Control  *control.Control
	Activity *Activity
	// URL is the console's address as people reach it, which may be a proxy's.
	URL    string
	Watch  Watch
	Logger *slog.Logger
}

type console struct {
	control  *control.Control
	activity *Activity
	public   *url.URL
	sso      sso.Client
	log      *slog.Logger
	watch    Watch
	posts    posts
	reports  reports
}

// A visit is a request of someone who has signed in.
type visit struct {
	*http.Request
	w      http.ResponseWriter
	caller *control.Caller
}

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// maxForm bounds a posted form, and so a pasted event.
const maxForm = 10 << 20

// New returns the console's handler.
func New(cfg Config) (http.Handler, error) {
	public, err := url.Parse(cfg.URL)
	if err != nil {
		return nil, fmt.Errorf("the console's URL: %w", err)
	}
	c := &console{
		control:  cfg.Control,
		activity: cfg.Activity,
		public:   public,
		watch:    cfg.Watch,
		log:      cfg.Logger,
	}
	mux := http.NewServeMux()
	for pattern, h := range c.openRoutes() {
		mux.Handle(pattern, h)
	}
	for pattern, h := range c.routes() {
		handler := c.guard(h)
		if pattern == fleetRoute { // a map of 10,000 minions shrinks to a tenth
			handler = gzhttp.GzipHandler(handler)
		}
		mux.Handle(pattern, handler)
	}

	sameSite := http.NewCrossOriginProtection()
	if public.Host != "" { // a proxy may not pass the Host header on
		if err := sameSite.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
			return nil, fmt.Errorf("the console's URL: %w", err)
		}
	}
	guarded := sameSite.Handler(http.MaxBytesHandler(mux, maxForm))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	}), nil
}

const fleetRoute = "GET /fleet"

func (c *console) routes() map[string]func(visit) error {
	return map[string]func(visit) error{
		"GET /{$}":                    func(v visit) error { return v.goTo("/runs") },
		"GET /frame":                  c.showFrame,
		"GET /events/{seq}/data":      c.showEventData,
		"GET /runs":                   c.listRuns,
		"GET /runs/{id}":              c.showRun,
		"POST /runs/{id}/{action}":    c.changeRun,
		"POST /bulk/{action}/preview": c.previewBulk,
		"POST /bulk/{action}":         c.changeBulk,
		"GET /bulk/{id}":              c.showReport,
		fleetRoute:                    c.showFleet,
		"GET /minion":                 c.showMinion,
		"GET /events":                 c.listEvents,
		"GET /events/live":            c.newEvents,
		"GET /events/{seq}":           c.showEvent,
		"GET /rules":                  c.listRules,
		"GET /rules/{name}/run":       c.startForm,
		"POST /rules/{name}/run":      c.start,
		"GET /try":                    c.tryForm,
		"POST /try":                   c.try,
		"GET /audit":                  c.listAudit,
		"GET /silences":               c.listSilences,
		"POST /silences":              c.addSilence,
		"POST /silences/{id}/remove":  c.removeSilence,
		"POST /logout":                c.logout,
		"/":                           func(visit) error { return errNoPage },
	}
}

var errNoPage = control.Mark(control.NotFound, errors.New("there is no such page"))

func invalid(format string, args ...any) error {
	return control.Mark(control.Invalid, fmt.Errorf(format, args...))
}

func (c *console) guard(h func(visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := c.identify(r)
		if err != nil {
			c.turnAway(w, r, err)
			return
		}
		v := visit{Request: r, w: w, caller: caller}
		if err := r.ParseForm(); err != nil {
			c.showError(v, invalid("read the form, which may hold up to 10 MiB: %w", err))
			return
		}
		if err := c.posts.handleOnce(v, h); err != nil {
			c.showError(v, err)
		}
	})
}

func (c *console) showError(v visit, err error) {
	status := web.Failure(v.w, err)
	_ = c.render(v, page{Name: "error", Title: http.StatusText(status), Status: status, Body: err.Error()}) // nothing is left to try
}

// text returns a value of the form or the query.
func (v visit) text(name string) string { return strings.TrimSpace(v.FormValue(name)) }

// isRefresh reports whether the script asks, for a page that is on show. It takes
// only the elements with data-fresh, so costly others may be left out.
func (v visit) isRefresh() bool { return v.Header.Get("Natron-Refresh") != "" }

func (v visit) goTo(path string) error {
	http.Redirect(v.w, v.Request, path, http.StatusSeeOther)
	return nil
}
