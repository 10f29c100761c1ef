package console

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/sso"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/internal/ui/web"
)

const (
	maxName = 64
	// maxNext keeps the page to return to within the ticket's cookie.
	maxNext = 1500

	callbackPath = "/login/callback"
)

// openRoutes are those that need no sign-in.
func (c *console) openRoutes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"GET /static/{file}":  http.FileServerFS(files).ServeHTTP,
		"GET /login":          c.loginForm,
		"POST /login":         c.login,
		"GET /login/oidc":     c.leaveForProvider,
		"GET " + callbackPath: c.returnFromProvider,
	}
}

// Routes lists all the console's patterns, for the test of who may use each.
func Routes() []string {
	c := &console{}
	return slices.AppendSeq(slices.Sorted(maps.Keys(c.routes())), maps.Keys(c.openRoutes()))
}

// sessionCookie is named by the port too, which cookies ignore, so that two services on one host keep apart.
func sessionCookie(r *http.Request) string { return "natron_" + event.DeriveID(r.Host)[:8] }

// ticketCookie holds a sign-in that is under way at the provider.
func ticketCookie(r *http.Request) string { return sessionCookie(r) + "_ticket" }

func cookieValue(r *http.Request, name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (c *console) setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: r.TLS != nil || c.public.Scheme == "https",
		SameSite: http.SameSiteLaxMode, // Strict would sign people out of every link from Slack
	})
}

func (c *console) dropCookie(w http.ResponseWriter, r *http.Request, name string) {
	c.setCookie(w, r, name, "", -time.Second)
}

// identify finds out who asks, by a session or else by a token.
func (c *console) identify(r *http.Request) (*control.Caller, error) {
	caller, err := c.control.Resume(r.Context(), cookieValue(r, sessionCookie(r)), r.RemoteAddr)
	if token := web.BearerToken(r); err != nil && token != "" {
		return c.control.Authenticate(attemptOf(r, token))
	}
	return caller, err
}

func attemptOf(r *http.Request, token string) control.Attempt {
	return control.Attempt{Token: token, Via: control.ViaConsole, From: r.RemoteAddr}
}

// turnAway answers a request that identify has failed on.
func (c *console) turnAway(w http.ResponseWriter, r *http.Request, why error) {
	if kind := control.KindOf(why); kind == control.Unauthenticated || kind == control.TooMany {
		askToSignIn(w, r)
		return
	}
	status := web.Failure(w, why)
	shown := frame{page: page{Name: "error", Title: http.StatusText(status), Body: why.Error()}}
	if notReady := c.control.Ready(); notReady != nil {
		shown.Service.NotReady = notReady.Error()
	}
	_ = write(w, status, "error", "layout", shown) // nothing is left to try
}

func askToSignIn(w http.ResponseWriter, r *http.Request) {
	next := r.URL.RequestURI()
	if r.Method != http.MethodGet {
		from, _ := url.Parse(r.Referer()) // the page of the form, if the browser says
		next = cmp.Or(from, &url.URL{}).RequestURI()
	}
	http.Redirect(w, r, "/login?next="+url.QueryEscape(localPath(next)), http.StatusSeeOther)
}

