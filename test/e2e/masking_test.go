package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/reactor"
)

// Every planted secret begins with "canary", and goes on to say where it was planted.
var canary = regexp.MustCompile(`(?i).{0,80}(canary|` + base64.StdEncoding.EncodeToString([]byte("canary")) + `).{0,40}`)

const (
	viewerToken   = "the-token-of-the-viewer"
	operatorToken = "the-token-of-the-operator"
)

const maskedConfig = `
admin:
  users:
    vic: {role: viewer, token: {env: VIEWER_TOKEN}}
    oli: {role: operator, token: {env: OPERATOR_TOKEN}}
vars:
  db: {host: db1, adminPass: canary-var}
  hook_token: canary-var-compared
  region: eu
`

const copyingRules = `
flows:
  - name: pass-on
    inputs:
      note: {type: text}
    steps:
      - exec: {command: [echo, "${{ inputs.note }}"]}
    result: ${{ upper(inputs.note) }}

rules:
  - name: copy
    on: plant/*
    key: db-${{ data.dbPwd }}
    steps:
      - id: call
        http:
          url: RECEIVER/echo
          json:
            plain: ${{ data.dbPwd }}
            encoded: ${{ toBase64(data.dbPwd) }}
            part: ${{ split(data.url, "@db")[0] }}
            var: ${{ vars.db.adminPass }}
            pair: ${{ data.env[0].value }}
            argument: ${{ data.arg[1] }}
            key: ${{ run.key }}
          headers: {Authorization: Bearer canary-literal-header}
      - id: flow
        call: {flow: pass-on, with: {note: "${{ steps.call.json.session_token }}"}}
      - id: roll
        each:
          items: ${{ data.tokens }}
          steps:
            - exec: {command: [echo, "${{ item }}"]}
      - emit: {tag: "copied/${{ data.dbPwd }}", data: {note: "${{ steps.flow }}"}}
      - slack:
          text: ${{ run.key }} ${{ steps.call.json.plain }} ${{ steps.flow }} ${{ vars.db.adminPass }} ${{ summary(steps.roll) }}
      - exec: {command: [sh, -c, 'echo "refused $0" >&2; exit 1', "${{ data.dbPwd }}"]}
        retry: {attempts: 2, backoff: 10ms}
        continue_on_error: true
      - http: {url: RECEIVER/echo}
        expect: int(result.json.session_token) > 0
        continue_on_error: true
      - fail: could not use ${{ data.tokens[0] }}
    on_failure:
      - slack: {text: "${{ failure.error }}"}

  - name: hear-copy
    on: copied/*
    key: ${{ parts[1] }}
    steps:
      - approve: {text: "${{ tag }} ${{ data.note }}"}

  - name: each-token
    on: plant/*
    for_each: data.tokens
    key: ${{ item }}
    steps:
      - slack: {text: "${{ item }}"}

  - name: broken-if
    on: plant/*
    if: int(data.dbPwd) > 0
    steps: [{sleep: 1s}]

  - name: compare-literal
    on: plant/*
    if: data.token_type == "bearer" && data.token == "canary-literal-if"  # not password: canary-comment
    steps: [{sleep: 1s}]

  - name: compare-var
    on: plant/*
    if: vars.hook_token startsWith (data.guess ?? "nothing")
    steps: [{sleep: 1s}]

  - name: look-up
    on: look-up
    run_by: [oli]
    inputs:
      field: {type: text, default: host}
      api_token: {type: text, default: canary-default}
    steps:
      - exec: {command: [echo, "${{ vars.db[inputs.field] }}", "${{ inputs.api_token }}", "${{ vars.region }}"]}
`

const plantedData = `{
	"id": "web01", "dbPwd": "canary-key", "token_type": "bearer", "tokens": ["canary-item-1", "canary-item-2"],
	"url": "postgres://me:canary@canary-url@db.test/shop", "env": [{"name": "DB_PASSWORD", "value": "canary-pair"}],
	"fun": "shadow.set_password", "arg": ["root", "canary-argument"],
	"line": "mysql -pcanary-joined shop", "words": ["deploy", "--password", "canary-option"]
}`

// plantedHighstate is a real one, or with "test=True" for ARGS a test run.
const plantedHighstate = `{"id": "web01", "cmd": "_return", "jid": "1", "fun": "state.apply", "fun_args": [ARGS], "retcode": 2, "return": {
	"file_|-conf_|-/etc/app.conf_|-managed": {"result": true, "__run_num__": 0, "changes": {"diff": "@@ -1 +1 @@\n-password = canary-old\n+password = canary-diff\n"}},
	"cmd_|-load_|-mysql -pcanary-name shop_|-run": {"result": false, "__run_num__": 1, "changes": {}, "comment": "cannot reach postgres://me:canary-cause@db.test"}
}}`

