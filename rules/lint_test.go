package rules_test

import (
	"strings"
	"testing"

	"github.com/natron/natron/rules"
	"github.com/natron/natron/sinks/exec"
	"github.com/natron/natron/sinks/salt"
)

// loadWithRealSteps reads text with the real exec and salt steps.
func loadWithRealSteps(t *testing.T, text string, scripts ...rules.Script) (*rules.Set, error) {
	t.Helper()
	master, err := salt.Open("")
	if err != nil {
		t.Fatal(err)
	}
	return rules.Parse("r.yaml", []byte(text), rules.Options{
		Sinks:   append(master.Sinks(), exec.New(t.TempDir())),
		Vars:    map[string]any{"site": "ams"},
		Secrets: map[string]string{"token": "hunter2", "hook": "https://example.test/x"},
		Scripts: scripts,
	})
}

// wantWarning checks that text has the one warning that holds want, or none if that is empty.
func wantWarning(t *testing.T, text, want string, scripts ...rules.Script) {
	t.Helper()
	set, err := loadWithRealSteps(t, text, scripts...)
	if err != nil {
		t.Errorf("%s\n%v", text, err)
		return
	}
	var got []string
	for _, warning := range set.Warnings() {
		if !strings.Contains(warning, "no Salt master is configured") {
			got = append(got, warning)
		}
	}
	isRight := want == "" && got == nil || want != "" && len(got) == 1 && strings.Contains(got[0], want)
	if !isRight {
		t.Errorf("%s\n got %q\nwant %q", text, got, want)
	}
}

func TestNearMissesOfSaltsTags(t *testing.T) {
	for pattern, meant := range map[string]string{
		"salt/minon/*/start":           "salt/minion/*/start",
		"salt/minions/web*/start":      "salt/minion/web*/start",
		"salt/minion/*/started":        "salt/minion/*/start",
		"salt/minion/start":            "salt/minion/*/start",
		"Salt/auth":                    "salt/auth",
		"/salt/auth":                   "salt/auth",
		"salt/key/*":                   "salt/key",
		"salt/auth/*":                  "salt/auth",
		"salt/minion/*/start/":         "salt/minion/*/start",
		"salt/job/*/ret":               "salt/job/*/ret/*",
		"salt/job/*/return":            "salt/job/*/ret/*",
		"salt/jobs/*":                  "salt/job/*",
		"salt/runner/*/ret":            "salt/run/*/ret",
		"salt/presence/changed":        "salt/presence/change",
		"salt/beacons/*/service/nginx": "salt/beacon/*/service/nginx",
		"salt/beacon/*/load":           "salt/beacon/*/load/*",
		"salt/cloud/*/create":          "salt/cloud/*/created",
		"*":                            "",
		"salt/*":                       "",
		"salt/*/start":                 "",
		"salt/*/ret/*":                 "",
		"salt/job/*/web01":             "",
		"salt/job/*/ret*":              "",
		"salt/job/*/ret/web0[12]":      "",
		"salt/minion/*/restart":        "",
		"salt/beacon/*/nginx":          "",
		"salt/beacon/*/load/":          "",
		"salt/beacon/*/inotify//etc/a": "",
		"salt/engines/docker_events/*": "",
		"salt/netapi/hook/deploy":      "",
		"salt/custom/deploy":           "",
		"myco/minion/*/start":          "",
	} {
		want := ""
		if meant != "" {
			want = `did you mean "` + meant + `"?`
		}
		wantWarning(t, "rules: [{name: r, on: '"+pattern+"', steps: [sleep: 1s]}]", want)
		wantWarning(t, withStep("wait: {on: ['"+pattern+"']}"), want)
		wantWarning(t, "rules: []", want, rules.Script{Name: "s", Tag: pattern, Ref: "s.sls", File: "map.conf", Line: 1})
	}
	wantWarning(t, withStep("wait:\n  on: salt/minion/${{ minion }}/start"), "")
	wantWarning(t, withStep("wait:\n  on: salt/minon/${{ minion }}/start"), `"salt/minion/${{ minion }}/start"`)
}

