package rules_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/rules"
)

const head = "rules:\n  - name: r\n    on: a\n"

// withRuleKey puts a line at line 4 of a rule, and withStep puts lines from line 5 on.
func withRuleKey(line string) string { return head + "    " + line + "\n    steps: [sleep: 1s]\n" }

func withStep(lines string) string {
	return head + "    steps:\n      - " + strings.ReplaceAll(lines, "\n", "\n        ") + "\n"
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		withRuleKey("if: ! data.result"):                                               `r.yaml:4:9: YAML takes a leading ! for a tag and drops it, which would turn a condition into its opposite: write "not"`,
		withRuleKey("if: !data.result"):                                                `r.yaml:4:9: YAML takes a leading !`,
		withRuleKey("if: !(data.a && data.b)"):                                         `r.yaml:4:1: YAML takes a leading !`,
		withRuleKey(`if: !data["a"] && true`):                                          `r.yaml:4:1: YAML takes a leading !`,
		withRuleKey("iff: x"):                                                          `r.yaml:4:5: unknown key "iff": did you mean "if"?`,
		withRuleKey("if: minon == 'a'"):                                                `r.yaml:4:9: unknown name "minon": did you mean "minion"?`,
		withRuleKey("if: tag == vars.sit"):                                             `r.yaml:4:21: the config has no var "sit": did you mean "site"?`,
		withRuleKey("if: tag = 'a'"):                                                   `compare with ==`,
		withRuleKey("if: data.ok == True"):                                             `write true, false or nil`,
		withRuleKey("if: minion.startswith('a')"):                                      `values have no method "startswith"`,
		withRuleKey("if: lenn(tag) > 1"):                                               `unknown function "lenn": did you mean "len"?`,
		withRuleKey("if: minion > 3"):                                                  `r.yaml:4:16: invalid operation: > (mismatched types string and int)`,
		withRuleKey("if: ${{ tag }} == 'a'"):                                           `leave out the ${{ }}`,
		withRuleKey(`if: '"${{ minion }}" == "a"'`):                                    `leave out the ${{ }}`,
		withRuleKey("if: data.x is defined"):                                           `write x != nil`,
		withRuleKey(`if: ("web" in minion)`):                                           `use contains`,
		withRuleKey("if:\u00a0data.x"):                                                 `r.yaml:4:1: this line holds a no-break space`,
		withRuleKey("if: item == 1"):                                                   `unknown name "item"`,
		withRuleKey("if: secret('api') == tag"):                                        `secret() must be the whole of a ${{ }} in a step`,
		withRuleKey("on: b"):                                                           `r.yaml:4:5: key "on" is repeated; it is first on line 3`,
		withRuleKey("overlap: skipp"):                                                  `unknown value "skipp": did you mean "skip"?`,
		withRuleKey("stale_after: 30"):                                                 `r.yaml:4:18: "30" is not a duration`,
		withRuleKey("throttle: {limit: 3}"):                                            `key "per" is missing`,
		withRuleKey("concurrency: 0"):                                                  `want a whole number from 1 up, not "0"`,
		withRuleKey("debounce: 10s"):                                                   `want a mapping with the keys quiet, max_wait, not "10s"`,
		withRuleKey("schedule: {cron: '@daily'}"):                                      `"on" or "schedule", not both`,
		withRuleKey("\tif: x"):                                                         `r.yaml:4:1: indent with spaces`,
		withStep("probe:\n  v: {mode: 0644}"):                                          `r.yaml:6:21: YAML reads a number with a leading zero as octal or drops the zero: quote it as "0644"`,
		withStep("probe:\n  text: 0644"):                                               `r.yaml:6:17: YAML reads a number with a leading zero`,
		withStep("probe:\n  v: [${{ minion }}]"):                                       `r.yaml:6:15: did not find expected ',' or ']': quote the value`,
		withStep("probe:\n  v: ${{ tag ? 1 : 2 }}"):                                    `r.yaml:6:14: mapping values are not allowed in this context: quote the value`,
		withStep("probe:\n  v: {{ minion }}"):                                          `write ${{ … }} with the dollar sign`,
		withStep("probe:\n  text: #ops"):                                               `want text, not nothing (# starts a comment: quote the value)`,
		withStep("probe:\n  v: ${{ tag }"):                                             `r.yaml:6:14: ${{ is not closed by }}`,
		withStep("probe:\n  v: |\n    a\n    ${{ tga }}"):                              `r.yaml:8:1: unknown name "tga"`,
		withStep("probe:\n  v: ${{ steps.a }}"):                                        `no earlier step has the id "a"`,
		withStep("probe:\n  v: ${{ failure.step }}"):                                   `unknown name "failure"`,
		withStep("probe:\n  v: ${{ secret('apy') }}"):                                  `the config has no secret "apy": did you mean "api"?`,
		withStep("probe:\n  v: ${{ upper(raw(tag)) }}"):                                `raw() must be the whole`,
		withStep("probe:\n  update: nope"):                                             `no earlier probe step has the id "nope"`,
		withStep("probe:\n  list: a"):                                                  `list: want a list, not "a"`,
		withStep("probe:\n  timeout: 1m"):                                              `r.yaml:6:11: unknown key "timeout" in probe: it belongs to the step`,
		withStep("probe:\ntext: a"):                                                    `r.yaml:6:9: "text" is a key of the probe step: indent it under probe`,
		withStep("probe: {}\nsleep: 1s"):                                               `this step is a probe step already`,
		withStep("prboe: {}"):                                                          `r.yaml:5:9: unknown key "prboe": did you mean "probe"?`,
		withStep("id: a"):                                                              `the step does nothing`,
		withStep("id: a-b\nsleep: 1s"):                                                 `want an id of letters, digits and _`,
		withStep("emit: {}"):                                                           `key "tag" is missing`,
		withStep("sleep: soon"):                                                        `"soon" is not a duration`,
		withStep("render: {file: a.sls}"):                                              `unknown key "render"`,
		head:                                                                           `r.yaml:2:5: key "steps" is missing`,
		head + "    steps: []":                                                         `want at least one step`,
		head + "    steps:\n      - sleep: 1s\n     - sleep: 1s\n":                     `r.yaml:6:1: did not find expected key: check the indentation`,
		"rules:\n  - name: r\n    on: */start\n":                                       `r.yaml:3:1: did not find expected alphabetic or numeric character: quote a value that starts with *`,
		"- name: r":                                                                    `a rule file starts with "rules:"`,
		"rules: [{name: a/b, on: a, steps: [sleep: 1s]}]":                              `want a name of letters`,
		"rules: [{name: a, schedule: {cron: '1 2'}, steps: [sleep: 1s]}]":              `want minute, hour, day, month and weekday`,
		"rules: [{name: a, schedule: {cron: '@daily', tz: Mars}, steps: [sleep: 1s]}]": `want a time zone`,
		withStep("sleep: 1s") + "---\n" + withStep("sleep: 1s"):                        `r.yaml:8:1: a rule named "r" is already at r.yaml:2`,
		"rules:\n  - name: caf\xe9\n":                                                  `r.yaml:2:1: incomplete UTF-8 octet sequence: save the file as UTF-8 text`,
		"#" + strings.Repeat(" ", 1<<20):                                               `larger than the limit of 1 MiB`,
		"x-a: " + strings.Repeat("[", 202) + strings.Repeat("]", 202):                  `deeper than the limit of 200`,
		"x-a: &a [*a]":                                                                 `deeper than the limit of 200`,
		"x-a: &a [1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]\nx-b: &b [" + strings.Repeat("*a,", 300) + "]\nx-c: [" + strings.Repeat("*b,", 300) + "]": `aliases expand past the limit`,
	} {
		if _, err := rules.Parse("r.yaml", []byte(text), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.300s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	_, err := rules.Parse("r.yaml", []byte(head+"    iff: data.x\n    steps:\n      - sleep: soon\n      - emit: {}\n"), options)
	if err == nil || strings.Count(err.Error(), "\n") != 2 {
		t.Errorf("want three lines, got %v", err)
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		withStep("probe:\n  text: build #12"):                                           `r.yaml:6:17: warning: " #" starts a comment, so the value ends after "build"`,
		withStep("probe:\n  text: posted in # ops"):                                     `ends after "posted in"`,
		withRuleKey("if: data.a == 1 # and data.b"):                                     `ends after "data.a == 1"`,
		withStep("probe:\n  v: {test: no}"):                                             `no is read as false, as in Salt`,
		withRuleKey("key: data.host"):                                                   `this is the fixed text "data.host": to fill in its value, write ${{ data.host }}`,
		withStep("probe: {}\nexpect: result.cod == 0"):                                  `result has no field "cod", so this is always nil: did you mean "code"?`,
		withStep("{id: a, probe: {}}") + "      - probe: {v: '${{ steps.a.cod }}'}":     `steps.a has no field "cod"`,
		withStep("probe: {text: see result.txt}\nexpect: result.code == data.result.y"): ``,
		withStep("emit: {tag: webhook/git/push}"):                                       `this tag is reserved`,
		"rules: [{name: r, on: 'a/b, c/d', steps: [sleep: 1s]}]":                        `one pattern with a comma`,
		"rules: [{name: r, on: salt/minion/.*/start, steps: [sleep: 1s]}]":              `patterns are globs`,
		withStep("probe:\n  v: 1.10"):                                                   `1.10 is read as the number 1.1`,
		withStep("probe:\n  text: hello {{ minion }}"):                                  `to fill in a value, write ${{ … }}`,
		withStep("probe:\n  text: two words  # comment"):                                ``,
		withStep("probe:\n  text: 'build #12' # fine"):                                  ``,
		withStep("probe:\n  text: a#b"):                                                 ``,
	} {
		if got := strings.Join(parse(t, text).Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := withStep("probe:\n  text: |\n    a ${{ minion }}\n    b\n  n: 1")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	e := event(t, bus.SourceAPI, "a", sample)
	want := fill(t, parse(t, clean).Rules()[0], e)
	for name, text := range map[string]string{
		"CRLF":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":        "\ufeff" + clean,
		"UTF-16":     utf16,
		"comments":   "# notes\n\n" + strings.Replace(clean, "on: a\n", "on: a  # the tag\n\n    # the steps\n", 1),
		"documents":  "---\n# nothing\n---\nrules: []\n---\n" + clean + "...\n",
		"no newline": strings.TrimSpace(clean),
		"anchors":    "x-base: &base {n: 1, text: other}\n" + strings.Replace(clean, "n: 1", "<<: *base", 1),
	} {
		set := parse(t, text)
		if got := fill(t, set.Rules()[0], e); got != want || len(set.Rules()) != 1 || len(set.Warnings()) != 0 {
			t.Errorf("%s: got %s and warnings %q, want %s", name, got, set.Warnings(), want)
		}
	}
}

func TestLoadFindsRuleFiles(t *testing.T) {
	dir := t.TempDir()
	for name, rule := range map[string]string{
		"b.yaml": "b", "a.yml": "a", "team/c.yaml": "c", "b_test.yaml": "test", ".#b.yaml": "lock", "..data/b.yaml": "copy", "b.yaml~": "backup",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("rules: [{name: "+rule+", on: a, steps: [sleep: 1s]}]"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	set, err := rules.Load([]string{dir, filepath.Join(dir, "b.yaml")}, options)
	var names []string
	for _, rule := range set.Rules() {
		names = append(names, rule.Name)
	}
	if got := strings.Join(names, " "); got != "a b c" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := rules.Load([]string{"missing.yaml"}, options); err == nil || !strings.HasPrefix(err.Error(), "missing.yaml:1:1: cannot read") {
		t.Errorf("got %v", err)
	}
}

func TestScriptGivesWayToARuleOfItsName(t *testing.T) {
	opts := options
	opts.Scripts = []rules.Script{{Name: "r", Tag: "a", Ref: "r.sls"}}
	set, err := rules.Parse("r.yaml", []byte(withStep("sleep: 1s")), opts)
	if got := set.On("a"); err != nil || len(got) != 2 || got[1].Name != "r.sls" {
		t.Errorf("got %v, %v", got, err)
	}
}
