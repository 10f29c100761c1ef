package backtest_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/engine/sim"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/backtest"
	"github.com/natron/natron/sinks"
)

var epoch = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

// do has no Do, so a backtest that called it would fail its runs.
type do struct{ sinks.Sink }

func (do) Kind() sinks.Kind {
	return sinks.Kind{Name: "do", Keys: []sinks.Key{{Name: "what"}, {Name: "password"}}}
}

func load(t *testing.T, text string) *ruleset.Set {
	t.Helper()
	set, err := ruleset.Parse("rules.yaml", []byte("rules: ["+text+"]"), ruleset.Options{Sinks: []sinks.Sink{do{}}})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func numbered(n int, tag string) event.Event {
	return event.Event{ID: strconv.Itoa(n), Tag: tag, Data: fmt.Appendf(nil, `{"n":%d}`, n), Source: event.SourceSalt, Minion: "a"}
}

// history is what the bus holds after three events, a second apart, have gone through set.
func history(set *ruleset.Set) iter.Seq2[event.Event, error] {
	live := sim.New(sim.Config{Rules: set, Start: epoch, Answer: func(_ string, call sinks.Call) (sinks.Outcome, error) {
		if call.Args["what"] == "fail" {
			return sinks.Outcome{}, errors.New("no")
		}
		return sinks.Outcome{Result: "x"}, nil
	}})
	for n := range 3 {
		live.Send(numbered(n+1, "go"))
		live.Advance(time.Second)
	}
	return func(yield func(event.Event, error) bool) {
		for _, e := range live.Events() {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func TestDifferences(t *testing.T) {
	r := func(keys, steps string) string { return "{name: r, on: go, " + keys + "steps: [" + steps + "]}" }
	on := func(tag string) string { return ", {name: s, on: '" + tag + "', steps: [{do: {}}]}" }
	const (
		plain = "{do: {what: a}}"
		emit  = "{emit: {tag: next}}"
		blind = `{id: d, do: {}}, {emit: {tag: next, data: {v: "${{ steps.d }}"}}}`
		tick  = `{name: r, schedule: {cron: "@every 1s"}, steps: [{do: {}}]}`
	)
	each := func(items, steps string) string {
		return r("", "{each: {items: "+items+", steps: ["+steps+"]}}")
	}
	// The counts are added, dropped, changed and same, for each rule.
	for name, c := range map[string]struct{ before, after, counts, detail string }{
		"nothing":        {r("", plain), r("", plain), "r{0 0 0 3}", ""},
		"condition":      {r("if: data.n < 3, ", plain), r("if: data.n > 1, ", plain), "r{1 1 0 1}", `{step do_1 do {"what":"a"} }`},
		"argument":       {r("", plain), r("", "{do: {what: b}}"), "r{0 0 3 0}", `[{step do_1, what "a" "b"}]`},
		"masked":         {r("", "{do: {password: old}}"), r("", "{do: {password: new}}"), "r{0 0 3 0}", `[{step do_1, password "********" "********"}]`},
		"step put in":    {r("", plain), r("", "{do: {what: b}}, "+plain), "r{0 0 3 0}", `[{step do_1  do {"what":"b"}}]`},
		"steps swapped":  {r("", plain+", {sleep: 1s}"), r("", "{sleep: 1s}, "+plain), "r{0 0 3 0}", "order of steps"},
		"now fails":      {r("", plain), r("", `{do: {what: "${{ data.absent }}"}}`), "r{0 0 3 0}", "{status succeeded failed: step do_1"},
		"throttle":       {r("", plain), r("throttle: {limit: 1, per: 1h}, ", plain), "r{0 2 0 1}", "skipped: throttle"},
		"last burst":     {r("", plain), r("debounce: {quiet: 1h}, ", plain), "r{0 2 1 0}", "[{events 1 3}]"},
		"approval":       {r("", "{approve: {}}, "+plain), r("", "{approve: {}}, {do: {what: b}}"), "r{0 0 3 0}", `what "a" "b"`},
		"open wait":      {r("", plain), r("", plain+", {wait: {on: later}}"), "r{0 0 3 0}", "{status succeeded waiting"},
		"run id":         {r("", `{do: {what: "${{ run.url }}"}}`), on("go")[2:] + ", " + r("", `{do: {what: "${{ run.url }}"}}`), "r{0 0 0 3}s{3 0 0 0}", ""},
		"emit once":      {r("", emit), r("", emit) + on("next"), "r{0 0 0 3}s{3 0 0 0}", ""},
		"emit removed":   {r("", emit) + on("next"), r("", plain) + on("next"), "r{0 0 3 0}s{0 3 0 0}", ""},
		"emit moved":     {r("", emit) + on("next"), r("", plain+", "+emit) + on("next"), "r{0 0 3 0}s{0 0 0 3}", ""},
		"emit of result": {r("", blind), r("", blind) + on("next"), "r{0 0 0 3}s{3 0 0 0}", ""},
		"schedule once":  {tick, tick, "r{0 0 0 3}", ""},
		"real failure":   {r("", "{do: {what: fail}}"), r("", "{do: {what: fail}}") + on("natron/run/*"), "r{0 0 0 3}s{3 0 0 0}", ""},
		"same items":     {each("[a, b]", plain), each("[a, b]", plain), "r{0 0 0 3}", ""},
		"nested step":    {each("[a]", "{approve: {}}, "+plain), each("[a]", "{approve: {}}, {do: {what: b}}"), "r{0 0 3 0}", `[{a, step do_2, what "a" "b"}]`},
		"item dropped":   {each("[a, b]", plain), each("[a]", plain), "r{0 0 3 0}", `{b, step do_1 do {"what":"a"} }`},
		"many items":     {each(`"${{ 1..50 }}"`, plain), each(`"${{ 1..50 }}"`, "{do: {}}"), "r{0 0 3 0}", "{other parts that differ  47}"},
		"nested emit":    {each("[a, b]", emit) + on("next"), each("[b]", emit) + on("next"), "r{0 0 3 0}s{0 3 0 3}", ""},
		"nested wait":    {each("[a]", plain), each("[a]", "{wait: {on: later}}"), "r{0 0 3 0}", "waiting: at a, step wait_1"},
		"mended failure": {r("", `{do: {what: "${{ data.absent }}"}}`) + on("natron/run/*"), r("", plain) + on("natron/run/*"), "r{0 0 3 0}s{0 3 0 0}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			before, details := load(t, c.before), ""
			totals, err := backtest.Run(backtest.Config{
				Before: before, After: load(t, c.after), Until: epoch.Add(3 * time.Second),
				Found: func(d backtest.Difference) { details += fmt.Sprintln(d.Details) },
			}, history(before))
			counts := ""
			for _, rule := range slices.Sorted(maps.Keys(totals.Rules)) {
				counts += rule + fmt.Sprint(*totals.Rules[rule])
			}
			if err != nil || counts != c.counts || !strings.Contains(details, c.detail) {
				t.Errorf("got %s (%v), want %s\ndetails:\n%swant among them: %s", counts, err, c.counts, details, c.detail)
			}
		})
	}
}

func TestAHundredThousandEventsAreStreamed(t *testing.T) {
	const total = 100_000
	rule := func(condition, steps string) *ruleset.Set {
		return load(t, `{name: r, on: go, key: "${{ data.n }}", if: "`+condition+`", steps: [{sleep: 1m}, `+steps+`]}`)
	}
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	start, grown, found := heap(), int64(0), 0
	events := func(yield func(event.Event, error) bool) {
		for n := range total {
			e := numbered(n, "noise")
			if n%10 == 0 {
				e.Tag = "go"
			} else {
				e.Data = make([]byte, 1000) // never decoded
			}
			if e.Time = epoch.Add(time.Duration(n) * time.Second); !yield(e, nil) {
				return
			}
		}
		grown = heap() - start
	}
	totals, err := backtest.Run(backtest.Config{
		Before: rule("data.n % 40 != 0", "{do: {what: false}}"), After: rule("data.n % 40 != 10", `{do: {what: "${{ data.n % 40 == 20 }}"}}`),
		Until: epoch.Add(total * time.Second), Found: func(backtest.Difference) { found++ },
	}, events)
	want := backtest.Counts{Added: 2500, Dropped: 2500, Changed: 2500, Same: 2500}
	if err != nil || totals.Events != total || *totals.Rules["r"] != want || found != 7500 {
		t.Errorf("got %d events, %+v and %d differences (%v), want %+v", totals.Events, totals.Rules["r"], found, err, want)
	}
	if grown > 45<<20 {
		t.Errorf("%d MiB are held after 90 MB of events", grown>>20)
	}
}

func TestATagThatIsNowReservedMatchesNothing(t *testing.T) {
	const rule = "rules: [{name: r, on: go, steps: [{do: {}}]}]"
	open, err := ruleset.Parse("rules.yaml", []byte(rule), ruleset.Options{Sinks: []sinks.Sink{do{}}})
	if err != nil {
		t.Fatal(err)
	}
	reserving, err := ruleset.Parse("rules.yaml", []byte(rule), ruleset.Options{Sinks: []sinks.Sink{do{}}, Reserved: event.Reserved{"go"}})
	if err != nil {
		t.Fatal(err)
	}
	totals, err := backtest.Run(backtest.Config{
		Before: open,
		After:  reserving,
		Until:  epoch.Add(3 * time.Second),
		Found:  func(backtest.Difference) {},
	}, history(open))
	want := backtest.Counts{Dropped: 3}
	if got := totals.Rules["r"]; err != nil || got == nil || *got != want {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}
