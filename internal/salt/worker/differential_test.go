package worker

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/value"
)

func TestWorkerAgreesWithTheRequestPort(t *testing.T) {
	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
		l := newLab(t, line, "grains: {site: ams}")
		t.Run("runners", l.compareRunners)
		t.Run("renders", l.compareRenders)
		t.Run("logging", func(t *testing.T) {
			text := rand.Text()
			l.run(t, call("probe.logs", text))
			log, err := os.ReadFile(filepath.Join(l.master.Dir, "var/log/salt/master"))
			if !strings.Contains(string(log), text) {
				t.Errorf("the master's log lacks what the runner logged (%v):\n%s", err, log)
			}
		})
	})
}

func (l *lab) compareRunners(t *testing.T) {
	l.master.WriteState("orch.sls", "fine: test.succeed_with_changes\nbroken: test.fail_without_changes\n")
	keywords := value.Map{{Key: "z", Value: 1.0}, {Key: "a", Value: []any{nil, "é\n", int64(-1)}}}
	cases := []struct {
		call wire.Call
		want string // in the trace
	}{
		{call("no.such_runner"), ""}, // Salt 3008 says nothing
		{wire.Call{Fun: "test.arg", Arg: []any{"a=b", "007"}, Kwarg: keywords}, `"args":["a=b","007"]`},
		{call("probe.surroundings"), `"status of a child":3`},
		{call("probe.options"), `"worker_threads":"2"`},
		{call("probe.raises"), "ValueError: no such host"},
		{call("probe.exits"), "SystemExit: 4"},
		{call("probe.retcode"), `"success":false`},
		{call("probe.raises", "too", "many"), "Passed invalid arguments"},
		{call("probe.prints"), `"return":""`},
		{call("probe.progress"), "half way"},
		{call("probe.odd_types"), `"set":["one"]`},
		{call("probe.large", 200_000), "xxx"},
		{call("probe.large", 2_000_000), wire.Trimmed},
		{call("salt.cmd", "grains.get", "site"), `"return":"ams"`},
		{call("salt.cmd", "cmd.run", "exit 3"), `"success":false`},
		{wire.Call{Fun: "state.orchestrate", Arg: []any{"orch"}, Kwarg: map[string]any{"orchestration_jid": wire.NewJID()}}, "Failure!"},
	}
	var byPort []string
	for _, c := range cases {
		launched, err := l.port.LaunchRunner(t.Context(), c.call, 0)
		must(t, err)
		byPort = append(byPort, launched.JID)
	}
	for i, c := range slices.Backward(cases) { // so that a silent runner has had time to speak
		launched := launch(t, l.worker, c.call, rand.Text())
		if !launched.IsQuiet {
			l.awaitReturn(t, launched.JID)
			l.awaitReturn(t, byPort[i])
		}
		got := l.trace(t, launched.JID)
		if difference := firstDifference(got, l.trace(t, byPort[i])); difference != "" {
			t.Errorf("%s%v: %s", c.call.Fun, c.call.Arg, difference)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s%v: no %s in %.2000s", c.call.Fun, c.call.Arg, c.want, got)
		}
	}
}

var times = regexp.MustCompile(`"(_stamp|start_time|duration)":[^,}]*|\d{20}`)

// trace gives a runner's events, and its folder in the job cache, less times and jids.
func (l *lab) trace(t *testing.T, jid string) string {
	var text strings.Builder
	for _, e := range l.eventsOf(jid) {
		fmt.Fprintf(&text, "%s %s\n", e.Tag, e.Data)
	}
	markers, err := filepath.Glob(filepath.Join(l.config.CacheDir, "jobs/*/*/jid"))
	must(t, err)
	for _, marker := range markers {
		if held, _ := os.ReadFile(marker); string(held) == jid {
			text.WriteString(listing(t, filepath.Dir(marker)))
		}
	}
	return times.ReplaceAllString(text.String(), "…")
}

func listing(t *testing.T, folder string) string {
	var text strings.Builder
	must(t, filepath.Walk(folder, func(path string, info os.FileInfo, err error) error {
		if err != nil {
			return err
		}
		packed, _ := os.ReadFile(path)    // none for a folder
		content, _ := wire.ToJSON(packed) // none for plain text
		fmt.Fprintf(&text, "%s %v %s\n", strings.TrimPrefix(path, folder), info.Mode(), content)
		return nil
	}))
	return text.String()
}

func firstDifference(byWorker, byPort string) string {
	if byWorker == byPort {
		return ""
	}
	same := 0
	for same < min(len(byWorker), len(byPort)) && byWorker[same] == byPort[same] {
		same++
	}
	from := max(same-100, 0)
	return fmt.Sprintf("the worker gives\n%.400s\nand the port\n%.400s", byWorker[from:], byPort[from:])
}

func (l *lab) compareRenders(t *testing.T) {
	l.master.WriteState("map.jinja", "{% set port = 8080 %}")
	python := "#!py\ndef run():\n    print('noise')\n    return {'z': tag, 'a': [data, __grains__['site'], __salt__['test.echo']('hi')]}\n"
	jinja := "{% from 'map.jinja' import port %}\nr: [{{ port }}, {{ grains.site }}, {{ salt['config.get']('worker_threads') }}, {{ data.id }}]"
	data := map[string]any{"id": "web1"}
	l.master.WriteState("served.sls", jinja)
	for _, c := range []struct {
		call wire.Call
		want string
	}{
		{render(l.master.WriteFile("python.sls", python), data), `{"z":"a/tag","a":[{"id":"web1"},"ams","hi"]}`},
		{render("salt://served.sls", data), `{"r":[8080,"ams",2,"web1"]}`},
		{render(l.master.WriteFile("raises.sls", "#!py\ndef run():\n    return data['absent']\n"), data), "KeyError"},
		{render(l.master.WriteFile("undefined.sls", "a: {{ absent }}"), data), "'absent' is undefined"},
		{wire.Call{Fun: "salt.cmd", Arg: []any{"cp.get_file_str"}, Kwarg: map[string]any{wire.OwnCall: true, "path": "salt://map.jinja"}}, "8080"},
	} {
		got := fmt.Sprintf("%s %v", pair(l.worker.Evaluate(t.Context(), c.call))...)
		want := fmt.Sprintf("%s %v", pair(l.port.RunCall(t.Context(), c.call))...)
		if got != want || !strings.Contains(got, c.want) {
			t.Errorf("the worker gives\n%s\nand the port\n%s\nwant %s in both", got, want, c.want)
		}
	}
}

func pair(result []byte, err error) []any { return []any{result, err} }
