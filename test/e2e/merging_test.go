package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

const mergingRules = `
rules:
  - name: storm
    on: storm
    steps:
      - salt: {fun: test.true, tgt: "${{ data.host }}", wait: false}
  - name: mark
    on: mark
    steps:
      - salt: {fun: cmd.run, tgt: "${{ data.host }}", arg: ["echo x >> {{ opts.root_dir }}/marks"], kwarg: {template: jinja}}
  - name: secret
    on: secret
    steps:
      - salt: {fun: test.arg_repr, tgt: "${{ data.host }}", arg: ["${{ data.password }}"]}
  - name: echo
    on: salt/job/*/ret/*
    if: data.fun == "test.echo"
    max_depth: 3
    steps:
      - salt: {fun: test.echo, tgt: "${{ minion }}", arg: [again]}
  - name: first-echo
    on: echo
    steps:
      - salt: {fun: test.echo, tgt: "${{ data.host }}", arg: [first]}
`

// A mergingSite has real minions, and the keys of many more.
type mergingSite struct {
	*site
	master *salttest.Master
	real   []string
	all    []string
}

func TestMergedJobs(t *testing.T) {
	t.Parallel()
	master := salttest.StartMaster(t, salttest.Newest(t), "")
	s := mergingSite{master: master, real: []string{"web1", "web2", "web3"}}
	minions := master.StartMinions(s.real...)
	key := read(t, minions[0].Dir, "etc/salt/pki/minion/minion.pub")
	s.all = slices.Clone(s.real)
	for len(s.all) < 1000 {
		id := fmt.Sprint("sim", len(s.all))
		master.WriteFile("etc/salt/pki/master/minions/"+id, key)
		s.all = append(s.all, id)
	}

	s.site = newSite(t, "salt: {merge_jobs: true, reactor: reactor.conf}")
	s.attach(master)
	s.Write("rules/merging.yaml", mergingRules)
	s.Write("reactor.conf", fmt.Sprintf("reactor:\n  - files: [%q, %q]\n",
		s.Write("second.sls", "b:\n  local.test.arg:\n    - tgt: {{ data.host }}\n    - arg: [second]\n    - order: 2\n"),
		s.Write("first.sls", "a:\n  local.test.arg:\n    - tgt: {{ data.host }}\n    - arg: [first]\n    - order: 1\n")))
	s.Start()

	s.storm(t)
	s.reactorFiles(t)
	s.listings(t)
	s.chains(t)
	s.secrets(t)
	s.crash(t, minions)
}

func (s mergingSite) sendForEach(tag string, hosts []string) {
	var events []api.Submission
	for _, host := range hosts {
		data := fmt.Sprintf(`{"host": %q, "password": "hunter2-hunter2"}`, host)
		events = append(events, api.Submission{Tag: tag, Data: json.RawMessage(data)})
	}
	_, err := s.Client().Send(s.t.Context(), events)
	must(s.t, err)
}

type announcedJob struct {
	Fun     string
	Arg     []any
	Minions []string
}

// awaitJobs returns the jobs of a function, oldest first, once they have gone to count minions.
func (s mergingSite) awaitJobs(fun string, count int) (jobs []announcedJob) {
	s.Eventually(func() error {
		events := s.Events("salt/job/*/new")
		slices.SortFunc(events, func(a, b bus.Event) int { return cmp.Compare(a.Seq, b.Seq) })
		jobs = nil
		reached := 0
		for _, e := range events {
			var job announcedJob
			must(s.t, json.Unmarshal(e.Data, &job))
			if job.Fun == fun {
				jobs = append(jobs, job)
				reached += len(job.Minions)
			}
		}
		if reached != count {
			return fmt.Errorf("%s has gone to %d minions, not %d", fun, reached, count)
		}
		return nil
	})
	return jobs
}

