package access

import (
	"cmp"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	linkPattern   = regexp.MustCompile(`<a\b[^>]*\bhref="(/[^"#]*)[^>]*>([^<]*)`)
	formPattern   = regexp.MustCompile(`(?s)<form\b([^>]*\bmethod="post"[^>]*)>(.*?)</form>`)
	buttonPattern = regexp.MustCompile(`<button\b([^>]*)>([^<]*)`)
	inputPattern  = regexp.MustCompile(`<input\b[^>]*>`)
)

// attribute returns the value of one among a tag's attributes, or nothing.
func attribute(attributes, name string) string {
	_, rest, _ := strings.Cut(attributes, " "+name+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return html.UnescapeString(value)
}

// An offer is a link or a button, with the request that it makes.
type offer struct{ text, request string }

// buttonsOn returns those of the forms that are posted, with every box ticked.
func buttonsOn(page string) []offer {
	var buttons []offer
	for _, form := range formPattern.FindAllStringSubmatch(page, -1) {
		values := url.Values{}
		for _, input := range inputPattern.FindAllString(form[2], -1) {
			values.Set(attribute(input, "name"), attribute(input, "value"))
		}
		for _, button := range buttonPattern.FindAllStringSubmatch(form[2], -1) {
			action := cmp.Or(attribute(button[1], "formaction"), attribute(form[1], "action"))
			sent := values
			if attribute(button[1], "form") != "" { // it belongs to another form, which is empty
				sent = nil
			}
			buttons = append(buttons, offer{text: button[2], request: "POST " + action + " " + sent.Encode()})
		}
	}
	return buttons
}

const maxPages = 300

// crawl follows every link that can be reached, and returns what the pages offer.
// A link that leads to a form, and has "…" after its text, counts as a button.
func (v *visitor) crawl() []offer {
	var offers []offer
	paths := []string{"/runs"}
	for i := 0; i < len(paths) && i < maxPages; i++ {
		page := v.ask("GET " + paths[i])
		if page.status == http.StatusForbidden || page.status == http.StatusInternalServerError {
			v.site.t.Errorf("a link leads to %s, which gives %d", paths[i], page.status)
		}
		offers = append(offers, buttonsOn(page.body)...)
		for _, link := range linkPattern.FindAllStringSubmatch(page.body, -1) {
			path := html.UnescapeString(link[1])
			if strings.HasSuffix(link[2], "…") {
				offers = append(offers, offer{text: link[2], request: "GET " + path})
			}
			isAnotherFilter := strings.Contains(paths[i], "?") && strings.Contains(path, "?") // they have no end
			if !isAnotherFilter && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return offers
}

func TestPagesOfferOnlyWhatMayBeDone(t *testing.T) {
	changes := []string{"Approve", "Cancel", "Cancel…", "Deny", "Dismiss", "Dismiss…", "Dry run", "Hold…", "Lift", "Retry", "Retry…", "Silence", "Silence…", "Start…"}
	for _, user := range []string{"viewer", "operator", "root"} {
		t.Run(user, func(t *testing.T) {
			s := startSite(t, team)
			s.filledIn("FAILED ASKING RESERVED SILENCE MINION")
			s.Run("run", "shared", "--now", "--wait") // it fails, with its window closed
			browser := s.signedIn(tokenOf(user))
			browser.want(http.StatusOK, "GET /runs", ">"+user+"<")

			offered := map[string]bool{}
			for _, o := range browser.crawl() {
				offered[o.text] = true
				if o.text != "Sign out" && browser.ask(o.request).status == http.StatusForbidden {
					t.Errorf("%q is offered and refused: %s", o.text, o.request)
				}
			}
			for _, change := range changes {
				if offered[change] == (user == "viewer") {
					t.Errorf("%q is wrongly there or absent among %q", change, slices.Sorted(maps.Keys(offered)))
				}
			}
		})
	}
}
