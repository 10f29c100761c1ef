package verdict

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func wantSummary(t *testing.T, x any, want string, statuses ...string) {
	t.Helper()
	if got, err := Summary(x, statuses); err != nil || got != want {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}

func entry(item any, status Status, reason string) any {
	return map[string]any{"item": item, "status": string(status), "run": nil, "error": reason}
}

func each(ok bool, entries ...any) map[string]any {
	return map[string]any{"ok": ok, "items": entries}
}

func TestSummaryOfAnEach(t *testing.T) {
	mixed := each(false,
		entry("web1", Succeeded, ""),
		entry("web2", Failed, "step drain: 503"),
		entry("web3", Failed, "step patch: failed on web3 (no web30)"),
		entry("web4", Failed, "step patch: failed on web4 (no web30)"),
		entry("web5", Skipped, "held by ann"),
		entry("web6", Skipped, "not started: it stopped"),
		entry("web7", Skipped, "not started: it stopped"),
	)
	const failures = "\nfailed on web3, web4: step patch: failed on <item> (no web30)\nfailed on web2: step drain: 503"
	wantSummary(t, mixed, "stopped: 3 failed, 3 skipped, 1 succeeded (of 7 items)"+failures+
		"\nskipped on web6, web7: not started: it stopped\nskipped on web5: held by ann\nsucceeded on web1")
	wantSummary(t, mixed, "stopped: 3 failed (of 7 items)"+failures, "failed")
	wantSummary(t, mixed, "stopped: 1 succeeded (of 7 items)\nsucceeded on web1", "succeeded")
	wantSummary(t, mixed, "stopped: 1 succeeded (of 7 items)\nsucceeded on web1", "ok")
	wantSummary(t, mixed, "stopped: none silent (of 7 items)", "silent")

	wantSummary(t, each(true), "no items")
	wantSummary(t, each(true, entry("a", Succeeded, "")), "succeeded on a")
	wantSummary(t, each(true, entry("a", Skipped, "held")), "skipped on a: held")
	wantSummary(t, each(false, entry("a", Failed, "step x: no\nmore")), "failed on a: step x: no more")
	wantSummary(t, map[string]any{"ok": true, "items": []any{1}}, `{"items":[1],"ok":true}`)
}

func TestSummaryOfItemsThatAreNotText(t *testing.T) {
	host := func(name string) any { return map[string]any{"host": name, "token": "hunter2"} }
	wantSummary(t, each(true, entry(host("a"), Failed, "GET /a: 500"), entry(host("b"), Failed, "GET /b: 500"), entry(nil, Succeeded, "")),
		"2 failed, 1 succeeded (of 3 items)\n"+
			`failed on {"host":"a","token":********}, {"host":"b","token":********}: GET /<item>: 500`+"\nsucceeded on null")
	wantSummary(t, each(true, entry(499, Failed, "answered 500"), entry(500, Failed, "answered 500")),
		"2 failed (of 2 items)\nfailed on 499, 500: answered 500")
	wantSummary(t, each(true, entry("db1", Failed, "step a: failed on db…"), entry("web1", Failed, "step a: failed on we…")),
		"2 failed (of 2 items)\nfailed on db1, web1: step a: failed on …")
}

func TestSummaryOfAnyEachIsShortAndCountsAll(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for round := range 12 {
		entries := []any{entry("the-held-one", Skipped, "held by ann")}
		counts := map[Status]int{Skipped: 1}
		for i := range []int{5000, 40, 3}[min(round, 1+round%2)] {
			status := itemStatuses[rng.IntN(len(itemStatuses))]
			reason := "not started"
			if status == Failed {
				reason = fmt.Sprint(strings.Repeat("é", rng.IntN(round*90+1)), rng.IntN(50), " password: hunter2")
			}
			entries = append(entries, entry(fmt.Sprint("x", i, strings.Repeat("y", rng.IntN(150))), status, reason))
			counts[status]++
		}
		for _, x := range []any{each(false, entries...), map[string]any{"a": map[string]any{"roll": each(false, entries...)}}} {
			got, err := Summary(x, nil)
			if err != nil || len(got) > 3000 || strings.Contains(got, "hunter") || !strings.Contains(got, "the-held-one") {
				t.Fatalf("%v, %d bytes:\n%s", err, len(got), got)
			}
			for status, n := range counts {
				if !strings.Contains(got, fmt.Sprintf(" %d %s", n, status)) {
					t.Fatalf("it does not count %d %s:\n%s", n, status, got)
				}
			}
		}
	}
}

// tested is the verdict of a test run that would change the states ids.
func tested(ids ...string) Verdict {
	states := map[string]any{"a_|-fine_|-c_|-d": map[string]any{"result": true}}
	for i, id := range ids {
		states["a_|-"+id+"_|-c_|-d"] = map[string]any{"result": nil, "__run_num__": i}
	}
	return FromReturn(map[string]any{"jid": "1", "return": states})
}

func TestWhatOnlyWouldChange(t *testing.T) {
	const (
		made    = `"a_|-made_|-c_|-d": {"result": true, "changes": {"x": 1}}`
		pending = `"a_|-pending_|-c_|-d": {"result": null}`
	)
	for text, want := range map[string]Explanation{
		`{"return": {` + pending + `}}`:                                            {Head: "1 state (pending)", WouldChange: true},
		`{"return": {` + made + `}, "fun_args": ["test=True"]}`:                    {Head: "1 state (made)", WouldChange: true},
		`{"return": {` + made + `}, "fun_args": [{"test": true}]}`:                 {Head: "1 state (made)", WouldChange: true},
		`{"return": {` + made + `}, "fun_args": [{"test": false}, ["test=True"]]}`: {Head: "1 state (made)"},
		`{"return": {` + made + `, ` + pending + `}}`:                              {Head: "1 state (made), and would change 1 state (pending)"},
		`{"success": [true], "return": [{` + pending + `}]}`:                       {Head: "1 state (pending)", WouldChange: true},
	} {
		got, _ := Judge([]byte(text))
		if got.Status != Changed || got.Head != want.Head || got.WouldChange != want.WouldChange {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestSummaryOfDrift(t *testing.T) {
	wantSummary(t, tested("motd").Value(), "would change: 1 state (motd)")

	minions := map[string]Verdict{"db": tested("motd"), "lb": judge(t, changed), "mx": tested()}
	for i := range 11 {
		minions[fmt.Sprintf("%x", i)] = tested("motd", "conf")
	}
	minions["b"] = tested("conf", "motd")
	wantSummary(t, job(minions), "1 changed, 13 would change, 1 ok (of 15 minions)\nchanged on lb: 1 state (motd)\n"+
		"would change on 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, a, b: 2 states (motd, conf)\nwould change on db: 1 state (motd)\nok on mx")

	long := strings.Repeat("x", 99)
	differLate := map[string]Verdict{"a": tested(long+"1", long+"2", long+"3", "a"), "b": tested(long+"1", long+"2", long+"3", "b")}
	if got, _ := Summary(job(differLate), nil); strings.Count(got, "would change on") != 2 {
		t.Errorf("minions that differ in a state without room share a group:\n%s", got)
	}
}

// An unreadReturn fails the test if more than its judgement is asked for.
type unreadReturn struct {
	t      *testing.T
	judged Judgement
}

func (r unreadReturn) Judgement() (Judgement, error) { return r.judged, nil }

func (r unreadReturn) Load() (any, int, error) {
	r.t.Error("a return was read")
	return nil, 0, nil
}

func TestWideDriftNamesTheCommonestStatesAndReadsNoReturn(t *testing.T) {
	minions := map[string]Verdict{}
	for i := range 2000 {
		v := tested(fmt.Sprint("own", i), fmt.Sprint("half", i%2), "motd")
		v.Return = unreadReturn{t, v.judgement(v.explain())}
		minions[fmt.Sprint("web", i)] = v
	}
	for _, x := range []any{job(minions), map[string]any{"webs": map[string]any{"test": job(minions)}}} {
		got, err := Summary(x, nil)
		const want = "would change most often: motd on 2000, half0 on 1000, half1 on 1000, own0 on 1,"
		if err != nil || len(got) > 3000 || !strings.Contains(got, want) || !IsOutcome(x) {
			t.Errorf("%v, %d bytes:\n%s", err, len(got), got)
		}
	}
}

func TestSummaryOfAParallel(t *testing.T) {
	branches := map[string]any{
		"dbs":  map[string]any{"drain": map[string]any{"status": 200}, "nap": nil, "roll": each(true, entry("db1", Succeeded, ""))},
		"webs": map[string]any{"patch": job(map[string]Verdict{"web1": judge(t, render)})},
	}
	wantSummary(t, branches, "webs.patch: failed on web1: retcode 1\n    Rendering SLS 'base:app' failed: 'x' is undefined; line 3\n"+
		"dbs.drain: {\"status\":200}\ndbs.roll: succeeded on db1")
	wantSummary(t, map[string]any{"a": map[string]any{"b": 1}}, `{"a":{"b":1}}`)

	for i := range 200 {
		branches[fmt.Sprint("z", i)] = branches["webs"]
	}
	if got, _ := Summary(branches, nil); len(got) > 3000 || !strings.HasSuffix(got, " more results") {
		t.Errorf("%d bytes:\n%s", len(got), got)
	}
}
