package console

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/ui/display"
)

const (
	sessionLife = 12 * time.Hour
	maxName     = 64
)

// A session is "expiry.name.signature", signed with the admin token. Nothing is
// stored, so it outlasts a restart, holds on every instance, and ends when the token changes.
func newSession(token, user string, expiry time.Time) string {
	claim := strconv.FormatInt(expiry.Unix(), 10) + "." + base64.RawURLEncoding.EncodeToString([]byte(user))
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("console session " + claim))
	return claim + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func readSession(token, session string, now time.Time) (user string, valid bool) {
	seconds, rest, _ := strings.Cut(session, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	// What does not parse cannot equal the session that is made from it.
	unix, _ := strconv.ParseInt(seconds, 10, 64)
	name, _ := base64.RawURLEncoding.DecodeString(encoded)
	expiry := time.Unix(unix, 0)
	return string(name), hmac.Equal([]byte(session), []byte(newSession(token, string(name), expiry))) && now.Before(expiry)
}

// cookieName differs by port, which cookies ignore, so that two services on one host keep apart.
func cookieName(r *http.Request) string { return "natron_" + bus.DeriveID(r.Host)[:8] }

func (c *console) user(r *http.Request) (name string, known bool) {
	if c.Authorized(r) {
		return "admin", true
	}
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return "", false
	}
	return readSession(c.Token, cookie.Value, time.Now())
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
	if !c.IsToken(strings.TrimSpace(r.PostFormValue("token"))) {
		c.log.Warn("a sign-in to the console had the wrong token", "from", r.RemoteAddr)
		c.showLogin(w, http.StatusUnauthorized, loginView{next, name, "That is not the admin token."})
		return
	}
	c.setCookie(w, r, newSession(c.Token, cmp.Or(name, "admin"), time.Now().Add(sessionLife)), sessionLife)
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (c *console) logout(v visit) error {
	c.setCookie(v.w, v.Request, "", -time.Second)
	return v.goTo("/login")
}
