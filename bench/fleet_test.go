package bench

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
)

const provisionRule = `rules:
  - name: provision
    on: reclass/minion/classify
    steps:
      - classify: {}
      - salt: {fun: state.apply, tgt: ["${{ minion }}"], tgt_type: list}
`

const classMapping = `class_mapping:
  all:
    node_class: {value: [system.base]}
    node_param:
      address: {value_template: <<node_ip>>}
`

// BenchmarkFleet has simulated minions start at once on a real master. Each
// answers its highstate straight away, with an event on the master's bus. The
// master holds 10,000 keys both times, since its own cost per job grows with them.
func BenchmarkFleet(b *testing.B) {
	l := newLab(b, salttest.Newest(b), 10_000)
	l.start()
	jobs := make(chan wire.Event, 20_000)
	defer l.watch(func(body []byte) {
		if bytes.HasPrefix(body, []byte("salt/job/")) {
			if e, err := wire.DecodeEvent(body); err == nil && e.Text("fun") == "state.apply" && e.Field("minions") != nil {
				jobs <- e
			}
		}
	})()
	go l.answer(jobs)
	small := l.provision(1000)
	row("10,000 simulated minions classified and highstated", l.provision(10_000), "1,000", small, "s")
}

func (l *lab) answer(jobs <-chan wire.Event) {
	state := map[string]any{"file_|-motd_|-/etc/motd_|-managed": map[string]any{
		"result": true, "comment": "File updated", "changes": map[string]any{"diff": "New file"}, "__id__": "motd", "__run_num__": 0, "duration": 4.2,
	}}
	for {
		select {
		case job := <-jobs:
			id, jid := string(bytes.Trim(job.Field("minions"), `["]`)), job.Text("jid")
			l.fireData("salt/job/"+jid+"/ret/"+id, map[string]any{
				"cmd": "_return", "id": id, "jid": jid, "fun": "state.apply", "success": true, "retcode": 0, "return": state,
			})
		case <-l.b.Context().Done():
			return
		}
	}
}

// provision returns the seconds until the runs of so many minions have all succeeded.
func (l *lab) provision(minions int) float64 {
	n := natrontest.New(l.b, fmt.Sprintf("salt: {config: %s}\nreclass: {inventory: reclass, class_mapping: mapping.yml}", l.Config))
	n.Write("rules/provision.yaml", provisionRule)
	n.Write("mapping.yml", classMapping)
	n.Write("reclass/classes/system/base.yml", "")
	n.Write("reclass/nodes/.keep", "")
	n.Start()
	defer n.Stop()
	began := time.Now()
	for i := range minions {
		l.fireData("reclass/minion/classify", map[string]any{
			"id": minion(i), "cmd": "_minion_event", "data": map[string]any{"node_ip": fmt.Sprintf("2001:db8::%x", i)},
		})
	}
	for done := 0; done < minions; { // in parts, as the whole may outlast one wait
		done = min(done+1000, minions)
		n.AwaitLog("run succeeded", done)
	}
	return time.Since(began).Seconds()
}