// A visitor is one user at the API and the console.
type visitor struct {
	t          *testing.T
	url, token string
	client     *http.Client
}

func (s *site) visitor(token string) *visitor {
	jar, err := cookiejar.New(nil)
	must(s.t, err)
	v := &visitor{t: s.t, url: s.Client().URL, token: token, client: &http.Client{Jar: jar}}
	v.fetch(http.MethodPost, "/login", url.Values{"token": {token}}.Encode())
	return v
}

// ask returns an answer, and fails the test if that holds a planted secret.
func (v *visitor) ask(method, path, body string) (text string, status int) {
	v.t.Helper()
	text, status = v.fetch(method, path, body)
	if found := canary.FindString(text); found != "" {
		v.t.Errorf("%s %s gives away: %s", method, path, found)
	}
	return text, status
}

func (v *visitor) fetch(method, path, body string) (text string, status int) {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(body))
	must(v.t, err)
	if strings.HasPrefix(path, "/api/") {
		request.Header.Set("Authorization", "Bearer "+v.token)
	} else {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := v.client.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(v.t, err)
	return html.UnescapeString(string(answer)), response.StatusCode
}

func (v *visitor) get(path string) string {
	v.t.Helper()
	text, _ := v.ask(http.MethodGet, path, "")
	return text
}

func (v *visitor) try(event string) string {
	v.t.Helper()
	text, _ := v.ask(http.MethodPost, "/try", url.Values{"text": {event}}.Encode())
	return formNonce.ReplaceAllString(text, "")
}

var (
	formNonce = regexp.MustCompile(`name="(once|as_of)" value="[^"]+"`)
	localLink = regexp.MustCompile(`href="(/[^"#]*)`)
	runID     = regexp.MustCompile(`"(?:id|run)":"(\d+-\d+[^"]*)"`)
)

// crawl reads every route of the API's description, for every run, and every page that a link leads to.
func (v *visitor) crawl() (pages map[string]string) {
	v.t.Helper()
	pages = map[string]string{}
	queue := []string{"/", "/events/live", "/api/v1/runs?results=true", "/api/v1/events?unmasked=true"}
	var perRun []string
	for _, path := range readableRoutes(v.t) {
		if strings.Contains(path, "/runs/{id}") {
			perRun = append(perRun, path)
		} else {
			queue = append(queue, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "web01"))
		}
	}
	const maxPages = 1000
	for ; len(queue) > 0 && len(pages) < maxPages; queue = queue[1:] {
		path := queue[0]
		if _, isRead := pages[path]; isRead {
			continue
		}
		pages[path] = v.get(path)
		for _, link := range localLink.FindAllStringSubmatch(pages[path], -1) {
			queue = append(queue, link[1])
		}
		for _, id := range runID.FindAllStringSubmatch(pages[path], -1) {
			for _, route := range perRun {
				queue = append(queue, strings.Replace(route, "{id}", id[1], 1))
			}
			queue = append(queue, "/api/v1/runs/"+id[1]+"?brief=true", "/api/v1/runs?results=true&parent="+id[1], "/runs/"+id[1])
		}
	}
	if len(queue) > 0 {
		v.t.Errorf("the crawl had not ended after %d pages", maxPages)
	}
	return pages
}

