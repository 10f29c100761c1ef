package console

import (
	"context"
	"maps"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/natron/natron/internal/event"
)

const (
	// onceField tells one showing of a form from another.
	onceField = "once"
	// A form that is sent again within repeatTime gets the first answer.
	repeatTime = 10 * time.Minute
	// postTime bounds the work on a form, which goes on when the browser has left.
	postTime = time.Minute
)

var postedForm = regexp.MustCompile(`<form\b[^>]*\bmethod="post"[^>]*>`)

// withOnceFields adds the field to each posted form in a template's source, so that none can lack it.
func withOnceFields(source string) string {
	return postedForm.ReplaceAllString(source, `$0<input type="hidden" name="`+onceField+`" value="{{nonce}}">`)
}

// posts makes every form safe to send twice, as a double click on a slow link does.
// The zero value is ready for use.
type posts struct {
	mu     sync.Mutex
	byForm map[string]*post
}

// A post is one form with one set of values, however often it is sent.
type post struct {
	sent time.Time
	// turn is held while the form is handled, and guards ledTo.
	turn sync.Mutex
	// ledTo is the address that a success has led to. A failure leaves it empty, and may be tried again.
	ledTo string
}

// handleOnce calls handle, unless the visit repeats a form that has succeeded.
func (p *posts) handleOnce(v visit, handle func(visit) error) error {
	if v.PostForm.Get(onceField) == "" {
		return handle(v)
	}
	sent := p.find(event.DeriveID(v.caller.Name(), v.URL.RequestURI(), v.PostForm.Encode()))
	sent.turn.Lock()
	defer sent.turn.Unlock()
	if sent.ledTo != "" {
		return v.goTo(sent.ledTo)
	}

	// The second click ends the first request. If that ended its work too, nobody could tell how far it had got.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.Context()), postTime)
	defer cancel()
	v.Request = v.WithContext(ctx)
	err := handle(v)
	sent.ledTo = v.w.Header().Get("Location")
	return err
}

func (p *posts) find(digest string) *post {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.byForm, func(_ string, old *post) bool { return time.Since(old.sent) > repeatTime })
	if p.byForm == nil {
		p.byForm = map[string]*post{}
	}
	if p.byForm[digest] == nil {
		p.byForm[digest] = &post{sent: time.Now()}
	}
	return p.byForm[digest]
}

// allowGoingBack lets the browser keep a page that answers a form. It cannot fetch
// such a page again, so without a copy Back would lead to an error.
func allowGoingBack(v visit) {
	if v.Method == http.MethodPost {
		v.w.Header().Set("Cache-Control", "private, max-age=0")
	}
}
