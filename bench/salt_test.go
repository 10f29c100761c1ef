package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/salt/worker"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
)

// startReactor starts a master whose own reactor answers salt/<name> with <name>.sls.
func startReactor(b *testing.B, line salttest.Line) *lab {
	l := newLab(b, line, fleet)
	files := map[string]string{
		"post":   "post:\n  runner.http.query:\n    - url: " + l.url + "/{{ data.data.n }}\n    - method: POST\n    - data: {{ data.id }}\n",
		"inline": "{% do salt['http.query']('" + l.url + "/' ~ data.data.n, method='POST', data=data.id) %}\n",
		"job":    "ping:\n  local.test.ping:\n    - tgt: {{ data.id }}\n",
		"py":     "#!py\ndef run():\n    return {'ping': {'local.test.ping': [{'tgt': data['id']}]}}\n",
		"runner": "echo:\n  runner.test.arg:\n    - n: {{ data.data.n }}\n",
	}
	reactorMap := "reactor:\n"
	for name, text := range files {
		reactorMap += fmt.Sprintf("  - theirs/%s: [%s]\n", name, l.WriteFile(name+".sls", text))
	}
	l.WriteFile("etc/master.d/reactor.conf", reactorMap)
	l.start()
	// The reactor listens some time after the master does.
	l.expect(1)
	salttest.Eventually(b, func() error {
		l.fire("theirs/inline", -1+fleet*1000)
		select {
		case <-l.full:
			return nil
		case <-time.After(2 * time.Second):
			return errors.New("the master's reactor does not answer")
		}
	})
	return l
}

// fastestPost returns the tag of the quicker of Salt's two ways to post.
func (l *lab) fastestPost() (tag string) {
	best := 0.0
	for _, way := range []string{"theirs/post", "theirs/inline"} {
		l.warmUp(way)
		if rate := l.burst(way, 50); rate > best {
			tag = way
			best = rate
		}
	}
	return tag
}

// warmUp has a reaction's modules loaded. Salt's reactor can lose one of several that load them at once.
func (l *lab) warmUp(tag string) {
	l.burst(tag, 1)
	l.burst(tag, 5)
}

// againstEachLine measures beside each Salt line's reactor, since none is the fastest at everything.
// them is what to call that reactor.
func againstEachLine(b *testing.B, measure func(b *testing.B, l *lab, them string)) {
	for _, line := range salttest.Lines(b) {
		b.Run(line.Name, func(b *testing.B) { measure(b, startReactor(b, line), "Salt "+line.Name) })
	}
}

// startNatron starts Natron beside the master, to answer ours/<name> as the master's reactor does theirs/<name>.
func (l *lab) startNatron(saltKeys string) *natrontest.Natron {
	n := natrontest.New(l.b, fmt.Sprintf("salt: {config: %s, reactor: reactor.conf, %s}", l.Config, saltKeys))
	n.Write("reactor.conf", fmt.Sprintf("- ours/job: [%s/job.sls]\n- ours/py: [%[1]s/py.sls]\n- ours/runner: [%[1]s/runner.sls]\n", l.Dir))
	n.Write("rules/post.yaml", "rules:\n- name: post\n  on: ours/post\n  steps:\n  - http:\n      url: "+l.url+"/${{ payload.n }}\n      body: ${{ minion }}\n")
	n.Start()
	l.burst("ours/post", 1)
	return n
}

const (
	bareListener = "a listener that does nothing"
	bareRelay    = "one that stores each event, and posts"
	bareRecorder = "one that also records a run first"
)

func BenchmarkAgainstSaltPosts(b *testing.B) { againstEachLine(b, measurePosts) }

func measurePosts(b *testing.B, l *lab, them string) {
	theirPost := l.fastestPost()
	n := l.startNatron("")
	row("Idle memory", residentMB(b, n.PID()), them+"'s reactor process", residentMB(b, l.reactorPID()), "MB")

	stop := l.listenBare()
	took := l.latencies("ours/post", theirPost, noted, relayed, recorded)
	for _, p := range []int{50, 99} {
		row(fmt.Sprintf("Event to HTTP POST, p%d", p), percentile(took[0], p), them, percentile(took[1], p), "ms")
		row("", percentile(took[0], p), bareListener, percentile(took[2], p), "ms")
		row("", percentile(took[0], p), bareRelay, percentile(took[3], p), "ms")
		row("", percentile(took[0], p), bareRecorder, percentile(took[4], p), "ms")
	}
	stop()

	burst := func(tag string, size int) float64 {
		return median(3, func() float64 {
			l.burst(theirPost, 1) // Salt's reactor reads every event, and must be done with the last burst
			return l.burst(tag, size)
		})
	}
	posts := burst("ours/post", 10_000)
	row("Burst to HTTP POST", posts, them, burst(theirPost, 200), "/s")
	n.Stop() // so that each has the master to itself
	defer l.listenBare()()
	row("", posts, bareListener, burst(noted, 10_000), "/s")
	row("", posts, bareRelay, burst(relayed, 10_000), "/s")
	row("", posts, bareRecorder, burst(recorded, 10_000), "/s")
}

