package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/natron/natron/internal/testrig/natrontest"
)

func TestMain(m *testing.M) {
	natrontest.Main(m)
	stopChromium()
}

const testRules = `
rules:
  - name: deploy
    on: app/deploy
    if: data.env == "prod"
    steps:
      - id: ask
        approve: {text: "Deploy ${{ data.version }}?"}
      - id: announce
        emit: {tag: app/deployed, data: "${{ data }}"}
  - name: record
    on: app/deployed
    steps:
      - emit: {tag: app/recorded}
  - name: verify
    on: app/verify
    steps:
      - id: probe
        exec: {command: [test, -e, healthy]}
  - name: quick
    on: app/quick
    steps:
      - if: "false"
        sleep: 1s
`

func start(t *testing.T, config string, flags ...string) *natrontest.Natron {
	t.Helper()
	n := natrontest.New(t, config)
	n.Write("rules/app.yaml", testRules)
	n.Start(flags...)
	return n
}

func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

// A client is a browser without scripts, which does not follow redirects.
type client struct {
	*testing.T
	base   string
	header http.Header
	http   *http.Client
}

type answer struct {
	status int
	header http.Header
	body   string
}

func newClient(t *testing.T, n *natrontest.Natron) *client {
	jar, _ := cookiejar.New(nil)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client{t, n.Client().URL, http.Header{}, &http.Client{Jar: jar, CheckRedirect: stay}}
}

func signedIn(t *testing.T, n *natrontest.Natron) *client {
	c := newClient(t, n)
	c.want(http.StatusSeeOther, "POST /login", "token", n.Client().Token)
	return c
}

// want makes a request such as "GET /runs", with the names and values of a form.
func (c *client) want(status int, request string, form ...string) answer {
	c.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(c.Context(), method, c.base+path, strings.NewReader(strings.TrimPrefix(link("", form...), "?")))
	if err != nil {
		c.Fatal(err)
	}
	req.Header = c.header.Clone()
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := c.http.Do(req)
	if err != nil {
		c.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != status {
		c.Fatalf("%s: got %s and error %v, want %d:\n%s", request, resp.Status, err, status, body)
	}
	return answer{resp.StatusCode, resp.Header, string(body)}
}

func (c *client) get(path string) string {
	c.Helper()
	return c.want(http.StatusOK, "GET "+path).body
}

// A browser is a window of headless Chromium, with cookies and storage of its own.
type browser struct {
	*testing.T
	ctx context.Context
	n   *natrontest.Natron
}

var stopChromium = func() {}

// sharedChromium starts one process for all tests, since that is most of their cost.
var sharedChromium = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(natrontest.Patience))
	ctx, stopProcess := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	stopChromium = func() {
		closeTab()
		stopProcess()
	}
	return ctx, chromedp.Do(ctx, chromedp.Navigate("about:blank"))
})

func newBrowser(t *testing.T, n *natrontest.Natron) *browser {
	t.Helper()
	shared, err := sharedChromium()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("NATRON_TEST_REQUIRE") != "1" {
		t.Skip("needs chromium on PATH: apt-get install chromium")
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(shared, 2*natrontest.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	b := &browser{t, ctx, n}
	var watching sync.WaitGroup
	t.Cleanup(func() { cancel(); watching.Wait() })
	b.do(chromedp.Navigate("about:blank"))

	// A script's error, or anything that the content security policy blocks, fails the test.
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if text := fmt.Sprintf("%+v", message); err == nil && !strings.Contains(text, "Failed to load resource") && message.Type != chromedp.ConsoleDebug {
				t.Errorf("the browser reports: %s", text)
			}
		}
	})
	return b
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.Fatal(err)
	}
}

func (b *browser) open(path string) {
	b.Helper()
	b.do(chromedp.Navigate(b.n.Client().URL + path))
}

func (b *browser) signIn() {
	b.Helper()
	b.open("/login#token=" + url.PathEscape(b.n.Client().Token))
	b.see("h1", "Runs")
}

// follow clicks something, and waits for the page that it leads to.
func (b *browser) follow(selector string) {
	b.Helper()
	// A page that keeps itself fresh may replace a node between finding it and clicking it, unless one script does both.
	click := chromedp.Evaluate[chromedp.Void](fmt.Sprintf("document.querySelector(%q).click()", selector))
	if _, err := chromedp.RunResponse(b.ctx, click); err != nil {
		b.Fatalf("click %s: %v", selector, err)
	}
}

func (b *browser) fill(selector, text string) {
	b.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("void (document.querySelector(%q).value = %q)", selector, text)))
}

func (b *browser) eval(script string) string {
	b.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.Fatalf("%s: %v", script, err)
	}
	return result
}

// see waits until what selector picks shows all of parts, and returns its text.
func (b *browser) see(selector string, parts ...string) (text string) {
	b.Helper()
	b.n.Eventually(func() (err error) {
		script := fmt.Sprintf("document.readyState == 'complete' && document.querySelector(%q)?.innerText || ''", selector)
		text, err = chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
		for _, part := range parts {
			if err == nil && !strings.Contains(text, part) {
				err = fmt.Errorf("%s has no %q:\n%s", selector, part, text)
			}
		}
		return err
	})
	return text
}

// shoot saves a picture of the page in $NATRON_TEST_SCREENSHOTS, if that is set.
func (b *browser) shoot(name string) {
	b.Helper()
	dir := os.Getenv("NATRON_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644)
	}
	if err != nil {
		b.Fatal(err)
	}
}
