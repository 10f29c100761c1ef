package metrics

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

func TestMain(m *testing.M) { natrontest.Main(m) }

func fetch(t *testing.T, method, url string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

// The masters and the Slack in this config are not running, which is enough to bring out every metric.
func TestMetricsOfARunningService(t *testing.T) {
	n := natrontest.New(t, fmt.Sprintf(`
bus: {url: "nats://%s"}
salt: {config: master, name: ams1, masters: [ams1, ams2]}
slack: {token: xoxb-1, app_token: xapp-1, api_url: "http://%s/api/"}
webhooks: {listen: "127.0.0.1:0", endpoints: {open: {scheme: none}}}
`, natrontest.StartNATS(t, 1, "")[0].Address, natrontest.FreeAddresses(t, 1)[0]))
	n.Write("master", "root_dir: "+n.Dir)
	n.Write("rules/a.yaml", `
rules:
  - {name: good, on: app/good, steps: [exec: {command: ["true"]}]}
  - {name: bad, on: app/bad, steps: [exec: {command: ["false"]}]}
  - {name: held, on: app/held, key: one, steps: [approve: {}]}
  - {name: forge, on: app/forge, steps: [emit: {tag: webhook/git}]}
  - {name: roll, on: app/roll, steps: [each: {items: [a, b, c], max_failures: 1, steps: [{if: item == "b", fail: "no"}, {if: item == "c", approve: {}}]}]}
`)
	n.Launch()
	var scraped string
	await := func(samples ...string) {
		t.Helper()
		n.Eventually(func() error {
			scraped = fetch(t, http.MethodGet, n.Client().URL+"/metrics")
			for _, sample := range samples {
				if !strings.Contains(scraped, "\n"+sample+"\n") {
					return fmt.Errorf("no %s in:\n%s", sample, scraped)
				}
			}
			return nil
		})
	}
	await(`natron_runs_total{rule="bad",status="failed"} 0`, `natron_sink_errors_total{kind="exec"} 0`, "natron_reload_ok 1", "natron_owner 1")

	for _, tag := range []string{"app/good", "app/bad", "app/held", "app/held", "app/held", "app/forge"} {
		n.MustRun("send", tag)
	}
	fetch(t, http.MethodPost, n.HookURL("open"))
	fetch(t, http.MethodPost, n.HookURL("unknown"))
	n.Write("rules/b.yaml", "rules: [")
	await(
		`natron_events_total{source="api"} 6`, `natron_events_total{source="webhook"} 1`, `natron_reserved_events_total{source="natron"} 1`,
		`natron_webhook_responses_total{code="202"} 1`, `natron_webhook_responses_total{code="404"} 1`,
		`natron_runs_total{rule="good",status="succeeded"} 1`, `natron_runs_total{rule="bad",status="failed"} 1`,
		`natron_sink_errors_total{kind="exec"} 1`, `natron_step_duration_seconds_count{kind="exec"} 2`, `natron_sink_call_duration_seconds_count{kind="exec"} 2`,
		"natron_lag_events 0", "natron_queued_runs 2", "natron_active_runs 1", "natron_failed_runs 1",
		"natron_salt_connected 0", "natron_ready 0", "natron_reload_ok 0", "natron_rules 5", "natron_instances 1", "natron_instances_with_other_rules 0",
	)

	await(`natron_salt_master_up{master="ams1"} 0`, `natron_salt_master_up{master="ams2"} 0`, "natron_slack_connected 0", "natron_minions_drifted 0")
	await(`natron_child_runs_total{rule="roll",status="failed"} 0`, "natron_held_runs 0", `natron_silences{effect="defer"} 0`)
	n.MustRun("run", "roll")
	n.MustRun("silence", "add", "--rule", "good", "--defer")
	n.MustRun("silence", "add", "--minion", "db1", "--from", "1h")
	n.MustRun("run", "good")
	await(
		`natron_child_runs_total{rule="roll",status="succeeded"} 1`, `natron_child_runs_total{rule="roll",status="failed"} 1`,
		`natron_runs_total{rule="roll",status="failed"} 0`, `natron_step_duration_seconds_count{kind="fail"} 1`, "natron_active_child_runs 1",
		"natron_held_runs 1", `natron_silences{effect="defer"} 1`, `natron_silences{effect="minion"} 0`, `natron_events_total{source="manual"} 2`,
	)

	texts := map[string]string{}
	for _, path := range []string{"docs/monitoring.md", "examples/monitoring/alerts.yml"} {
		text, err := os.ReadFile("../../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
		for _, m := range regexp.MustCompile(`(natron_\w+)(?:\{(\w+)=)?`).FindAllStringSubmatch(string(text), -1) {
			if !regexp.MustCompile(`(?m)^` + m[1] + `(_count)?[ {].*` + m[2]).MatchString(scraped) {
				t.Errorf("%s names %s, which is not served", path, m[0])
			}
		}
	}
	for _, m := range regexp.MustCompile(`# TYPE (natron_\w+)`).FindAllStringSubmatch(scraped, -1) {
		if !strings.Contains(texts["docs/monitoring.md"], "| `"+m[1]+"` |") {
			t.Errorf("docs/monitoring.md lacks %s", m[1])
		}
	}
	if !strings.Contains(scraped, "\ngo_goroutines ") || !strings.Contains(scraped, "\nprocess_start_time_seconds ") {
		t.Error("the Go or process metrics are missing")
	}
}
