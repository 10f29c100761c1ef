package e2e

import (
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/reactor"
)

// A fleet is a master with the minions web01, web02 and db01.
type fleet struct {
	*salttest.Master
	web01, web02, db01 *salttest.Minion
}

func TestFleet(t *testing.T) {
	t.Parallel()
	master := salttest.StartMaster(t, salttest.Newest(t), "")
	minions := master.StartMinions("web01", "web02", "db01")
	f := fleet{master, minions[0], minions[1], minions[2]}
	t.Run("alerts", f.alerts)
	t.Run("drift", f.drift)
	t.Run("drift report", f.driftReport)
	t.Run("hostile text", f.hostileText)
	t.Run("loop", f.loop)
	t.Run("nightly", f.nightly)
	t.Run("posing", f.posing)
	t.Run("watchdog", f.watchdog) // late, as it stops a minion
	t.Run("gone", f.gone)
	t.Run("missed", f.missed)
}

// payloadOf returns the body of the first delivery in an example's events.
func payloadOf(s *site) string {
	var event struct {
		Data struct{ Post json.RawMessage }
	}
	must(s.t, json.NewDecoder(strings.NewReader(read(s.t, s.Dir, "events.jsonl"))).Decode(&event))
	return string(event.Data.Post)
}

func (f fleet) alerts(t *testing.T) {
	s := example(t, "alerts")
	f.WriteState("free-disk.sls", read(t, s.Dir, "states/free-disk.sls"))
	caches := map[string]string{}
	for _, minion := range []*salttest.Minion{f.web01, f.web02, f.db01} {
		caches[minion.ID] = minion.WriteFile("var/cache/alerts-example/big", "")
	}
	s.attach(f.Master)
	s.Start()
	s.deliver("alerts", payloadOf(s), bearer)
	for _, id := range []string{"web01", "web02"} {
		s.awaitRun("mend-alert", id, 1, "succeeded")
		s.awaitMessage("DiskFilling on "+id, "changed on "+id)
	}
	s.deliver("alerts", `{"alerts": [{"status": "firing", "labels": {"alertname": "DiskFilling", "instance": "*:9100"}}]}`, bearer)
	wantText(t, s.awaitRun("mend-alert", "*", 1, "failed").Reason, "no minion matches")
	wantEqual(t, "runs", len(s.Runs(reactor.Query{})), 3)
	for id, path := range caches {
		_, err := os.Stat(path)
		wantEqual(t, "the cache is still on "+id, err == nil, id == "db01")
	}
}

func (f fleet) hostileText(t *testing.T) {
	received := make(chan *http.Request, 64)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { received <- r }))
	defer server.Close()
	s := hookSite(t)
	s.Write("rules/a.yaml", read(t, "testdata/hostile.yaml"))
	s.set("vars", "server", server.URL)
	s.attach(f.Master)
	s.Start()

	for _, c := range []struct{ text, inSlack, refused string }{
		{"<!channel>", "&lt;!channel&gt;", ""},
		{"@here", "@here", ""},
		{"$(id)", "$(id)", ""},
		{"../", "../", "path"},
		{"a\nX-Added: b", "a\nX-Added: b", "header"},
		{"*", "*", ""},
	} {
		id := s.deliver("alerts", encode(t, map[string]string{"text": c.text}), bearer)
		steps := map[string]reactor.Step{}
		for _, step := range s.AwaitRuns(reactor.Query{Event: id}, 1)[0].Steps {
			steps[step.ID] = step
		}
		if m := s.awaitMessage("[" + c.inSlack + "]"); len(m.Mentions) > 0 {
			t.Errorf("%q mentions %v", c.text, m.Mentions)
		}
		var command struct{ Stdout string }
		must(t, json.Unmarshal(steps["command"].Result, &command))
		wantEqual(t, "the command's arguments", command.Stdout, "["+c.text+"]")
		wantText(t, steps["target"].Error, "no minion matches")
		for _, place := range []string{"path", "query", "header"} {
			if place == c.refused {
				wantText(t, steps[place].Error, map[string]string{"path": "..", "header": "X-Text"}[place])
				continue
			}
			if steps[place].Status != "succeeded" {
				t.Fatalf("%q in the %s: %s", c.text, place, steps[place].Error)
			}
			r := <-received
			got := map[string]string{"path": strings.TrimPrefix(r.URL.Path, "/in/"), "query": r.URL.Query().Get("q"), "header": r.Header.Get("X-Text")}
			wantEqual(t, "the "+place, got[place], c.text)
		}
		wantEqual(t, "further requests", len(received), 0)
	}
	wantEqual(t, "returns from minions", len(s.Events("salt/job/*/ret/*")), 0)
}

