package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// A model says what becomes of one key's events under one rule. It shares no
// code with the engine, and knows all the events beforehand: each rule key is a
// filter on a list, with no timer, journal or index. A zero span is off.
type model struct {
	count, limit                                    int
	within, quiet, maxWait, per, stale, sleep, wait time.Duration
	overlap                                         string

	replies []time.Duration
	outages [][2]time.Duration
	outcome map[int]string // by the number of a run's first event
}

// A group is the events of one run, by number, with the time of the last and
// the time when the run was let through.
type group struct {
	events   []int
	last, at time.Duration
}

const backoff = 3 * time.Second

// failures says how often the call for an event fails. A step has two attempts.
func failures(n int) int { return []int{0, 0, 0, 1, 2}[n%5] }

// span is up to most seconds. It is exact to the nanosecond, so no two things
// happen at once by chance.
func span(random *rand.Rand, most int) time.Duration {
	return 1 + time.Duration(random.Int64N(int64(most)*int64(time.Second)))
}

func newModel(random *rand.Rand) model {
	m := model{sleep: span(random, 20), overlap: []string{"queue", "queue", "skip", "latest"}[random.IntN(4)]}
	if random.IntN(3) == 0 {
		m.count, m.within = 2+random.IntN(2), span(random, 60)
	}
	if random.IntN(3) == 0 {
		m.quiet = span(random, 15)
		m.maxWait = m.quiet + span(random, 20)
	}
	if random.IntN(3) == 0 {
		m.limit, m.per = 1+random.IntN(3), span(random, 90)
	}
	if random.IntN(3) == 0 {
		m.stale = span(random, 40)
	}
	if random.IntN(2) == 0 {
		m.wait = span(random, 30)
	}
	return m
}

func (m *model) rule() string {
	keys, wait := "overlap: "+m.overlap+", ", ""
	if m.count > 0 {
		keys += fmt.Sprintf("threshold: {count: %d, within: %s}, ", m.count, m.within)
	}
	if m.quiet > 0 {
		keys += fmt.Sprintf("debounce: {quiet: %s, max_wait: %s}, ", m.quiet, m.maxWait)
	}
	if m.limit > 0 {
		keys += fmt.Sprintf("throttle: {limit: %d, per: %s}, ", m.limit, m.per)
	}
	if m.stale > 0 {
		keys += fmt.Sprintf("stale_after: %s, ", m.stale)
	}
	if m.wait > 0 {
		wait = fmt.Sprintf("{wait: {on: reply, if: next.minion == minion}, timeout: %s}, ", m.wait)
	}
	return rule(keys, fmt.Sprintf(`steps: [{sleep: %s}, %s{id: act, do: {what: "${{ data.n }}"}, retry: {attempts: 2, backoff: %s}}, {emit: {tag: done}}]`,
		m.sleep, wait, backoff))
}

func (m *model) predict(events []group) map[int]string {
	m.outcome = map[int]string{}
	m.lane(m.debounce(m.threshold(events)))
	return m.outcome
}

func (m *model) end(g group, how string) { m.outcome[g.events[0]] = fmt.Sprint(g.events, " ", how) }

func merge(groups []group) (merged group) {
	for _, g := range groups {
		merged = group{append(merged.events, g.events...), g.last, g.at}
	}
	return merged
}

func (m *model) threshold(in []group) (out []group) {
	for need := max(m.count, 1); len(in) > 0; {
		if len(in) >= need && in[need-1].at-in[0].at <= m.within {
			out, in = append(out, merge(in[:need])), in[need:]
		} else {
			m.end(in[0], "skipped threshold")
			in = in[1:]
		}
	}
	return out
}

func (m *model) debounce(in []group) (out []group) {
	for len(in) > 0 {
		n := 1
		due := func() time.Duration { return min(in[n-1].at+m.quiet, in[0].at+m.maxWait) }
		for n < len(in) && in[n].at < due() {
			n++
		}
		burst := merge(in[:n])
		burst.at = due()
		out, in = append(out, burst), in[n:]
	}
	return out
}

// up returns the first moment from t on at which Natron is running.
func (m *model) up(t time.Duration) time.Duration {
	for _, outage := range m.outages {
		if outage[0] < t && t < outage[1] {
			t = outage[1]
		}
	}
	return t
}

func (m *model) lane(in []group) {
	var (
		queue  []group
		free   time.Duration // when the run that began last ends
		passed []time.Duration
	)
	startUntil := func(t time.Duration) {
		for ; len(queue) > 0 && free <= t; queue = queue[1:] {
			free = m.run(queue[0], m.up(max(free, queue[0].at)))
		}
	}
	for _, g := range in {
		startUntil(g.at)
		passed = slices.DeleteFunc(passed, func(t time.Duration) bool { return t+m.per <= g.at })
		switch {
		case m.overlap == "skip" && free > g.at:
			m.end(g, "skipped overlap")
		case m.limit > 0 && len(passed) == m.limit:
			m.end(g, "skipped throttle")
		default:
			if m.overlap == "latest" && len(queue) > 0 {
				m.end(queue[0], "skipped overlap")
				queue = nil
			}
			passed, queue = append(passed, g.at), append(queue, g)
			startUntil(g.at)
		}
	}
	startUntil(1 << 62)
}

// run goes through the steps, and returns when they end.
func (m *model) run(g group, began time.Duration) time.Duration {
	if m.stale > 0 && began-g.last > m.stale {
		m.end(g, "skipped stale_after")
		return began
	}
	now := m.up(began + m.sleep)
	if m.wait > 0 {
		i := slices.IndexFunc(m.replies, func(t time.Duration) bool { return t > began })
		if i < 0 || m.replies[i] > now+m.wait {
			now = m.up(now + m.wait)
			m.end(g, fmt.Sprint("failed step wait_2 at ", now))
			return now
		}
		now = m.up(max(now, m.replies[i]))
	}
	fails := failures(g.events[len(g.events)-1])
	if fails > 0 {
		now = m.up(now + backoff)
	}
	if fails == 2 {
		m.end(g, fmt.Sprint("failed step act at ", now))
	} else {
		m.end(g, fmt.Sprint("succeeded at ", now))
	}
	return now
}