// localPath returns next if it stays on this site. Browsers read a backslash as a slash, and drop tabs.
func localPath(next string) string {
	u, err := url.Parse(next) // refuses control characters
	if err != nil || !strings.HasPrefix(next, "/") || u.Host != "" || strings.HasPrefix(u.Path, "//") || strings.Contains(u.Path, `\`) {
		return "/"
	}
	return u.RequestURI()
}

type loginView struct {
	Next, Name, Problem string
	HasPeople           bool
	// Provider is the host of the provider, if there is one.
	Provider string
}

func (c *console) loginForm(w http.ResponseWriter, r *http.Request) {
	c.showLogin(w, http.StatusOK, loginView{Next: r.FormValue("next")})
}

func (c *console) showLogin(w http.ResponseWriter, status int, view loginView) {
	view.Next = localPath(view.Next)
	view.HasPeople = c.control.HasPeople()
	if provider := c.control.Provider(); provider != nil {
		issuer, _ := url.Parse(provider.Issuer) // the config has checked it
		view.Provider = issuer.Hostname()
	}
	_ = write(w, status, "login", "layout", frame{page: page{Name: "login", Title: "Sign in", Body: view}}) // nothing is left to try
}

func (c *console) refuseLogin(w http.ResponseWriter, view loginView, why error) {
	switch {
	case !errors.Is(why, control.ErrWrongToken):
		view.Problem = "You are not signed in: " + why.Error() + "."
	case c.control.HasPeople():
		view.Problem = "That is neither a user's token nor the admin token."
	default:
		view.Problem = "That is not the admin token."
	}
	c.showLogin(w, web.Failure(w, why), view)
}

func (c *console) login(w http.ResponseWriter, r *http.Request) {
	view := loginView{
		Next: r.PostFormValue("next"),
		Name: display.Clip(display.Safe(strings.TrimSpace(r.PostFormValue("name"))), maxName),
	}
	session, err := c.control.SignIn(attemptOf(r, strings.TrimSpace(r.PostFormValue("token"))), view.Name)
	if errors.Is(err, control.ErrWrongToken) {
		c.log.Warn("a sign-in to the console had the wrong token", "from", r.RemoteAddr)
	}
	if err != nil {
		c.refuseLogin(w, view, err)
		return
	}
	c.letIn(w, r, session, view.Next)
}

func (c *console) letIn(w http.ResponseWriter, r *http.Request, session, next string) {
	c.setCookie(w, r, sessionCookie(r), session, control.SessionLife)
	http.Redirect(w, r, localPath(next), http.StatusSeeOther)
}

var errNoProvider = control.Mark(control.NotFound, errors.New("the config has no admin.oidc"))

func (c *console) leaveForProvider(w http.ResponseWriter, r *http.Request) {
	view := loginView{Next: localPath(r.FormValue("next"))}
	if len(view.Next) > maxNext {
		view.Next = "/"
	}
	provider := c.control.Provider()
	if provider == nil {
		c.refuseLogin(w, view, errNoProvider)
		return
	}
	address, ticket, err := c.sso.Begin(r.Context(), provider, c.callbackURL(r), view.Next)
	if err != nil {
		c.control.RefuseSignIn(control.ViaConsole, r.RemoteAddr, err)
		c.refuseLogin(w, view, err)
		return
	}
	c.setCookie(w, r, ticketCookie(r), ticket, sso.TicketLife)
	http.Redirect(w, r, address, http.StatusSeeOther)
}

// callbackURL goes by the request if the console's address is not configured. A
// false Host gains nothing, as a provider takes only addresses that it was told of.
func (c *console) callbackURL(r *http.Request) string {
	callback := url.URL{Scheme: c.public.Scheme, Host: c.public.Host, Path: callbackPath}
	if callback.Host == "" {
		callback.Host = r.Host
		callback.Scheme = "http"
		if r.TLS != nil {
			callback.Scheme = "https"
		}
	}
	return callback.String()
}

func (c *console) returnFromProvider(w http.ResponseWriter, r *http.Request) {
	provider := c.control.Provider()
	if provider == nil {
		c.refuseLogin(w, loginView{}, errNoProvider)
		return
	}
	c.dropCookie(w, r, ticketCookie(r))
	who, next, err := c.sso.Finish(r.Context(), provider, cookieValue(r, ticketCookie(r)), r.URL.Query())
	if err != nil {
		c.control.RefuseSignIn(control.ViaConsole, r.RemoteAddr, err)
		c.refuseLogin(w, loginView{Next: next}, err)
		return
	}
	session, err := c.control.SignInAs(who, r.RemoteAddr)
	if err != nil {
		c.refuseLogin(w, loginView{Next: next}, err)
		return
	}
	c.letIn(w, r, session, next)
}

func (c *console) logout(v visit) error {
	c.dropCookie(v.w, v.Request, sessionCookie(v.Request))
	if err := v.caller.SignOut(v.Context()); err != nil {
		return err
	}
	return v.goTo("/login")
}
