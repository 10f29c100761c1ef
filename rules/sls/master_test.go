package sls

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/sinks"
)

func commit(t *testing.T, repo string) {
	t.Helper()
	for _, args := range []string{"init -qb master", "add -A", "-c user.name=test -c user.email=test@example.test commit -qm files"} {
		if out, err := exec.Command("git", append([]string{"-C", repo}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", args, err, out)
		}
	}
}

func TestWithARealMaster(t *testing.T) {
	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
		repo := t.TempDir()
		write(t, repo, "git.sls", "{% from 'lib.jinja' import suffix %}\n"+ping("x", "{{ data.id }}{{ suffix }}"))
		write(t, repo, "lib.jinja", "{% set suffix = '.one' %}")
		write(t, repo, "py.sls", "#!py\ndef run():\n    return {'x': {'local.test.ping': [{'tgt': tag + '-' + data['id']}]}}\n")
		commit(t, repo)
		master := salttest.StartMaster(t, line, fmt.Sprintf("fileserver_backend: [roots, gitfs]\ngitfs_provider: gitpython\ngitfs_remotes: ['file://%s']", repo))
		salt, err := wire.LoadConfig(master.Config)
		if err != nil {
			t.Fatal(err)
		}
		client := wire.NewClient(salt)
		defer client.Close()
		config := Config{
			Map:          master.WriteFile("map", "- t: [salt://git.sls, salt://py.sls, salt://gone.sls]"),
			MasterConfig: master.Config, Master: client, CacheDir: t.TempDir(),
		}
		update := func() {
			salttest.Eventually(t, func() error { _, err := client.Run(t.Context(), "fileserver.update", nil, nil); return err })
		}
		update()
		f := open(t, config)

		t.Run("gitfs", func(t *testing.T) {
			if err := f.Fetch(t.Context()); err != nil {
				t.Fatal(err)
			}
			if e := f.Entries(); e[0].Via != "" || e[0].Errors != nil || !strings.Contains(e[1].Via, "renderer py") || len(e[2].Errors) != 1 {
				t.Errorf("entries are %+v", e)
			}
			wantTargets(t, f, "salt://git.sls", "x=web1.one ")
			write(t, repo, "lib.jinja", "{% set suffix = '.two' %}")
			commit(t, repo)
			update()
			f.refresh = 0
			wantTargets(t, f, "salt://git.sls", "x=web1.two ")
		})

		t.Run("python, whose rendering fires events that are skipped", func(t *testing.T) {
			conn, err := salt.Pub.Dial(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			wantTargets(t, f, "salt://py.sls", "x=t-web1 ")
			for frames, seen := wire.NewFrameReader(conn), 0; seen < 2; {
				body, err := frames.Next()
				if err != nil {
					t.Fatal(err)
				}
				if e, _ := wire.DecodeEvent(body); e.Text("fun") == "runner.salt.cmd" {
					if seen++; !Skips(bus.Event{Tag: e.Tag, Data: e.Data}) {
						t.Errorf("not skipped: %s %s", e.Tag, e.Data)
					}
				}
			}
		})

		t.Run("a Salt function", func(t *testing.T) {
			wantTargets(t, f, master.WriteFile("fun.sls", ping("x", "{{ salt['test.echo'](data.id) }}-{{ opts.interface }}")), "x=web1-127.0.0.1 ")
			path := master.WriteFile("bad.sls", ping("x", "{{ opts.id }}{{ nope }}"))
			if _, err := do(t, f, path, "t", "{}"); err == nil || !strings.Contains(err.Error(), "nope") || !strings.HasPrefix(err.Error(), path) {
				t.Errorf("a broken file gave %v", err)
			}
		})

		t.Run("found only while rendering", func(t *testing.T) {
			path := master.WriteFile("late.sls", "{% if data.id is match(data.re) %}\n"+ping("x", "{{ data.id }}")+"{% endif %}")
			if out, err := do(t, f, path, "t", `{"re": "(?!db)", "id": "web1", "other": "a\nb"}`); err != nil || len(out.Then) != 1 {
				t.Errorf("got %v, %v", out.Then, err)
			}
			if out, err := do(t, f, path, "t", `{"re": "(?!db)", "id": "web1\nadded:\n  runner.test.arg"}`); err == nil {
				t.Errorf("a line break gave %v", out.Then)
			}
		})

		t.Run("an orchestration with the event as pillar", func(t *testing.T) {
			master.WriteState("orch.sls", "note:\n  test.configurable_test_state:\n    - changes: False\n    - comment: {{ pillar.event.msg|json }}\n")
			path := master.WriteFile("orch.sls", "go:\n  runner.state.orchestrate:\n    - args:\n      - mods: orch\n      - pillar:\n          event: {{ data|json }}\n")
			out, err := do(t, f, path, "t", `{"msg": "it's: #1"}`)
			if err != nil {
				t.Fatal(err)
			}
			args := out.Then[0].Args
			result, err := client.Run(t.Context(), args.String("fun"), nil, wire.Fields(json.RawMessage(encode(t, args["kwarg"]))))
			if err != nil || !strings.Contains(string(result), `"comment":"it's: #1"`) {
				t.Errorf("got %s, %v", result, err)
			}
		})

		t.Run("a restart while the master is down", func(t *testing.T) {
			master.Kill()
			f := open(t, config)
			wantTargets(t, f, "salt://git.sls", "x=web1.two ")
			for _, ref := range []string{"salt://py.sls", "salt://never-fetched.sls"} {
				_, err := do(t, f, ref, "t", "{}")
				if _, ok := errors.AsType[*sinks.UnreachableError](err); !ok {
					t.Errorf("%s gave %v", ref, err)
				}
			}
			config.Master = nil
			f = open(t, config)
			wantTargets(t, f, "salt://git.sls", "x=web1.two ")
			if _, err := do(t, f, "salt://never-fetched.sls", "t", "{}"); !errors.Is(err, ErrNeedsMaster) {
				t.Errorf("offline gave %v", err)
			}
		})
	})
}
