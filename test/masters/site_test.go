package masters

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
	"github.com/natron/natron/reactor"
)

func TestMain(m *testing.M) { natrontest.Main(m) }

var names = [2]string{"ams1", "ams2"}

// natsUsers has the permissions that the manual gives.
const natsUsers = `authorization {users: [
  {user: natron, password: one, permissions: {
    publish: ["natron.>", "$JS.API.STREAM.>", "$JS.API.DIRECT.GET.>", "_NATRON.>", "_INBOX.>"]
    subscribe: ["natron.send", "natron.instances.>", "_NATRON.>"]}}
  {user: client, password: two, permissions: {publish: ["natron.send"], subscribe: ["natron.events", "_INBOX.>"]}}
  {user: auditor, password: three}
]}`

const rules = `
rules:
  - name: accept
    on: salt/auth
    if: data.act == "pend"
    steps:
      - wheel: {fun: key.accept, arg: ["${{ minion }}"]}
  - name: react
    on: [test/send, test/call, "salt/beacon/*/once/*", "salt/minion/*/start", "salt/job/*/ret/*"]
    if: parts[1] != "job" || data.schedule == "once"
    key: ""
    steps:
      - salt: {fun: site.note, tgt: "${{ minion }}", arg: ["${{ parts[1] }}"]}
  - name: count
    on: test/count
    steps:
      - sleep: 1ms
  - name: note
    inputs: {text: {type: text}}
    steps:
      - {id: note, salt: {fun: site.note, tgt: "*", arg: ["${{ inputs.text }}"], silent_after: 3s}}
  - name: by-grain
    inputs: {text: {type: text}}
    steps:
      - id: roll
        each:
          tgt: "kernel:Linux"
          tgt_type: grain
          steps:
            - salt: {fun: site.note, tgt: "${{ item }}", arg: ["${{ inputs.text }}"]}
      - exec: {command: [echo, "${{ summary(steps.roll) }}"]}
  - name: update
    inputs: {master: {type: text}}
    steps:
      - {id: update, runner: {fun: fileserver.update, master: "${{ inputs.master }}"}}
  - name: grains
    on: test/grains
    steps:
      - {id: echo, exec: {command: [echo, "${{ grains.id }}"]}}
  - name: whoami
    on: test/whoami
    steps:
      - {id: who, runner: {fun: config.get, arg: [id]}}
  - name: roll
    on: test/roll
    steps:
      - id: roll
        each:
          items: [a, b, c, d, e, f]
          max_failures: 100%
          steps:
            - salt: {fun: site.note, tgt: "*", arg: ["roll-${{ item }}", 0.5], silent_after: 3s}
`

// siteModule notes each execution in a file, and sends events in bulk.
const siteModule = `
import os, time

def note(text, pause=0):
    with open(os.path.join(__opts__["root_dir"], "notes"), "a") as notes:
        notes.write(text + "\n")
    time.sleep(pause)
    return True

def burst(count):
    for n in range(count):
        __salt__["event.send"]("test/count", {"n": n % 3})
    return True

def stream():
    for n in range(3000):
        if os.path.exists(os.path.join(__opts__["root_dir"], "stop")):
            return n
        __salt__["event.send"]("test/count", {"serial": n})
        time.sleep(0.2)
`

// onceBeacon fires when it finds a file, which it removes.
const onceBeacon = `
import os

def validate(config):
    return True, ""

def beacon(config):
    path = os.path.join(__opts__["root_dir"], "trip")
    if not os.path.exists(path):
        return []
    os.remove(path)
    return [{"tripped": True}]
`

// A site is two masters, with an instance beside each, and their minions.
type site struct {
	t         *testing.T
	nats      *natrontest.NATS
	masters   salttest.Pair
	instances [2]*natrontest.Natron
	minions   []*salttest.Minion

	mu    sync.Mutex
	heard [2][]wire.Event // what each master has fired
}

// masterSettings leaves minions time to answer a probe on a busy machine.
const masterSettings = "gather_job_timeout: 20\n"

func newSite(t *testing.T, masters salttest.Pair) *site {
	s := &site{t: t, masters: masters, nats: natrontest.StartNATS(t, 1, natsUsers)[0]}
	for i, master := range masters {
		s.listenTo(i)
		s.instances[i] = natrontest.New(t, fmt.Sprintf("bus: {url: \"nats://natron:one@%s\"}\nsalt: {config: %q, name: %s, masters: [ams1, ams2]}\n",
			s.nats.Address, master.Config, names[i]))
		s.instances[i].Write("rules/site.yaml", rules)
		s.instances[i].Start()
	}
	s.awaitUp(0, names[:]...)
	s.awaitUp(1, names[:]...)
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) configOf(master int) *wire.Config {
	config, err := wire.LoadConfig(s.masters[master].Config)
	s.must(err)
	return config
}

