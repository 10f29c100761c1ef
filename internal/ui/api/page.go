package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
)

// The headers with which a list tells of itself.
const (
	nextHeader       = "Natron-Next"
	incompleteHeader = "Natron-Incomplete"
	stoppedHeader    = "Natron-Stopped-At"
	whereErrorHeader = "Natron-Where-Error"
	unknownHeader    = "Natron-Unknown-Filters"
)

// maxHeaderText is the bytes of a header's text from which the rest is left out.
const maxHeaderText = 1000

// listing wraps the handler of a list that takes these parameters. Any other is named
// in a header, since a filter that is passed over makes the list longer than it looks.
// To refuse it would break the scripts that send one today.
func listing(h handler, parameters ...string) handler {
	return func(w http.ResponseWriter, r request) error {
		var unknown []string
		for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
			if !slices.Contains(parameters, name) {
				unknown = append(unknown, url.QueryEscape(name))
			}
		}
		setText(w, unknownHeader, strings.Join(unknown, ", "))
		return h(w, r)
	}
}

// setText sets a header to text that is for people, in ASCII, unless it is empty.
func setText(w http.ResponseWriter, name, text string) {
	if text == "" {
		return
	}
	quoted := strconv.QuoteToASCII(text[:min(len(text), maxHeaderText)])
	w.Header().Set(name, strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`))
}

func setPageHeaders[T any](w http.ResponseWriter, page control.Page[T]) {
	if page.Next != "" {
		w.Header().Set(nextHeader, url.QueryEscape(page.Next))
	}
	setText(w, incompleteHeader, page.Incomplete)
}

func replyPage[T any](w http.ResponseWriter, page control.Page[T], err error) error {
	if err != nil {
		return err
	}
	setPageHeaders(w, page)
	return replySlice(w, page.Items)
}

func (r request) paging() (control.Paging, error) {
	limit, err := r.limit()
	return control.Paging{Cursor: r.param("cursor"), Limit: limit}, err
}

// span returns the parameters since and until. One that is not given is the zero time.
func (r request) span() (since, until time.Time, err error) {
	since, sinceErr := r.time("since")
	until, untilErr := r.time("until")
	return since, until, cmp.Or(sinceErr, untilErr)
}

func (r request) time(name string) (time.Time, error) {
	if !r.URL.Query().Has(name) {
		return time.Time{}, nil
	}
	t, err := ParseSince(r.param(name))
	if err != nil {
		return time.Time{}, invalid(fmt.Errorf("%s: %w", name, err))
	}
	return t, nil
}

// Remarks are what a list says of itself. Each is empty if there is nothing to say.
type Remarks struct {
	// Next is the cursor of the page that follows.
	Next string
	// Incomplete says why the list may lack something.
	Incomplete string
	// StoppedAt is the time of the oldest event that a search has reached, if it was cut short.
	StoppedAt time.Time
	// WhereError says that the expression failed on some events.
	WhereError string
}

// heed fails if the service has passed over a filter, and otherwise passes the remarks on.
func (c *Client) heed(header http.Header) error {
	if unknown := header.Get(unknownHeader); unknown != "" {
		return fmt.Errorf("the service cannot filter by %s: it runs an older release", unknown)
	}
	if c.OnRemarks == nil {
		return nil
	}
	remarks := Remarks{Incomplete: header.Get(incompleteHeader), WhereError: header.Get(whereErrorHeader)}
	// What does not parse is left empty.
	remarks.Next, _ = url.QueryUnescape(header.Get(nextHeader))
	remarks.StoppedAt, _ = time.Parse(time.RFC3339, header.Get(stoppedHeader))
	c.OnRemarks(remarks)
	return nil
}

// setGiven sets the parameters that are not empty, since an older service knows none of them.
func setGiven(params url.Values, given map[string]string) url.Values {
	for name, text := range given {
		if text != "" {
			params.Set(name, text)
		}
	}
	return params
}

func timeParam(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}
