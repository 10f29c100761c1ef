package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// missed has a highstate fail on web01 while Natron is stopped, and never reach web02.
func (f fleet) missed(t *testing.T) {
	s := newSite(t, "fleet: {lost_after: 1h}")
	s.attach(f.Master)
	s.Start()
	f.WriteState("top.sls", "base: {'*': [missed]}")
	f.WriteState("missed.sls", "nothing: test.nop")
	output(t, f.Salt, "web*", "state.apply")
	s.awaitText("2 ok", func() string {
		return fmt.Sprint(strings.Count(s.MustRun("minions", "--highstate", "ok"), "web0"), " ok")
	})

	dir := t.TempDir()
	f.WriteState("missed.sls", gate(dir)+"broken: test.fail_without_changes\n")
	f.web02.Kill()
	words := strings.Fields(output(t, f.Salt, "--async", "web*", "state.apply"))
	jid := words[len(words)-1]
	s.awaitFile(filepath.Join(dir, "ran"), "ran\n")
	s.awaitText("has not returned", func() string { return s.MustRun("minions", "web01", "--highstate", "ok") })

	s.Stop()
	must(t, os.WriteFile(filepath.Join(dir, "open"), nil, 0o600))
	s.awaitText("broken", func() string {
		returns, _ := f.Run("jobs.lookup_jid", jid) // it fails as the job does
		return returns
	})
	s.Start()

	s.awaitText("web01", func() string { return s.MustRun("minions", "causes") })
	wantText(t, s.MustRun("minions", "web01", "--json"), `"status":"failed"`, jid)
	wantText(t, s.MustRun("minions", "web02", "--state", "up"), "has not returned")
	history := s.MustRun("history", "web01")
	wantText(t, history, "broken: Failure!")
	wantEqual(t, "lines for the job", strings.Count(history, jid), 1)
	s.awaitText("1 sent", func() string { return fmt.Sprint(len(s.Events("natron/minion/web01/failing")), " sent") })
}

func (s *site) awaitText(want string, get func() string) {
	s.Eventually(func() error {
		if got := get(); !strings.Contains(got, want) {
			return fmt.Errorf("%q is not in:\n%s", want, got)
		}
		return nil
	})
}
