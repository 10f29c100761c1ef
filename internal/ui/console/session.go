package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/internal/ui/web"
)

const (
	sessionLife = 12 * time.Hour
	maxName     = 64
)

// cookieName differs by port, which cookies ignore, so that two services on one host keep apart.
func cookieName(r *http.Request) string { return "natron_" + event.DeriveID(r.Host)[:8] }

// identify finds out who asks, by the admin token or else by a session.
func (c *console) identify(r *http.Request) (caller *control.Caller, known bool) {
	if caller, err := c.authenticate(r, web.BearerToken(r)); err == nil {
		return caller, true
	}
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return nil, false
	}
	return c.control.Resume(cookie.Value)
}

func (c *console) authenticate(r *http.Request, token string) (*control.Caller, error) {
	return c.control.Authenticate(control.Attempt{Token: token, Via: control.ViaConsole, From: r.RemoteAddr})
}

func (c *console) setCookie(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: r.TLS != nil || c.public.Scheme == "https",
		SameSite: http.SameSiteLaxMode, // Strict would sign people out of every link from Slack
	})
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

type loginView struct{ Next, Name, Problem string }

func (c *console) loginForm(w http.ResponseWriter, r *http.Request) {
	c.showLogin(w, http.StatusOK, loginView{Next: localPath(r.FormValue("next"))})
}

func (c *console) showLogin(w http.ResponseWriter, status int, view loginView) {
	_ = write(w, status, "login", "layout", frame{page: page{Name: "login", Title: "Sign in", Body: view}}) // nothing is left to try
}

func (c *console) login(w http.ResponseWriter, r *http.Request) {
	next := localPath(r.PostFormValue("next"))
	name := display.Clip(display.Safe(strings.TrimSpace(r.PostFormValue("name"))), maxName)
	caller, err := c.authenticate(r, strings.TrimSpace(r.PostFormValue("token")))
	if err != nil {
		c.log.Warn("a sign-in to the console had the wrong token", "from", r.RemoteAddr)
		c.showLogin(w, http.StatusUnauthorized, loginView{next, name, "That is not the admin token."})
		return
	}
	session := caller.Named(name).Session(time.Now().Add(sessionLife))
	c.setCookie(w, r, session, sessionLife)
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (c *console) logout(v visit) error {
	c.setCookie(v.w, v.Request, "", -time.Second)
	return v.goTo("/login")
}