func BenchmarkAgainstSaltJobs(b *testing.B) { againstEachLine(b, measureJobs) }

func measureJobs(_ *testing.B, l *lab, them string) {
	burst := func(tag string, size int) float64 {
		return median(3, func() float64 { return l.burst(tag, size) })
	}
	n := l.startNatron("")
	stop := l.countTargets()
	for _, tag := range []string{"ours/py", "theirs/py", "theirs/job"} {
		l.warmUp(tag)
	}
	theirJobs := burst("theirs/job", 150)
	theirPython := burst("theirs/py", 150)
	jobs := burst("ours/job", 500)
	row("Burst to Salt job", jobs, them, theirJobs, "/s")
	row("", jobs, "a bare client", median(3, func() float64 { return l.bareJobs(500) }), "/s")
	row("The same from a #!py file", burst("ours/py", 300), them, theirPython, "/s")
	stop()
	n.Stop()

	l.startNatron("merge_jobs: true")
	defer l.countTargets()()
	l.warmUp("ours/py")
	row("Burst to jobs for 1,000 minions, merged", burst("ours/job", fleet), them, theirJobs, "/s")
	row("The same from a #!py file", burst("ours/py", fleet), them, theirPython, "/s")
}

func BenchmarkAgainstSaltRunners(b *testing.B) { againstEachLine(b, measureRunners) }

func measureRunners(_ *testing.B, l *lab, them string) {
	burst := func(tag string, size int) float64 {
		defer l.countOnBus("salt/run/", "/ret")()
		l.warmUp(tag)
		return median(3, func() float64 { return l.burst(tag, size) })
	}
	n := l.startNatron("")
	theirs := burst("theirs/runner", 50)
	runners := burst("ours/runner", 150)
	row("Burst to runner", runners, them, theirs, "/s")
	n.Stop()
	row("", runners, "a bare client of the worker", median(3, func() float64 { return l.bareRunners(150) }), "/s")

	l.startNatron("worker: false")
	row("The same with worker: false", burst("ours/runner", 12), them, theirs, "/s")
}

// latencies sends events at a low rate, and returns for each tag the milliseconds
// that they took to their receiver. The tags take turns, so that whatever else
// the machine does hits all alike.
func (l *lab) latencies(tags ...string) [][]float64 {
	const warmUp, samples = 20, 300
	sent := make([]time.Time, (warmUp+samples)*len(tags))
	l.expect(len(sent))
	pace := time.NewTicker(30 * time.Millisecond)
	defer pace.Stop()
	for i := range sent {
		<-pace.C
		sent[i] = time.Now()
		l.fire(tags[i%len(tags)], i)
	}
	seen := l.wait(l.b)
	took := make([][]float64, len(tags))
	for i := warmUp * len(tags); i < len(sent); i++ {
		took[i%len(tags)] = append(took[i%len(tags)], seen[strconv.Itoa(i)].Sub(sent[i]).Seconds()*1000)
	}
	return took
}

// inParallel times n calls, made by so many goroutines that each have a client of their own.
func (l *lab) inParallel(n, workers int, call func(context.Context, *wire.Client, int) error) float64 {
	work := make(chan int)
	var group sync.WaitGroup
	defer group.Wait()
	defer close(work)
	for range workers {
		group.Go(func() {
			client := wire.NewClient(l.config)
			defer client.Close()
			for i := range work {
				if err := call(l.b.Context(), client, i); err != nil {
					l.b.Error(err)
				}
			}
		})
	}
	return l.rate(l.b, n, func(i int) { work <- i })
}

func (l *lab) bareJobs(n int) float64 {
	return l.inParallel(n, 16, func(ctx context.Context, client *wire.Client, i int) error {
		job := wire.Job{Call: wire.Call{Fun: "test.ping"}, Target: wire.Target{Expr: minion(i % fleet)}, JID: wire.NewJID()}
		_, err := client.Publish(ctx, job)
		return err
	})
}

// bareRunners has the worker fork for each of n runners, and stores nothing.
func (l *lab) bareRunners(n int) float64 {
	defer l.countOnBus("salt/run/", "/ret")()
	w := worker.New(l.config)
	w.Enable(quiet)
	defer w.Close()
	return l.inParallel(n, 16, func(ctx context.Context, _ *wire.Client, i int) error {
		_, err := w.Launch(ctx, wire.Call{Fun: "test.arg", Kwarg: map[string]any{"n": i}}, rand.Text(), salttest.Patience)
		return err
	})
}