func TestConditionsThatCannotHold(t *testing.T) {
	for condition, want := range map[string]string{
		`job.status == "success"`:                                       `no verdict has the status "success": use one of busy, changed,`,
		`"faild" != job?.status`:                                        `did you mean "failed"?`,
		`job.status not in ["ok", "chnaged"]`:                           `did you mean "changed"?`,
		`any(events, .job.status == "error")`:                           `status "error"`,
		`steps.a.minions[minion].status == "down"`:                      `status "down"`,
		`steps.a.minions["a.b"].status == "down"`:                       `status "down"`,
		`count(values(steps.a.minions), .status == "down") > 0`:         `status "down"`,
		`summary(steps.a, ["failed", "down"]) != ""`:                    `status "down"`,
		`job.status in ["failed", "silent"]`:                            "",
		`data.status == "down" or data.job.status == "down"`:            "",
		`job.return.status == "down"`:                                   "",
		`any(values(steps.a.minions), any(.return, .status == "down"))`: "",
		`let job = data; job.status == "down"`:                          "",

		`minion`:                                `minion is text, and a condition must be true or false: compare it, as in minion != ""`,
		`job.failed`:                            `as in len(job.failed) > 0`,
		`not job.changed`:                       `job.changed is a list`,
		`job and data.x`:                        `as in job != nil`,
		`job.retcode`:                           `is a number`,
		`steps.a`:                               `steps.a is a mapping`,
		`steps.a.minions`:                       `steps.a.minions is a mapping`,
		`len(data.list)`:                        `is a number`,
		`filter(data.list, .up)`:                `is a list`,
		`data.kind == "a" or "b"`:               `"b" is text`,
		`any(values(steps.a.minions), .failed)`: `is a list`,
		`data.up and not steps.a.ok`:            "",
		`data.up ?? false`:                      "",
		`data.up ? data.a : nil`:                "",
		`first(data.list)`:                      "",
		`find(data.list, .up).ready`:            "",
		`get(data, "up")`:                       "",
		`fromJSON(data.text)`:                   "",
		`job.return`:                            "",
		`glob(minion, "web*")`:                  "",
		`now().After(date(data._stamp))`:        "",
	} {
		first := withStep("{id: a, salt: {fun: test.ping, tgt: web}}")
		wantWarning(t, first+"      - sleep: 1s\n        if: |-\n          "+condition, want)
	}
	wantWarning(t, withRuleKey("if: tag"), "tag is text")
	wantWarning(t, withRuleKey("for_each: parts"), "")
	wantWarning(t, withStep("wait: {on: a, if: next.job.status == 'done'}"), `status "done"`)
	wantWarning(t, withStep("salt: {fun: test.ping, tgt: web}\nexpect: result.minions.web.status == 'up'"), `status "up"`)
	wantWarning(t, withStep(`emit: {tag: "a/${{ job.failed ? 1 : 2 }}"}`), "job.failed is a list")
}

func TestTextFilledIntoAScript(t *testing.T) {
	const local, remote = "this step will fail: command: filled-in text would be part of the script", "the minion's shell"
	for step, want := range map[string]string{
		`exec: {command: [sh, -c, "echo ${{ minion }}"]}`:                     local,
		`exec: {command: [sudo, bash, -ec, "${{ data.script }}"]}`:            local,
		`exec: {command: [sh, -c, "login ${{ secret('token') }}"]}`:           local,
		`exec: {command: ["${{ data.program }}"]}`:                            "the program's name is filled in",
		`exec: {command: [sh, -c, 'echo "$1"', --, "${{ minion }}"]}`:         "",
		`exec: {command: [sh, -c, "${{ raw(data.a) }} ${{ vars.site }}"]}`:    "",
		`exec: {command: [sh, -c, "curl ${{ secret('hook') }}"]}`:             "",
		`exec: {command: [ssh, "${{ minion }}", uptime], env: "${{ data }}"}`: "",
		`exec: {command: "${{ vars.site }}"}`:                                 "",

		`salt: {fun: cmd.run, tgt: a, arg: ["rm ${{ data.path }}"]}`:                                  remote,
		`salt: {fun: cmd.run_all, tgt: a, kwarg: {cmd: "rm ${{ data.path }}"}}`:                       remote,
		`salt: {fun: cmd.run, tgt: a, arg: ["rm ${{ data.path }}"], kwarg: {python_shell: false}}`:    "",
		`salt: {fun: cmd.run, tgt: a, arg: ['rm "$P"'], kwarg: {env: {P: "${{ data.path }}"}}}`:       "",
		`salt: {fun: cmd.run, tgt: a, arg: ["sh -ec 'rm ${{ tag }}'"], kwarg: {python_shell: false}}`: "the shell that this command starts",
		`salt: {fun: file.remove, tgt: a, arg: ["${{ data.path }}"]}`:                                 "",
	} {
		wantWarning(t, withStep(step), want)
	}
}

func TestKeyBesideTheOneThatItBelongsUnder(t *testing.T) {
	for keys, want := range map[string]string{
		"kwarg:\n  mods: a\n  test: true": `"test": if it belongs under kwarg, indent it further`,
		"kwarg:\n  tgt_typ: list":         `did you mean "tgt_type"?`,
		"kwarg:\n  arg: []\n  mods: a":    `"mods": use one of`,
	} {
		_, err := loadWithRealSteps(t, withStep("salt:\n  fun: state.apply\n  tgt: web\n  "+keys))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", keys, err, want)
		}
	}
}

func TestOneSlipIsOneMistake(t *testing.T) {
	for _, text := range []string{
		head + "    foreach: data.list\n    if: item.up\n    steps: [emit: {tag: '${{ item.name }}'}]",
		head + "    step: [sleep: 1s]",
		withStep("salt: {fun: test.ping, tgtt: web}"),
		withStep("{ID: a, sleep: 1s}") + "      - {if: steps.a != nil, sleep: 1s}",
		withStep(`exec: {command: [sh, -c, "${{ minon }}"]}`),
	} {
		if _, err := loadWithRealSteps(t, text); err == nil || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngot %v, want one mistake", text, err)
		}
	}
}