func (s mergingSite) storm(t *testing.T) {
	s.sendForEach("storm", append(slices.Clone(s.all), "stranger"))
	s.AwaitRuns(reactor.Query{Rule: "storm", Status: "succeeded"}, len(s.all))
	failed := s.AwaitRuns(reactor.Query{Rule: "storm", Status: "failed"}, 1)
	if !strings.Contains(failed[0].Steps[0].Error, `no minion matches the glob target "stranger"`) {
		t.Errorf("the run of a minion with no key: %s", encode(t, failed))
	}
	jobs := s.awaitJobs("test.true", len(s.all))
	if len(jobs) > len(s.all)/10 {
		t.Errorf("%d runs made %d jobs", len(s.all), len(jobs))
	}
	t.Logf("%d runs made %d jobs", len(s.all), len(jobs))
}

func (s mergingSite) reactorFiles(t *testing.T) {
	s.sendForEach("files", s.all)
	jobs := s.awaitJobs("test.arg", 2*len(s.all))
	order := map[string]string{}
	for _, job := range jobs {
		for _, minion := range job.Minions {
			order[minion] += fmt.Sprint(job.Arg)
		}
	}
	for _, minion := range s.all {
		if order[minion] != "[first][second]" {
			t.Fatalf("%s was sent %s", minion, order[minion])
		}
	}
	if len(jobs) > len(s.all)/5 {
		t.Errorf("%d reactions made %d jobs", 2*len(s.all), len(jobs))
	}
	t.Logf("%d reactions made %d jobs", 2*len(s.all), len(jobs))
}

// listings wants each minion to have its own runs, though no event of theirs names it.
func (s mergingSite) listings(t *testing.T) {
	for _, minion := range []string{"web2", "sim500"} {
		run := s.AwaitRuns(reactor.Query{Rule: "storm", Minion: minion}, 1)[0]
		wantText(t, s.MustRun("runs", "show", run.ID), minion)
		wantEqual(t, "runs in the history of "+minion, strings.Count(s.MustRun("history", minion), " run "), 3)
	}
}

// chains has each minion's returns start runs that send it the same job again.
func (s mergingSite) chains(t *testing.T) {
	s.sendForEach("echo", s.real)
	s.AwaitRuns(reactor.Query{Rule: "echo", Status: "skipped"}, len(s.real)) // by the loop guard
	for _, run := range s.AwaitRuns(reactor.Query{Rule: "first-echo", Status: "succeeded"}, len(s.real)) {
		var shown reactor.Run
		must(t, json.Unmarshal([]byte(s.MustRun("runs", "show", run.ID, "--json")), &shown))
		var with struct{ Tgt string }
		must(t, json.Unmarshal(shown.Steps[0].With, &with))
		if len(shown.Caused) != 1 || shown.Caused[0].Minion != with.Tgt || shown.Caused[0].Cause.Run != run.ID {
			t.Errorf("the run for %s has caused %s", with.Tgt, encode(t, shown.Caused))
		}
	}
	s.awaitJobs("test.echo", 3*len(s.real))
}

func (s mergingSite) secrets(t *testing.T) {
	s.sendForEach("secret", s.all[:50]) // so that the real minions have company
	s.Eventually(func() error {
		returns := s.MustRun("events", "--json", "--where", `data.fun == "test.arg_repr"`, "salt/job/*/ret/*")
		if count := strings.Count(returns, "\n"); count != len(s.real) {
			return fmt.Errorf("%d minions have returned", count)
		}
		return nil
	})
	if strings.Contains(s.MustRun("events", "--json", "salt/job/*"), "hunter2") {
		t.Error("the events of a job show the password")
	}
}

// crash kills Natron while its job waits at a master that has stalled.
func (s mergingSite) crash(t *testing.T, minions []*salttest.Minion) {
	s.master.Pause()
	s.sendForEach("mark", s.real)
	s.Eventually(func() error {
		runs := s.Runs(reactor.Query{Rule: "mark", Status: "running"})
		if len(runs) < len(s.real) {
			return fmt.Errorf("%d runs have begun", len(runs))
		}
		return nil
	})
	s.Kill()
	s.master.Resume()
	s.Start()

	s.AwaitRuns(reactor.Query{Rule: "mark", Status: "succeeded"}, len(s.real))
	for _, minion := range minions {
		if marks := read(t, minion.Dir, "marks"); marks != "x\n" {
			t.Errorf("%s has the marks %q", minion.ID, marks)
		}
	}
}