// listenTo notes a master's events, until it stops.
func (s *site) listenTo(master int) {
	conn, err := s.configOf(master).Pub.Dial(s.t.Context())
	s.must(err)
	go func() {
		frames := wire.NewFrameReader(conn)
		for body, err := frames.Next(); err == nil; body, err = frames.Next() {
			e, _ := wire.DecodeEvent(body) // one that is not an event has no tag
			s.mu.Lock()
			s.heard[master] = append(s.heard[master], e)
			s.mu.Unlock()
		}
	}()
}

func (s *site) heardBy(master int, fits func(wire.Event) bool) []wire.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.heard[master]), func(e wire.Event) bool { return !fits(e) })
}

func tagged(tag string) func(wire.Event) bool {
	return func(e wire.Event) bool { return e.Tag == tag }
}

// awaitCopies waits until the masters have fired so many events between them.
func (s *site) awaitCopies(count int, fits func(wire.Event) bool) {
	s.t.Helper()
	salttest.Eventually(s.t, func() error {
		if first, second := len(s.heardBy(0, fits)), len(s.heardBy(1, fits)); first+second < count {
			return fmt.Errorf("the masters have fired %d and %d, not %d in all", first, second, count)
		}
		return nil
	})
}

// awaitUp waits until an instance has just these masters as up.
func (s *site) awaitUp(instance int, want ...string) {
	s.t.Helper()
	n := s.instances[instance]
	n.Eventually(func() error {
		status, err := n.Client().Status(s.t.Context())
		var up []string
		for _, master := range status.Masters {
			if master.Up {
				up = append(up, master.Name)
			}
		}
		if err == nil && !slices.Equal(up, want) {
			return fmt.Errorf("the masters are %+v", status.Masters)
		}
		return err
	})
}

// fire puts an event on one master's bus.
func (s *site) fire(master int, tag string) {
	client := wire.NewClient(s.configOf(master))
	defer client.Close()
	body, err := wire.EncodeEvent(tag, nil, time.Now())
	s.must(err)
	s.must(client.Fire(s.t.Context(), body))
}

// catchUp waits until all that the masters have fired is stored and matched.
func (s *site) catchUp() {
	s.t.Helper()
	n := s.instances[1]
	for master := range s.masters {
		tag := "test/mark/" + rand.Text()
		s.fire(master, tag)
		n.Eventually(func() error {
			if len(n.Events(tag)) == 0 {
				return fmt.Errorf("%s is not stored", tag)
			}
			return nil
		})
	}
	n.Eventually(func() error {
		status, err := n.Client().Status(s.t.Context())
		if err == nil && status.Lag > 0 {
			return fmt.Errorf("%d events are not matched", status.Lag)
		}
		return err
	})
}

// publish sends a job from one master, as the salt command would.
func (s *site) publish(master int, minion, fun string, arg ...any) {
	client := wire.NewClient(s.configOf(master))
	defer client.Close()
	_, err := client.Publish(s.t.Context(), wire.Job{Call: wire.Call{Fun: fun, Arg: arg}, Target: wire.Target{Expr: minion}})
	s.must(err)
}

// addMinion launches one that has a schedule which runs once, at its start.
func (s *site) addMinion(id, settings string) {
	extensions := s.t.TempDir()
	for name, text := range map[string]string{"modules/site.py": siteModule, "beacons/once.py": onceBeacon} {
		s.must(os.MkdirAll(filepath.Join(extensions, filepath.Dir(name)), 0o755))
		s.must(os.WriteFile(filepath.Join(extensions, name), []byte(text), 0o644))
	}
	minion := s.masters[0].NewMinion(id, settings+fmt.Sprintf("module_dirs: [%q]\nbeacons: {once: [{}]}\n", extensions))
	minion.Launch()
	s.minions = append(s.minions, minion)
}

// notesOf returns the executions on a minion, sorted.
func notesOf(minion *salttest.Minion) []string {
	text, _ := os.ReadFile(filepath.Join(minion.Dir, "notes")) // there is none before the first
	return slices.Sorted(slices.Values(strings.Fields(string(text))))
}

// runByHand returns the run of a rule once it has ended.
func (s *site) runByHand(instance int, rule, input string) reactor.Run {
	s.t.Helper()
	n := s.instances[instance]
	id := strings.TrimSpace(n.MustRun("run", rule, input))
	runs := n.AwaitRuns(reactor.Query{Rule: rule}, 1)
	return runs[slices.IndexFunc(runs, func(run reactor.Run) bool { return run.ID == id })]
}

// eachLine runs test on the first of lines that is installed, or in a long run on all.
func eachLine(t *testing.T, lines []string, test func(*testing.T, salttest.Line)) {
	t.Parallel()
	installed := salttest.Lines(t)
	for _, name := range lines {
		i := slices.IndexFunc(installed, func(line salttest.Line) bool { return line.Name == name })
		if i < 0 {
			continue
		}
		t.Run(name, func(t *testing.T) { test(t, installed[i]) })
		if natrontest.Length(true, false) {
			return
		}
	}
}