func readableRoutes(t *testing.T) (paths []string) {
	var description struct{ Paths map[string]map[string]any }
	must(t, yaml.Unmarshal([]byte(read(t, "../../docs", "openapi.yaml")), &description))
	for path, methods := range description.Paths {
		if methods["get"] != nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func newMaskedSite(t *testing.T, rules string) *site {
	s := newSite(t, maskedConfig)
	s.Env = append(s.Env, "VIEWER_TOKEN="+viewerToken, "OPERATOR_TOKEN="+operatorToken)
	s.Write("rules/a.yaml", rules)
	return s
}

func wantIn(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func TestNoMaskedValueReachesAViewer(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var received string
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fields := map[string]string{}
		_ = json.NewDecoder(r.Body).Decode(&fields) // one request has no body
		mu.Lock()
		defer mu.Unlock()
		received += fmt.Sprint(fields)
		fields["session_token"] = "canary-result"
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(fields)
	}))
	t.Cleanup(receiver.Close)
	s := newMaskedSite(t, strings.ReplaceAll(copyingRules, "RECEIVER", receiver.URL))
	s.Start()
	s.MustRun("send", "plant/1", plantedData)
	for _, args := range []string{"", `"test=True"`} {
		s.MustRun("send", "salt/job/1/ret/web01", strings.Replace(plantedHighstate, "ARGS", args, 1))
	}
	operator := s.visitor(operatorToken)
	operator.ask(http.MethodPost, "/api/v1/rules/look-up/run", `{"inputs": {"field": "adminPass"}}`)
	failed := s.AwaitRuns(reactor.Query{Rule: "copy"}, 1)[0]
	s.AwaitRuns(reactor.Query{Rule: "each-token"}, 2)
	s.AwaitRuns(reactor.Query{Rule: "look-up"}, 1)
	s.AwaitRuns(reactor.Query{Rule: "hear-copy", Status: "waiting"}, 1)
	messages, err := s.slack.Wait(t.Context(), func(all []slacktest.Message) bool { return len(all) >= 4 })
	must(t, err)

	// Steps get the real values, and people still get all else.
	mu.Lock()
	wantIn(t, "the request", received, "plain:canary-key", "var:canary-var", "key:db-canary-key", "argument:canary-argument")
	mu.Unlock()
	wantEqual(t, "the key", failed.Key, "db-********")
	wantIn(t, "the reason", failed.Reason, "could not use ********")
	if found := canary.FindString(fmt.Sprintf("%+v\n%s", messages, s.Log())); found != "" {
		t.Errorf("Slack or the log has: %s", found)
	}

	s.MustRun("runs", "retry", failed.ID) // so that it has a history
	s.AwaitRuns(reactor.Query{Rule: "copy"}, 1)
	s.Stop() // what is to be hidden must be on record, and not only in memory
	s.Start()
	s.Write("rules/b.yaml", "rules: [{name: b, on: b, steps: [{sleep: canary-reload}]}]")
	s.Signal(syscall.SIGHUP)
	s.AwaitLog("reload failed", 1)
	viewer := s.visitor(viewerToken)
	operator = s.visitor(operatorToken)
	admin := s.visitor(s.Client().Token)

	pages := viewer.crawl()
	wantIn(t, "the run's page", pages["/runs/"+failed.ID], "refused ********")
	wantIn(t, "the rules", pages["/rules"], `data.token_type == "bearer" && data.token == "********"`, "${{ toBase64(data.dbPwd) }}")
	wantIn(t, "the event's page", pages["/events/1"], "broken-if", "compare-literal")
	wantIn(t, "the status", pages["/api/v1/status"], "only an admin")
	wantIn(t, "the fleet", pages["/fleet"], "cannot reach postgres://me:********@db.test")
	wantIn(t, "the minion's page", pages["/minion?id=web01"], "+password = ********", "would change 1 state", "could not use ********")
	operator.crawl()

	for key, want := range map[string]int{failed.Key: 1, "db-canary-key": 0, failed.Key + "\x00db-canary-key": 0} {
		wantEqual(t, fmt.Sprintf("the runs with the key %q", key), len(s.Runs(reactor.Query{Rule: "copy", Key: key})), want)
	}

	// A right guess and a wrong one get the same answer.
	for what, answerTo := range map[string]func(guess string) string{
		"a tag": func(guess string) string { return viewer.get("/api/v1/events?tag=copied/" + guess + "*") },
		"a key, for a change to many": func(guess string) string {
			preview, _ := operator.ask(http.MethodPost, "/bulk/retry/preview", "all=on&key=db-"+guess)
			return formNonce.ReplaceAllString(strings.ReplaceAll(preview, "db-"+guess, ""), "")
		},
		"an event's data": func(guess string) string {
			page := viewer.get("/events?tag=plant&where=" + url.QueryEscape(`data.dbPwd startsWith "`+guess+`"`))
			return formNonce.ReplaceAllString(page, "")
		},
		"a var": func(guess string) string { return viewer.try(`{"tag": "plant/1", "data": {"guess": "` + guess + `"}}`) },
	} {
		right := strings.ReplaceAll(answerTo("can"), `"can"`, "")
		wrong := strings.ReplaceAll(answerTo("tin"), `"tin"`, "")
		if right != wrong {
			t.Errorf("a right guess at %s gets:\n%s\nand a wrong one:\n%s", what, right, wrong)
		}
	}
	for _, path := range []string{"/bulk/dismiss/preview", "/bulk/dismiss"} {
		answer, _ := operator.ask(http.MethodPost, path, "run="+failed.ID)
		wantIn(t, path, answer, "1 run", "db-********")
	}
	operator.ask(http.MethodPost, "/api/v1/silences", `{"rule": "each-token", "key": "can*", "until": "2999-01-01T00:00:00Z"}`)
	wantIn(t, "the silences", viewer.get("/api/v1/silences"), "can*")
	s.MustRun("send", "plant/2", `{"tokens": ["canary-item-3"]}`)
	s.AwaitRuns(reactor.Query{Rule: "each-token", Status: "succeeded"}, 3)
	wantIn(t, "Try", viewer.try(`{"tag": "plant/1", "data": {"token_type": "bearer"}}`), "only an admin can try this rule")
	adminsTry, _ := admin.fetch(http.MethodPost, "/try", url.Values{"text": {`{"tag": "plant/1", "data": {"guess": "can"}}`}}.Encode())
	if strings.Contains(adminsTry, "only an admin") {
		t.Errorf("an admin's Try holds something back:\n%s", adminsTry)
	}
	planned, _ := operator.ask(http.MethodPost, "/api/v1/rules/look-up/plan", `{"inputs": {"field": "adminPass"}}`)
	wantIn(t, "an operator's plan", planned, `"${{ vars.db[inputs.field] }}"`, `"eu"`)
	planned, _ = admin.ask(http.MethodPost, "/api/v1/rules/look-up/plan", `{"inputs": {"field": "adminPass"}}`)
	wantIn(t, "an admin's plan", planned, `["echo","********","********","eu"]`)
}

