package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/internal/testrig/slacktest"
	"github.com/natron/natron/reactor"
)

// commit commits all of dir to main, and returns the commit's id.
func commit(t *testing.T, dir string) (id string) {
	t.Helper()
	need(t, "git")
	for _, args := range []string{"init -q -b main", "add .", "commit -q --allow-empty -m change", "rev-parse HEAD"} {
		cmd := exec.Command("git", strings.Fields("-c user.name=test -c user.email=test@example.test "+args)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
		id = strings.TrimSpace(string(out))
	}
	return id
}

func TestGitOps(t *testing.T) {
	t.Parallel()
	line, s := salttest.Newest(t), example(t, "gitops")
	// The pillar comes through a second name for the repository, so that its fetch can fail alone.
	repo, pillarRemote := filepath.Join(s.Dir, "repo"), filepath.Join(s.Dir, "pillar-remote")
	commit(t, repo)
	must(t, os.Symlink(repo, pillarRemote))
	master := salttest.StartMaster(t, line, fmt.Sprintf(`
fileserver_backend: [gitfs]
fileserver_list_cache_time: 20
gitfs_remotes: ["file://%s"]
gitfs_base: main
gitfs_root: states
ext_pillar: [{git: [{"main file://%s": [{env: base}, {root: pillar}]}]}]
gitfs_update_interval: 3600
git_pillar_update_interval: 3600`, repo, pillarRemote))
	web := master.StartMinion("web01", "grains: {roles: [web]}")
	s.attach(master)
	s.startChat()
	pusher := slacktest.Member("U01ADA")
	push := func(id string) {
		body := encode(t, map[string]any{"ref": "refs/heads/main", "after": id, "pusher": map[string]string{"name": "ada"}})
		s.deliver("git", body, github(id, body))
		question := s.awaitMessage("Deploy "+id[:7], "Needs approval")
		s.wantRefusal(pusher, question, "Approve", "ada cannot answer")
		s.click(slacktest.Member("U02BOB"), question, "Approve")
		s.awaitMessage("Deploy "+id[:7], "has 1 of 2")
		wantEqual(t, "steps reached with one approval", len(s.AwaitRuns(reactor.Query{Status: "waiting"}, 1)[0].Steps), 1)
		s.click(slacktest.Member("U03EVE"), question, "Approve")
		s.awaitOutcome(question, "Approved by bob, eve")
	}

	t.Log("a minion poses as GitHub")
	output(t, web.Call, "event.send", "webhook/git/push", `{"ref": "refs/heads/main", "after": "0123456789", "post": {"ref": "refs/heads/main"}}`)
	s.Eventually(func() error {
		if posed := s.Events("webhook/git/push"); len(posed) != 1 || !posed[0].Reserved {
			return fmt.Errorf("stored: %+v", posed)
		}
		return nil
	})
	s.catchUp()
	wantEqual(t, "runs", len(s.Runs(reactor.Query{})), 0)

	t.Log("a push changes the pillar and adds a state")
	output(t, web.Call, "cp.list_states") // fills the master's cache of file names
	s.edit("repo/pillar/web.sls", "v1", "v2")
	s.edit("repo/states/top.sls", "- web", "- web\n    - added")
	s.Write("repo/states/added.sls", web.Dir+"/added: {file.managed: [{contents: new}]}")
	id := commit(t, repo)
	push(id)
	s.awaitRun("deploy", "main", 1, "succeeded")
	s.awaitMessage("Deployed "+id[:7], "web01")
	wantEqual(t, "the release", read(t, web.Dir, "etc/gitops-example/release"), "v2\n")
	wantEqual(t, "the added file", read(t, web.Dir, "added"), "new\n")
	wantText(t, s.command(pusher, "minion web01"), "web01 is up", "Highstate: changed")

	t.Log("the pillar's remote is gone, and then that of the states")
	s.edit("repo/pillar/web.sls", "v2", "v3")
	must(t, os.Remove(pillarRemote))
	push(commit(t, repo))
	wantText(t, s.awaitRun("deploy", "main", 2, "failed").Reason, "fetch_pillar")
	id = commit(t, repo)
	must(t, os.Rename(repo, repo+".away"))
	push(id)
	wantText(t, s.awaitRun("deploy", "main", 3, "failed").Reason, "commit_arrived")
	s.awaitMessage("Deploying "+id[:7], "failed at commit_arrived")
	wantEqual(t, "highstates published", s.jobs("state.apply"), 1)
}

// This follows docs/migration.md, and compares what Natron does with what Salt's reactor did.
func TestReactorFilesMove(t *testing.T) {
	t.Parallel()
	line, s := salttest.Newest(t), newSite(t, "")
	out, repo := t.TempDir(), filepath.Join(s.Dir, "repo")
	s.Write("repo/git.sls", `
from-git:
  local.file.append:
    - tgt: {{ data['id'] }}
    - arg: [`+out+`/git, "{{ tag }} {{ data['data']['build'] + 1 }}"]
`)
	s.Write("repo/py.sls", `#!py
def run():
    line = "%s %s" % (tag, sorted(data["data"]["names"]))
    return {"from-python": {"local.file.append": [{"tgt": data["id"]}, {"arg": ["`+out+`/py", "names of " + line]}]}}
`)
	s.Write("repo/orchestrate.sls", `
orchestration:
  runner.state.orchestrate:
    - args:
        - mods: orch
        - pillar:
            event_tag: {{ tag }}
            event_data: {{ data | json }}
`)
	s.Write("repo/orch.sls", `
file.append:
  salt.function:
    - tgt: {{ pillar.event_data.id }}
    - arg: [`+out+`/orchestrate, "{{ pillar.event_tag }} {{ pillar.event_data.data.build }}"]
`)
	s.Write("repo/broken.sls", "\nnote: {{ data['no_such_key'] }}\n")
	commit(t, repo)
	lines := map[string]string{"git": "app/built 42\n", "py": "names of app/built ['a', 'b']\n", "orchestrate": "app/built 41\n"}
	for name := range lines {
		must(t, os.WriteFile(filepath.Join(out, name), nil, 0o644))
	}
	const acl = "sudo_acl: true\npublisher_acl: {ann: [test.ping]}\n" // which does not bind Salt's reactor
	master := salttest.NewMaster(t, line, acl+fmt.Sprintf("fileserver_backend: [gitfs]\ngitfs_base: main\ngitfs_remotes: ['file://%s']", repo))
	inMaster := master.WriteFile("etc/master.d/reactor.conf", "reactor:\n  - app/built: [salt://git.sls, salt://py.sls, salt://orchestrate.sls]\n")
	master.Start()
	minion := master.StartMinion("web01", "")
	salttest.Eventually(t, func() error { _, err := minion.Call("cp.stat_file", "salt://git.sls"); return err })
	s.attach(master)
	s.set("salt", "reactor", inMaster)
	fire := func(times, runs int) []reactor.Run {
		output(t, minion.Call, "event.send", "app/built", `{"build": 41, "names": ["b", "a"]}`)
		for name, line := range lines {
			s.awaitFile(filepath.Join(out, name), strings.Repeat(line, times))
		}
		return s.AwaitRuns(reactor.Query{}, runs)
	}

	t.Log("while Salt's reactor has the map, Natron runs only dry")
	refusal, code := s.Run("serve")
	wantEqual(t, "exit code", code, 1)
	wantText(t, refusal, inMaster, "app/built")
	s.Start("--dry-run")
	for _, run := range fire(1, 3) {
		if run.Status != "succeeded" || len(run.Steps) != 1 || !run.Steps[0].Rehearsed {
			t.Errorf("a dry run: %s", encode(t, run))
		}
	}
	s.Stop()

	t.Log("the switch")
	s.set("salt", "reactor", s.Write("reactor.conf", strings.Replace(read(t, inMaster), "[", "[salt://broken.sls, ", 1)))
	must(t, os.Remove(inMaster))
	master.Restart()
	master.AwaitMinions("web01")
	s.Start()
	for _, run := range fire(2, 4) {
		if strings.Contains(run.Rule, "broken") {
			wantText(t, run.Status+" "+run.Reason, "failed", "broken.sls:2", "no_such_key")
			continue
		}
		wantEqual(t, "the status of "+run.Rule, run.Status, "succeeded")
		s.Eventually(func() error {
			if shown := s.MustRun("runs", "show", run.ID, "--json"); !strings.Contains(shown, "Wrote 1 lines") {
				return fmt.Errorf("no return in:\n%s", shown)
			}
			return nil
		})
		if run.Rule != "orchestrate" {
			wantText(t, s.MustRun("runs", "show", run.ID), "Wrote 1 lines")
		}
	}
	for name, line := range lines {
		wantEqual(t, "the reactions of "+name, read(t, out, name), line+line)
	}
}
