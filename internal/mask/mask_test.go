package mask

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"z":1,"admin":{"password":"p","user":"u"}}`:           `{"z":1,"admin":{"password":"********","user":"u"}}`,
		`{"token":{"dns":"a","list":["b",7],"on":true}}`:        `{"token":{"dns":"********","list":["********","********"],"on":true}}`,
		`{"DB_Pass":"a","api-key":"b","bypass":"c","key":"d"}`:  `{"DB_Pass":"********","api-key":"********","bypass":"c","key":"d"}`,
		`{"pa\u0073sword":"p"}`:                                 `{"password":"********"}`,
		`{"file_|-token_|-/t_|-managed":{"comment":"missing"}}`: `{"file_|-token_|-/t_|-managed":{"comment":"missing"}}`,
		`{"token01":{"status":"failed","jid":"1"}}`:             `{"token01":{"status":"failed","jid":"1"}}`,
	} {
		if got := JSON(json.RawMessage(text)); string(got) != want {
			t.Errorf("JSON(%s) = %s", text, got)
		}
	}
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"no credentials here":                                                 "no credentials here",
		"the token has expired":                                               "the token has expired",
		"password: two words\nuser: u":                                        "password: ********\nuser: u",
		"+ token:\n+   dns: a\n+   log: b\n+ port: 1":                         "+ token:\n+   ********\n+   ********\n+ port: 1",
		"tokens:\n- a\n- b\nport: 1":                                          "tokens:\n- ********\n- ********\nport: 1",
		"secret: |\r\n  a\r\nport: 1":                                         "secret: |\r\n  ********\nport: 1",
		`{'password': 'a b', 'token': {'x': 'y'}, 'n': 1}`:                    `{'password': ********, 'token': ********, 'n': 1}`,
		`{"token":"a\"b","n":1}`:                                              `{"token":********,"n":1}`,
		"run --password=abc --verbose":                                        "run --password=******** --verbose",
		"db_password = two words":                                             "db_password = ********",
		"https://u:p@git.test/x?token=a&b=1":                                  "https://u:********@git.test/x?token=********&b=1",
		"-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----": "-----BEGIN RSA PRIVATE KEY-----********-----END RSA PRIVATE KEY-----",
		// A hunk from the middle of a file does not show which key its lines are under.
		"@@ -16,3 +16,3 @@\n     dns: a\n-    log: b\n+    - c\n top:\n   port: 1": "@@ -16,3 +16,3 @@\n     dns: ********\n-    log: ********\n+    - ********\n top:\n   port: 1",
		"@@ -1,2 +1,2 @@\n app:\n+  port: 1\n@@ -9 +9 @@\n+  listen 80;":           "@@ -1,2 +1,2 @@\n app:\n+  port: 1\n@@ -9 +9 @@\n+  listen 80;",
		// Errors name steps and states before a colon, and the cause must stay readable.
		"step fetch_token: connection refused": "step fetch_token: connection refused",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q)\n got %q\nwant %q", text, got, want)
		}
		if again := Text(want); again != want {
			t.Errorf("masking %q again gave %q", want, again)
		}
	}
}

func TestScrubber(t *testing.T) {
	const secret = `p&ss "wörd"`
	s := NewScrubber([]string{"", "p&ss", secret})
	quoted, _ := json.Marshal(secret) // with & as \u0026
	for _, text := range []string{s.Text("a " + secret), s.Text(url.QueryEscape(secret)), s.Text(url.PathEscape(secret)), string(s.JSON([]byte(`{` + string(quoted) + `:[` + string(quoted) + `]}`)))} {
		if strings.Contains(text, "ss") || strings.Contains(text, "rd") || !strings.Contains(text, Hidden) {
			t.Errorf("got %q", text)
		}
	}
	if got := NewScrubber([]string{"1"}).JSON([]byte(`{"n":1,"s":"a1"}`)); string(got) != `{"n":1,"s":"a********"}` {
		t.Errorf("a short secret must not break the JSON: got %s", got)
	}
	if got := NewScrubber(nil).Text("x"); got != "x" {
		t.Errorf("got %q", got)
	}
}

func TestScrubberSeesThroughEscapes(t *testing.T) {
	for secret, text := range map[string]string{"abc": `{"a":"\u0061bc"}`, "a/b": `{"a":"a\/b"}`, `a"b`: `{"a":"a\\\"b"}`} {
		if got := NewScrubber([]string{secret}).JSON([]byte(text)); string(got) != `{"a":"`+Hidden+`"}` {
			t.Errorf("%s in %s: got %s", secret, text, got)
		}
	}
}
