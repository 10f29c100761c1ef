package plan_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/plan"
)

// entriesOf plans an event under one rule with these keys.
func entriesOf(t *testing.T, keys, data string, options plan.Options) []plan.Rule {
	t.Helper()
	text := "rules:\n- name: r\n  on: go\n  steps: [sleep: 1s]\n  " + keys
	vars := map[string]any{"site": "ams", "token": "hunter2"}
	set, err := ruleset.Parse("rules.yaml", []byte(text), ruleset.Options{Vars: vars})
	if err != nil {
		t.Fatal(err)
	}
	e, err := event.New(event.SourceAPI, "go", []byte(data))
	if err != nil {
		t.Fatal(err)
	}
	return plan.Make(t.Context(), set, e, options).Rules
}

func TestWhyARuleDoesNotMatch(t *testing.T) {
	const data = `{"id": "web01", "env": "test", "n": 2, "none": null, "host": {"zone": "ams"}, "data": {"sent": 1},
		"password": "hunter2", "secrets": ["hunter2"], "url": "https://u:hunter2@x/", "list": [{"ok": false}]}`
	for keys, want := range map[string]string{
		`if: data.env == "prod"`:                             `data.env is "test"`,
		`if: data.n > 1 and data.env == "prod" and false`:    `data.env == "prod" is false: data.env is "test"`,
		`if: data.n > 5 || (minion != "" && data.host.rack)`: `data.n > 5 is false: data.n is 2|data.host.rack is false: data.host.rack is missing`,
		`if: data.rack.row.seat == 1`:                        `data.rack is missing`,
		`if: data.evn == "test"`:                             `data.evn is missing, but data has "env"`,
		`if: data.sent == 1`:                                 `data.sent is missing, but there is payload.sent`,
		`if: data.none != nil`:                               `data.none is null`,
		`if: data.list[3].ok`:                                `data.list[3] is missing`,
		`if: any(data.list, .ok)`:                            `data.list is [{"ok":false}]`,
		`if: not (data.host?.zone == vars.site)`:             `data.host?.zone is "ams"|vars.site is "ams"`,
		`if: let n = data.n; n > 5 and n < 9`:                `data.n is 2`,
		`if: data.n > 1 and data.password == "hunter2x"`:     `data.password == "********" is false: data.password is masked`,
		`if: data.url == "" or vars.token == data.env`:       `data.url == "" is false: data.url is masked|vars.token == data.env is false: vars.token is masked; data.env is "test"`,
		"for_each: data.secrets\n  if: item == data.env":     `item is masked|data.env is "test"`,
		"for_each: data.lists":                               `data.lists is missing, but data has "list"`,
		"enabled: false\n  if: data.env == 'prod'":           ``,
		`if: data.env == "test"`:                             ``,
	} {
		entry := entriesOf(t, keys, data, plan.Options{})[0]
		if got := strings.Join(entry.Why, "|"); got != want || entry.Undecided {
			t.Errorf("%s:\ngot  %s\nwant %s", keys, got, want)
		}
	}
}

// A verdict on a masked copy that is not marked as undecided must be the original's.
func TestAMaskedCopyIsRightOrUndecided(t *testing.T) {
	const (
		original = `{"env": "prod", "token": "abc", "deep": {"password": "7"}, "l": [{"secret": "abc"}]}`
		copied   = `{"env": "prod", "token": "********", "deep": {"password": "********"}, "l": [{"secret": "********"}]}`
	)
	leaves := []string{
		`data.env == "prod"`, `data.env == "test"`, `data.absent`, `data.token == "abc"`, `len(data.token) == 8`,
		`int(data.deep.password) > 5`, `any(data.l, .secret == "abc")`, `toJSON(data) contains "abc"`, `data[lower("TOKEN")] == "abc"`,
	}
	random := rand.New(rand.NewPCG(7, 8))
	var condition func(depth int) string
	condition = func(depth int) string {
		if depth == 0 {
			return leaves[random.IntN(len(leaves))]
		}
		form := []string{"(%s and %s)", "(%s or %s)", "not (%s and %s)"}[random.IntN(3)]
		return fmt.Sprintf(form, condition(random.IntN(depth)), condition(random.IntN(depth)))
	}
	readsMask := regexp.MustCompile(`token|password|secret|toJSON|TOKEN`)
	for range 150 {
		keys := "if: '" + condition(random.IntN(4)) + "'"
		want, got := entriesOf(t, keys, original, plan.Options{})[0], entriesOf(t, keys, copied, plan.Options{})[0]
		if want.Undecided || !got.Undecided && (got.Matched != want.Matched || got.Error != want.Error) {
			t.Fatalf("%s:\nthe original gives %+v\nand its copy %+v", keys, want, got)
		}
		if got.Undecided && !readsMask.MatchString(keys) {
			t.Fatalf("%s reads no masked value, and gives %+v", keys, got)
		}
	}
	if guarded := entriesOf(t, `if: data.env == "test" and data.token == "abc"`, copied, plan.Options{})[0]; guarded.Undecided {
		t.Errorf("a condition that never gets to its masked value gives %+v", guarded)
	}
	if stored := entriesOf(t, `if: data.token == "x"`, copied, plan.Options{IsStored: true})[0]; stored.Undecided {
		t.Errorf("a stored event that holds asterisks gives %+v", stored)
	}
}
