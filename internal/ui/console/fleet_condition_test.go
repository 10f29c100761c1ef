package console

import (
	"testing"

	"github.com/natron/natron/internal/testrig/saltevent"
)

func TestAFailedTestRunIsNotShownAsOK(t *testing.T) {
	const id = "mail01.lab.test"
	n := start(t, "")
	sendAll(n, passing.From(id), saltevent.TestRun(saltevent.State{ID: "disk", Failure: "no space"}).From(id))
	c := signedIn(t, n)
	mustHave(t, c.get("/fleet"), `class="mark failed"`, "<small>test run failed</small>", "test run failed: disk: no space", "mail01.<wbr>lab.<wbr>test")
	mustHave(t, c.get(minionPath(id)), "drift that it did not find", "<b>disk</b>: no space")
}
