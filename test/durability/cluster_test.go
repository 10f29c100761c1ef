package durability

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/reactor"
)

// A cluster is NATS servers, and two instances that have a receiver's rules.
type cluster struct {
	*receiver
	servers   []*natrontest.NATS
	instances []*natrontest.Natron
}

var instanceNames = []string{"instance-a", "instance-b"}

func newCluster(t *testing.T, servers int, config string) *cluster {
	return clusterOn(t, natrontest.StartNATS(t, servers, ""), config)
}

func clusterOn(t *testing.T, servers []*natrontest.NATS, config string) *cluster {
	c := &cluster{receiver: newReceiver(t), servers: servers}
	for _, name := range instanceNames {
		n := natrontest.New(t, named(name)+"bus: {url: ["+c.urls()+"]}\n"+config)
		n.Write("rules/relay.yaml", c.rules())
		c.instances = append(c.instances, n)
	}
	return c
}

func (c *cluster) start() {
	for _, n := range c.instances {
		n.Start()
	}
}

func (c *cluster) urls() string {
	var urls []string
	for _, s := range c.servers {
		urls = append(urls, "nats://"+s.Address)
	}
	return strings.Join(urls, ",")
}

func (c *cluster) name(n *natrontest.Natron) string {
	return instanceNames[slices.Index(c.instances, n)]
}

// roles waits until the instances agree on which of them is the owner.
func (c *cluster) roles() (owner, standby *natrontest.Natron) {
	a, b := c.instances[0], c.instances[1]
	a.Eventually(func() error {
		for _, pair := range [][2]*natrontest.Natron{{a, b}, {b, a}} {
			owner, standby = pair[0], pair[1]
			if owns(owner) && !owns(standby) && standby.Ready() == nil {
				return nil
			}
		}
		return fmt.Errorf("there is not one owner and one standby")
	})
	return owner, standby
}

func owns(n *natrontest.Natron) bool {
	status, err := n.Client().Status(context.Background())
	return err == nil && status.Instances[0].Owner
}

func (c *cluster) jetStream() jetstream.JetStream {
	conn, err := nats.Connect(c.urls())
	must(c.t, err)
	c.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(c.t, err)
	return js
}

// leaders waits until every server has every stream, and returns the streams that each leads.
func (c *cluster) leaders() (streams map[string][]string) {
	js := c.jetStream()
	c.instances[0].Eventually(func() error {
		streams = map[string][]string{}
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		for _, name := range []string{"EVENTS", "JOURNAL", "HISTORY", "VALUES", "KEPT", "DELIVERIES", "AUDIT"} {
			stream, err := js.Stream(ctx, "NATRON_"+name)
			if err != nil {
				return err
			}
			group := stream.CachedInfo().Cluster
			if len(group.Replicas) != 2 || slices.ContainsFunc(group.Replicas, func(p *jetstream.PeerInfo) bool {
				return p.Offline || p.Active == 0 || p.Active > 2*time.Second || p.Lag > 100
			}) {
				return fmt.Errorf("a server is behind on %s", name)
			}
			streams[group.Leader] = append(streams[group.Leader], name)
		}
		return nil
	})
	return streams
}

func TestStandbyAnswersAndTakesOver(t *testing.T) {
	c := newCluster(t, 1, "")
	for _, n := range c.instances {
		n.Write("rules/gate.yaml", "rules:\n  - {name: gate, on: gate, steps: [{approve: {text: Go on}}]}\n")
	}
	c.start()
	owner, standby := c.roles()
	l := startLoad(c.receiver, 5*time.Millisecond, c.instances...)

	standby.MustRun("send", "gate")
	run := standby.AwaitRuns(reactor.Query{Rule: "gate", Status: "waiting"}, 1)[0]
	_, err := standby.Client().AddSilence(t.Context(), reactor.Silence{Rule: "absent", Until: time.Now().Add(time.Hour)})
	must(t, err)
	if out, code := standby.Run("runs", "retry", run.ID); code != 1 || !strings.Contains(out, "not failed") {
		t.Errorf("retrying a waiting run exited with %d: %s", code, out)
	}

	for range 2 {
		l.awaitProgress(standby)
		l.aim(standby)
		owner.Stop()
		l.awaitProgress(standby)
		owner.Start()
		l.aim(c.instances...)
		if now, _ := c.roles(); now != standby {
			t.Fatal("an instance that started took the runs from a living owner")
		}
		owner, standby = standby, owner
	}
	if out := standby.MustRun("silence", "list"); !strings.Contains(out, "absent") {
		t.Errorf("the silence is gone:\n%s", out)
	}
	standby.MustRun("runs", "approve", run.ID)
	standby.AwaitRuns(reactor.Query{Rule: "gate", Status: "succeeded"}, 1)
	checkRecord(t, standby, l.finish(standby))
	if _, repeats := c.counts(); repeats > 0 {
		t.Errorf("handing over repeated %d calls", repeats)
	}

	standby.Write("rules/gate.yaml", "rules:\n  - {name: gate, on: gate, steps: [{sleep: 1s}]}\n")
	owner.AwaitLog("another instance has different rules", 1)
	awaitStatus(owner, func(s api.Status) bool {
		return len(s.Instances) == 2 && s.Instances[0].Rules != s.Instances[1].Rules
	})
	if out := owner.MustRun("status"); !strings.Contains(out, "these rules differ") {
		t.Errorf("status does not say that the rules differ:\n%s", out)
	}
}