const copyingToSalt = `
rules:
  - name: to-salt
    on: plant/salt
    steps:
      - salt: {tgt: web01, fun: test.echo, arg: ["${{ data.dbPwd }}"]}
      - id: fetch
        salt: {tgt: web01, fun: grains.get, arg: ["db:password"]}
      - id: use
        salt: {tgt: web01, fun: state.single, arg: [cmd.run, "false ${{ steps.fetch.minions.web01.return }}"]}
        continue_on_error: true
      - slack: {text: "${{ summary(steps.use) }}"}
`

func TestNoMaskedValueComesBackFromSalt(t *testing.T) {
	t.Parallel()
	master := salttest.StartMaster(t, salttest.Newest(t), "")
	master.StartMinion("web01", "grains: {db: {password: canary-grain}}")
	s := newMaskedSite(t, copyingToSalt)
	s.attach(master)
	s.Write("echo.sls", "echo: {local.test.echo: [{tgt: web01}, {arg: ['{{ data.dbPwd }}']}]}")
	s.Write("master.sls", "echo: {local.test.echo: [{tgt: web01}, {arg: ['{{ salt['test.echo']('rendered-by-the-master') }}']}]}")
	s.Write("reactor.conf", fmt.Sprintf("reactor: [{plant/salt: [%[1]s/echo.sls]}, {plant/master: [%[1]s/master.sls]}]", s.Dir))
	s.set("salt", "reactor", "reactor.conf")
	s.Start()
	s.MustRun("send", "plant/salt", `{"dbPwd": "canary-key"}`)
	run := s.AwaitRuns(reactor.Query{}, 2)
	messages, err := s.slack.Wait(t.Context(), func(all []slacktest.Message) bool { return len(all) > 0 })
	must(t, err)
	s.Eventually(func() error {
		if returns := s.Events("salt/job/*/ret/web01"); len(returns) < 4 {
			return fmt.Errorf("there are %d returns for %+v", len(returns), run)
		}
		return nil
	})

	viewer, admin := s.visitor(viewerToken), s.visitor(s.Client().Token)
	stored, _ := admin.fetch(http.MethodGet, "/api/v1/events?unmasked=true&tag=salt/job/*", "")
	wantIn(t, "Salt's events", stored, `"return":"canary-key"`, "false canary-grain")
	wantIn(t, "the message", messages[0].Text, "false ********")
	wantIn(t, "the minion's grains", viewer.crawl()["/minion?id=web01"], "saltversion", `<b>password</b> <span class="text">"********"`)

	const needsMaster = `{"tag": "plant/master", "data": {}}`
	refused := viewer.try(needsMaster)
	wantIn(t, "a viewer's Try", refused, "only an admin may have the master render a pasted event")
	wantEqual(t, "runners that a viewer has started", len(s.Events("salt/run/*")), 0)
	wantIn(t, "an admin's Try", admin.try(needsMaster), "rendered-by-the-master")
}
