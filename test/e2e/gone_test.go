package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// This file runs examples/fleet.

func (f fleet) driftReport(t *testing.T) {
	s := example(t, "fleet")
	s.edit("rules/drift.yaml", `schedule: {cron: "0 3 * * *", tz: UTC}`, "on: test/night")
	s.attach(f.Master)
	s.Start()
	f.WriteState("top.sls", "base: {'web*': [banner], db01: [plain]}")
	f.WriteState("banner.sls", `banner: {file.managed: [name: "{{ opts.root_dir }}/banner", contents: hello]}`)
	f.WriteState("plain.sls", "nothing: test.nop")

	s.MustRun("send", "test/night", "--wait")
	wantText(t, s.awaitMessage("Nightly drift report").Text, "2 would change, 1 ok", "would change on web01, web02: 1 state (banner)")
	_, err := os.Stat(filepath.Join(f.web01.Dir, "banner"))
	wantEqual(t, "the test run has left the file alone", os.IsNotExist(err), true)
	drifted := s.MustRun("minions", "--drifted")
	wantText(t, drifted, "web01", "web02")
	wantEqual(t, "db01 has drifted", strings.Contains(drifted, "db01"), false)
}

func (f fleet) gone(t *testing.T) {
	s := example(t, "fleet")
	must(t, os.Remove(filepath.Join(s.Dir, "rules/drift.yaml"))) // it may be 03:00
	s.set("fleet", "lost_after", "2s")
	f.web02.Kill()
	s.attach(f.Master)
	s.Start()

	gone := s.awaitMessage("web02 has been gone")
	wantText(t, s.MustRun("minions", "web02"), "lost", "does not answer pings")
	f.web02.Start()
	back := s.awaitMessage("web02 was gone, and is back")
	wantEqual(t, "the message that says so", back.TS, gone.TS)
	s.awaitRun("gone", "web02", 1, "succeeded")
}
