package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/internal/salt/wire"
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

// fastestPost returns the tag of the quicker of Salt's two ways to post, and its rate.
func (l *lab) fastestPost() (tag string, rate float64) {
	for _, way := range []string{"theirs/post", "theirs/inline"} {
		l.burst(way, 5)
		if r := l.burst(way, 50); r > rate {
			tag, rate = way, r
		}
	}
	return tag, rate
}

func fastestLine(b *testing.B) (fastest salttest.Line, way string) {
	best := 0.0
	for _, line := range salttest.Lines(b) {
		l := startReactor(b, line)
		tag, rate := l.fastestPost()
		b.Logf("Salt %s posts %.0f/s on %s", line.Name, rate, tag)
		if l.Kill(); rate > best {
			fastest, way, best = line, tag, rate
		}
	}
	return fastest, way
}

func BenchmarkAgainstSalt(b *testing.B) {
	line, theirPost := fastestLine(b)
	l, them := startReactor(b, line), "Salt "+line.Name
	n := natrontest.New(b, fmt.Sprintf("salt: {config: %s, reactor: reactor.conf}", l.Config))
	n.Write("reactor.conf", fmt.Sprintf("- ours/job: [%s/job.sls]\n- ours/runner: [%[1]s/runner.sls]\n", l.Dir))
	n.Write("rules/post.yaml", "rules:\n- name: post\n  on: ours/post\n  steps:\n  - http:\n      url: "+l.url+"/${{ payload.n }}\n      body: ${{ minion }}\n")
	n.Start()
	l.burst("ours/post", 1)
	row("Idle memory", residentMB(b, n.PID()), them+"'s reactor process", residentMB(b, l.reactorPID()), "MB")

	const bareListener = "the master's bus, to a bare listener"
	stop := l.noteUnanswered()
	took := l.latencies("ours/post", theirPost, unanswered)
	for _, p := range []int{50, 99} {
		row(fmt.Sprintf("Event to HTTP POST, p%d", p), percentile(took[0], p), them, percentile(took[1], p), "ms")
		row("", percentile(took[0], p), bareListener, percentile(took[2], p), "ms")
	}
	busRate := l.burst(unanswered, 10_000)
	stop()

	posts := median(3, func() float64 { return l.burst("ours/post", 10_000) })
	l.burst(theirPost, 1) // the reactor reads Natron's events too, and must be done with them
	row("Burst to HTTP POST", posts, them, median(3, func() float64 { return l.burst(theirPost, 200) }), "/s")
	row("", posts, bareListener, busRate, "/s")

	l.burst(theirPost, 1)
	stop = l.countOnBus("salt/job/", "/new")
	jobs := median(3, func() float64 { return l.burst("ours/job", 500) })
	row("Burst to Salt job", jobs, them, median(3, func() float64 { return l.burst("theirs/job", 150) }), "/s")
	row("", jobs, "a bare client", median(3, func() float64 { return l.bareJobs(500) }), "/s")
	stop()

	defer l.countOnBus("salt/run/", "/ret")()
	runners := l.burst("ours/runner", 24)
	row("Burst to runner", runners, them, l.burst("theirs/runner", 50), "/s")
	for _, atOnce := range []int{1, 2, 4, 8} {
		row("", runners, fmt.Sprintf("a bare client, %d at once", atOnce), l.bareRunners(16, atOnce), "/s")
	}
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

// noteUnanswered has the events that no reactor answers count once they have passed the master.
func (l *lab) noteUnanswered() (stop func()) {
	return l.watch(func(body []byte) {
		if bytes.HasPrefix(body, []byte(unanswered)) {
			e, _ := wire.DecodeEvent(body) // we made it
			l.note(fmt.Sprint(wire.Fields(e.Field("data"))["n"]))
		}
	})
}

const unanswered = "nobodys/post"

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

func (l *lab) bareRunners(n, atOnce int) float64 {
	return l.inParallel(n, atOnce, func(ctx context.Context, client *wire.Client, i int) error {
		_, err := client.Run(ctx, "test.arg", nil, map[string]any{"n": i})
		return err
	})
}