func (f fleet) loop(t *testing.T) {
	s := newSite(t, "")
	s.Write("rules/a.yaml", read(t, "testdata/loop.yaml"))
	s.attach(f.Master)
	s.Start()

	output(t, f.Salt, "web01", "test.echo", "again")
	s.awaitMessage("echo stopped at depth 8")
	wantText(t, s.awaitRun("echo", "web01", 9, "skipped").Reason, "loop", "8")
	wantEqual(t, "runs that answered", len(s.AwaitRuns(reactor.Query{Rule: "echo", Status: "succeeded"}, 8)), 8)
	wantEqual(t, "jobs, with the one typed", s.jobs("test.echo"), 9)

	s.MustRun("send", "chain/begin", `{"id": "web02"}`)
	s.awaitMessage("web02 reached the end at depth 2")
}

func (f fleet) nightly(t *testing.T) {
	s := example(t, "watchdog")
	s.edit("rules/nightly.yaml", `schedule: {cron: "30 2 * * *", tz: UTC}`, "on: test/night")
	s.attach(f.Master)
	s.Start()
	f.WriteState("top.sls", "base: {'*': [night]}")

	f.WriteState("night.sls", "nothing: test.nop")
	s.MustRun("send", "test/night", "--wait")
	wantEqual(t, "messages after a quiet night", s.countMessages(""), 0)

	f.WriteState("night.sls", `motd: test.{{ {"web01": "succeed_with_changes", "db01": "fail_without_changes"}.get(grains.id, "nop") }}`)
	s.MustRun("send", "test/night", "--wait")
	text := s.awaitMessage("Nightly highstate").Text
	wantText(t, text, "failed on db01", "changed on web01")
	wantEqual(t, "the message names web02", strings.Contains(text, "web02"), false)
	wantEqual(t, "messages", s.countMessages(""), 1)
}

func (f fleet) watchdog(t *testing.T) {
	s := example(t, "watchdog")
	must(t, os.Remove(filepath.Join(s.Dir, "rules/nightly.yaml"))) // it may be 02:30
	s.edit("rules/watch.yaml", "silent_after: 30s", "silent_after: 1s")
	s.edit("rules/watch.yaml", "timeout: 30m", "timeout: 3s")
	// So short a timeout must not begin until the minions have got as far as they will.
	s.edit("rules/watch.yaml", "- id: job", "- wait: {on: test/settled}\n      - id: job")
	s.attach(f.Master)
	s.Start()
	f.WriteState("top.sls", "base: {'web*': [healthy], db01: [stuck]}")
	f.WriteState("healthy.sls", "nothing: test.nop")
	f.WriteState("stuck.sls", gate(f.db01.Dir))
	defer f.db01.WriteFile("open", "")
	f.web02.Kill()

	output(t, f.Salt, "--async", "*", "state.apply")
	s.awaitMessage("is running state.apply on *")
	s.awaitFile(filepath.Join(f.db01.Dir, "ran"), "ran\n")
	s.Eventually(func() error {
		if len(s.Events("salt/job/*/ret/web01")) == 0 {
			return errors.New("web01 has not returned")
		}
		return nil
	})
	s.MustRun("send", "test/settled")
	wantText(t, s.awaitMessage("ran state.apply on *").Text, "ok on web01", "running on db01", "silent on web02")
	wantEqual(t, "messages", s.countMessages(""), 1)
}

func TestNetwork(t *testing.T) {
	t.Parallel()
	lines := slices.DeleteFunc(salttest.Lines(t), func(l salttest.Line) bool { return l.Name >= "3008" })
	if len(lines) == 0 {
		t.Skip("needs Salt 3006 or 3007, as a dummy proxy hangs on 3008: .ci/install-salt 3007")
	}
	s := example(t, "network")
	master := salttest.StartMaster(t, lines[len(lines)-1], fmt.Sprintf("file_roots: {base: [%s/states]}\npillar_roots: {base: [%[1]s/pillar]}", s.Dir))
	s.attach(master)
	s.Start()

	body := payloadOf(s)
	s.deliver("netbox", body, headers{"X-Hook-Signature": sign(sha512.New, body)})
	s.awaitMessage("Provisioning switch leaf2 in ams1")
	s.awaitRun("provision-switch", "leaf2", 1, "waiting")
	// A job that a proxy misses while it starts costs silent_after, and is then tried again.
	master.NewProxy("leaf2", "").Start()
	s.awaitRun("provision-switch", "leaf2", 1, "succeeded")
	wantEqual(t, "updates of the message", s.awaitMessage("Switch leaf2 is ready", "on leaf2").Updates, 1)

	var down struct {
		Tag  string
		Data json.RawMessage
	}
	must(t, json.Unmarshal([]byte(strings.Split(read(t, s.Dir, "events.jsonl"), "\n")[1]), &down))
	for range 2 { // on the master's bus, as the napalm_syslog engine fires it
		output(t, master.Run, "event.send", down.Tag, string(down.Data))
	}
	s.awaitRun("interface-down", "leaf1 Ethernet7", 2, "skipped")
	s.awaitMessage("Ethernet7 is down on leaf1")
	wantEqual(t, "messages", s.countMessages(""), 2)
	wantEqual(t, "the switch's site", nodeParams(t, filepath.Join(s.Dir, "reclass"), "leaf2")["site"], any("ams1"))
}
