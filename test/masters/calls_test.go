package masters

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/reactor"
)

func (s *site) checkKeysAreAcceptedOnBoth() {
	for i := range s.masters {
		keys, err := s.configOf(i).ListKeys()
		if err != nil || fmt.Sprint(keys.Accepted, keys.Pending) != "[web1 web2] []" {
			s.t.Errorf("%s has the keys %+v (%v)", names[i], keys, err)
		}
	}
}

type masterResult struct {
	OK      bool
	Return  json.RawMessage
	Master  string
	Masters map[string]struct {
		OK         bool
		JID, Error string
	}
}

func (s *site) resultOf(run reactor.Run) (result masterResult) {
	s.t.Helper()
	s.must(json.Unmarshal(run.Steps[0].Result, &result))
	return result
}

func (s *site) checkRunnersGoWhereTheyShould() {
	t, n := s.t, s.instances[0]
	for i, id := range []string{`"first"`, `"second"`} {
		s.fire(i, "test/whoami")
		result := s.resultOf(n.AwaitRuns(reactor.Query{Rule: "whoami"}, i+1)[0])
		if string(result.Return) != id || result.Master != names[i] {
			t.Errorf("for an event of %s, the runner gave %+v", names[i], result)
		}
	}
	s.checkEachMasterHasItsOwnWorker()

	everywhere := s.runByHand(0, "update", "master=all")
	all := s.resultOf(everywhere)
	for i, name := range names {
		on := all.Masters[name]
		if !all.OK || !on.OK || len(s.heardBy(i, tagged("salt/run/"+on.JID+"/ret"))) != 1 {
			t.Errorf("on %s: %+v", name, all)
		}
	}
	shown := n.MustRun("runs", "show", everywhere.ID)
	if !regexp.MustCompile(`ok +ams1 .*\n +ok +ams2 `).MatchString(shown) {
		t.Errorf("the run is shown as:\n%s", shown)
	}
	if got := string(all.Return); got != `{"ams1":true,"ams2":true}` {
		t.Errorf("the returns are %s", got)
	}
	if run := s.runByHand(0, "update", "master=ams3"); !strings.Contains(run.Steps[0].Error, `salt.masters has no "ams3"`) {
		t.Errorf("for a master that there is not: %+v", run.Steps)
	}
}

func (s *site) checkEachMasterHasItsOwnWorker() {
	for i, n := range s.instances {
		config := s.configOf(i)
		n.Eventually(func() error {
			status, err := n.Client().Status(s.t.Context())
			pid, _ := os.ReadFile(filepath.Join(config.SockDir, "natron_worker.ipc.lock")) // there is none while it starts
			if err == nil && (status.Worker == nil || strconv.Itoa(status.Worker.PID) != string(pid)) {
				return fmt.Errorf("%s has the worker %q, and its instance uses %+v", names[i], pid, status.Worker)
			}
			return err
		})
	}
}

func (s *site) connectToNATS(user, password string, options ...nats.Option) *nats.Conn {
	conn, err := nats.Connect("nats://"+s.nats.Address, append(options, nats.UserInfo(user, password))...)
	s.must(err)
	s.t.Cleanup(conn.Close)
	return conn
}

// watchNATS returns what gives all the messages that have crossed NATS since.
func (s *site) watchNATS() func() []*nats.Msg {
	var mu sync.Mutex
	var seen []*nats.Msg
	sub, err := s.connectToNATS("auditor", "three").Subscribe(">", func(m *nats.Msg) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, m)
	})
	s.must(err)
	return func() []*nats.Msg {
		s.must(sub.Unsubscribe())
		mu.Lock()
		defer mu.Unlock()
		return seen
	}
}

func (s *site) checkNoKeyHasCrossed(crossed func() []*nats.Msg) {
	messages := crossed()
	for i := range s.masters {
		key, err := os.ReadFile(s.configOf(i).KeyFile)
		s.must(err)
		for _, m := range messages {
			if bytes.Contains(m.Data, bytes.TrimSpace(key)) {
				s.t.Errorf("the key of %s has crossed NATS on %s", names[i], m.Subject)
			}
		}
	}

	forwarded := slices.IndexFunc(messages, func(m *nats.Msg) bool { return bytes.Contains(m.Data, []byte(`"op":"publish"`)) })
	if forwarded < 0 {
		s.t.Fatal("no job has been forwarded")
	}
	refusals := make(chan error, 2)
	client := s.connectToNATS("client", "two", nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	s.must(client.Publish(messages[forwarded].Subject, nil))
	_, err := client.SubscribeSync(messages[forwarded].Subject)
	s.must(err)
	for range 2 {
		if err := <-refusals; !errors.Is(err, nats.ErrPermissionViolation) {
			s.t.Errorf("a client is told: %v", err)
		}
	}
}

func (s *site) checkLoneInstanceIsWarned() {
	const warning = "salt.masters does not list them all"
	lone := natrontest.New(s.t, fmt.Sprintf("salt: {config: %q}", s.masters[0].Config))
	lone.Eventually(func() error { // on a busy machine, the minions may answer too late
		if out := lone.MustRun("check", "--connect"); !strings.Contains(out, warning) {
			return fmt.Errorf("check said: %s", out)
		}
		return nil
	})
	if out := s.instances[0].MustRun("check", "--connect"); strings.Contains(out, warning) {
		s.t.Errorf("with both masters listed, check said: %s", out)
	}
}

// checkFleetHasBothMastersMinions is for minions that each have been on one master only.
func (s *site) checkFleetHasBothMastersMinions() {
	n := s.instances[0]
	n.Eventually(func() error {
		out := n.MustRun("minions")
		if !regexp.MustCompile(`web1 +up .* by ams1 +accepted.*\nweb2 +up .* by ams2 +accepted`).MatchString(out) {
			return fmt.Errorf("the minions are:\n%s", out)
		}
		return nil
	})
	if out := n.MustRun("send", "test/grains", `{"id": "web2"}`, "--wait", "--json"); !strings.Contains(out, `"stdout":"web2`) {
		s.t.Errorf("a rule that reads the grains gave: %s", out)
	}
}
