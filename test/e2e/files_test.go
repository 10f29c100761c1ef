package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/reactor"
)

// A filesSite runs testdata/files beside a master with the minions m1 and m2.
type filesSite struct {
	*site
	master *salttest.Master
}

// TestReactorFiles has one Natron for each line, and each part has tags of its own.
func TestReactorFiles(t *testing.T) {
	t.Parallel()
	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
		master := salttest.StartMaster(t, line, "")
		master.StartMinions("m1", "m2")
		s := filesSite{copyOf(t, "testdata/files"), master}
		s.attach(master)
		s.Start()

		s.order()
		s.filter()
		s.runners()
		s.options()
		s.longChain()
		s.wideningLoop()
		s.saltAPI()
	})
}

// published returns the first argument of each test.echo that begins with prefix, in the master's order.
func (s filesSite) published(prefix string) []string {
	var echoes []string
	for _, event := range s.eventsInOrder("salt/job/*/new") {
		var job struct {
			Fun string
			Arg []any
		}
		must(s.t, json.Unmarshal(event.Data, &job))
		if job.Fun == "test.echo" && strings.HasPrefix(fmt.Sprint(job.Arg[0]), prefix) {
			echoes = append(echoes, fmt.Sprint(job.Arg[0]))
		}
	}
	return echoes
}

func (s filesSite) awaitPublished(prefix string, count int) (echoes []string) {
	s.t.Helper()
	s.Eventually(func() error {
		if echoes = s.published(prefix); len(echoes) < count {
			return fmt.Errorf("the jobs are %q, not %d", echoes, count)
		}
		return nil
	})
	return echoes
}

func (s filesSite) order() {
	const events = 4
	for range events {
		s.Run("send", "order", "--wait") // the broken file's run fails
	}
	want := slices.Repeat([]string{"order-1", "order-2", "order-unordered", "order-last"}, events)
	wantEqual(s.t, "the order of jobs", fmt.Sprint(s.awaitPublished("order-", len(want))), fmt.Sprint(want))
	s.AwaitRuns(reactor.Query{Rule: "broken", Status: "failed"}, events)
}

func (s filesSite) filter() {
	s.MustRun("send", "filter", `{"id": "m1"}`, "--wait")
	wantEqual(s.t, "the steps", len(s.awaitRun("filter", "m1", 1, "succeeded").Steps), 5)
	wantEqual(s.t, "the jobs", fmt.Sprint(s.awaitPublished("filter-some", 1)), "[filter-some]")
}

func (s filesSite) runners() {
	s.MustRun("send", "runners")
	s.awaitPublished("after-runners", 1)
	var reasons []string
	for _, run := range s.AwaitRuns(reactor.Query{Rule: "runners", Status: "failed"}, 3) {
		reasons = append(reasons, run.Reason)
	}
	wantText(s.t, strings.Join(reasons, "\n"), "step absent of", "nosuch.thing", "step badkey of", "queue", "step badorch of", "orch.absent")
	s.AwaitLog("failed after the run had gone on", 3)
	for _, step := range []string{"absent", "badkey", "badorch"} {
		s.awaitMessage("runners failed at " + step)
	}

	s.Eventually(func() error {
		var results []string
		for _, step := range s.AwaitRuns(reactor.Query{Rule: "runners", Status: "succeeded"}, 1)[0].Steps {
			if step.Kind == "runner" {
				results = append(results, step.ID+" "+step.Delivery)
			}
		}
		if got := strings.Join(results, ", "); got != "absent failed, badkey failed, badorch failed, good delivered" {
			return fmt.Errorf("the runners are: %s", got)
		}
		return nil
	})
	wantEqual(s.t, "the runs that are listed", len(s.Runs(reactor.Query{Rule: "runners"})), 4)
}

func (s filesSite) options() {
	for range 2 {
		s.Run("send", "followed", `{"id": "m1"}`, "--wait")
	}
	wantText(s.t, s.awaitRun("followed", "m1", 1, "failed").Reason, "step fails", "failed on m1")
	wantText(s.t, s.awaitRun("followed", "m1", 2, "skipped").Reason, "throttle")
}

func (s filesSite) longChain() {
	s.MustRun("send", "stage/next", `{"id": "m2", "data": {"n": 1}}`)
	s.awaitMessage("the chain reached 12")
	wantEqual(s.t, "loops", len(s.Events("natron/rule/*/loop")), 0)
}

func (s filesSite) wideningLoop() {
	output(s.t, s.master.Salt, "m1", "test.echo", "fan")
	s.awaitMessage("fan was stopped")
	s.Eventually(func() error { // each return of the loop's jobs has had its run, and that is over
		runs := s.Runs(reactor.Query{Rule: "fan"})
		acted := slices.DeleteFunc(slices.Clone(runs), func(run reactor.Run) bool { return run.Status != "succeeded" })
		stopped := slices.DeleteFunc(runs, func(run reactor.Run) bool { return !strings.HasPrefix(run.Reason, "loop") })
		if len(stopped) != len(acted)+1 {
			return fmt.Errorf("%d runs have acted, and %d were stopped", len(acted), len(stopped))
		}
		return nil
	})
	if jobs := len(s.published("fan")); jobs > 30 {
		s.t.Errorf("the loop made %d jobs", jobs)
	}
	wantEqual(s.t, "announcements", len(s.Events("natron/rule/*/loop")), 1)
}
