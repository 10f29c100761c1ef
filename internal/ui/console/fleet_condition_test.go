package console

import (
	"testing"

	"github.com/natron/natron/internal/salt/wire"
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

func TestAnUnreturnedHighstateIsNotShownAsOK(t *testing.T) {
	const id = "mail01.lab.test"
	n := start(t, "")
	sendAll(n, passing.From(id), saltevent.Announcement(wire.NewJID(), "state.apply", id))
	c := signedIn(t, n)
	mustHave(t, c.get("/fleet"), `class="mark unsure"`, "<small>highstate not returned</small>", "no return yet from the highstate sent")
	mustHave(t, c.get(minionPath(id)), "has not returned.", "may still be running it")
}
