package console

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/testrig/highstate"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/reactor"
)

func TestDataCanBeRead(t *testing.T) {
	n := start(t, "")
	n.Write("rules/returns.yaml", "rules: [{name: returned, on: 'salt/job/*/ret/*', steps: [emit: {tag: noted}]}]")
	n.AwaitLog("rules reloaded", 1)
	b := newBrowser(t, n)
	b.signIn()
	b.open("/runs")
	b.look("runs-empty")
	b.open("/events")
	b.look("events-empty")

	t.Log("a small return shows as states, with a masked diff")
	b.open(b.send("salt/job/1/ret/web01", `{"id": "web01", "fun": "state.apply", "jid": "1", "retcode": 2, "return": {
		"file_|-conf_|-/etc/app.conf_|-managed": {"result": true, "__run_num__": 0, "__sls__": "app", "duration": 12.5, "comment": "File updated",
			"changes": {"mode": "0600", "diff": "--- \n+++ \n@@ -1,2 +1,2 @@\n port = 80\n-password = hunter2\n+password = hunter2x\n"}},
		"pkg_|-nginx_|-nginx_|-installed": {"result": true, "__run_num__": 1, "changes": {}, "comment": "Already installed"},
		"user_|-app_|-app_|-present": {"result": null, "__run_num__": 2, "changes": {}, "comment": "User app set to be added"},
		"service_|-app_|-app_|-running": {"result": false, "__run_num__": 3, "changes": {}, "comment": "It will not start"}}}`))
	b.see(".states", "1 failed", "1 changed", "1 would change", "1 unchanged", "It will not start", "0600")
	b.expect(texts(".state summary code"), "service.running|file.managed /etc/app.conf|user.present|pkg.installed")
	b.see(".diff .added:last-child", "+password = ********")
	b.look("states")

	t.Log("a large one loses nothing, and keeps its last fields in sight")
	for name, count := range map[string]int{"200k": 600, "2m": 6000} {
		data := highstate.Mix{States: count, Changed: 0.01, Failed: 0.005}.Return("2", "db01", 1)
		returned, _ := data.Get("return")
		for i := range count { // the keys come round again after 3,000
			returned.(value.Map)[i].Key += fmt.Sprint(i)
		}
		b.open(b.send("salt/job/2/ret/db01", string(must(value.Encode(data)))))
		b.see("#data", `"state.apply"`, `"highstate"`, fmt.Sprintf("{%d fields}", count))
		b.see(".states", "failed", "No space left on device")
		b.expect(element("#data")+`.textContent.match(/__run_num__/g).length`, fmt.Sprint(count))
		b.look("event-" + name)
	}

	t.Log("such an event can be tried as it is, too")
	b.open(fmt.Sprint("/try?event=", slices.MinFunc(n.Events("salt/job/2/*"), bySize).Seq))
	b.follow(".try button")
	b.see("#plans", "Tried as the stored event", "matches")

	t.Log("a run's page fetches its event when that is unfolded, and keeps it through a refresh")
	b.open("/runs/" + n.AwaitRuns(reactor.Query{Rule: "returned", Minion: "web01"}, 1)[0].ID)
	b.click(".trigger summary")
	b.see(".trigger", "It will not start", "retcode")
	b.sendFailures("web1")
	b.see("#failed-count", "1")
	b.see(".trigger", "It will not start")
	b.look("run-unfolded")

	t.Log("direction overrides are written out, but for what a form sends back")
	b.open(b.send("app/\u202egnp.exe", `{"id": "a\u202eb", "k\u2066": "v\u001b"}`))
	b.see("h1", `app/\u202egnp.exe`)
	b.expect(`/[\u202e\u2066\u001b]/.test(document.title + document.body.textContent)`, "false")
	b.follow("[href^='/try?']")
	b.expect(element("textarea")+`.value.includes("app/\u202egnp.exe")`, "true")

	t.Log("long names keep the parts in which they differ")
	const host = "prod-eu-west-1-kubernetes-worker-pool-%s-%s.compute.internal.example.com"
	b.sendFailures(fmt.Sprintf(host, "blue", "0017"), fmt.Sprintf(host, "blue", "0018"), fmt.Sprintf(host, "green", "0017"))
	b.open("/runs?status=failed")
	b.see("#runs", "blue-0017", "blue-0018", "green-0017")
	b.expect(`[...document.querySelectorAll("#runs .key")].some((cell) => cell.scrollWidth > cell.clientWidth)`, "false")
	b.look("long-names")
	b.follow("#runs .key code[title*=green]")
	b.see(".facts", fmt.Sprintf(host, "green", "0017"))

	t.Log("rules can be searched and sorted, and their charts share a scale")
	b.open("/rules?sort=runs")
	b.expect(texts(".rule h2"), "verify|returned|deploy|record|quick")
	b.see(".legend", "runs a bar")
	b.look("rules-sorted")
	b.fill("[name=q]", "APP/deploy")
	b.follow(".filter button")
	b.expect(texts(".rule h2")+" + location.search", "deploy|record?sort=runs&q=APP%2Fdeploy")
	b.open("/rules?q=nothing")
	b.see("#rules", "No rule fits this search")
	b.look("rules-none")
}

func bySize(a, b bus.Event) int { return len(a.Data) - len(b.Data) }

// leavesOf returns all text that a tree shows when it is unfolded, and counts its nodes.
func leavesOf(nodes []*treeNode, text *strings.Builder) (count int) {
	for _, node := range nodes {
		text.WriteString(node.Key + " " + node.Text + " " + node.Block + "\n")
		count += 1 + leavesOf(node.Children, text)
	}
	return count
}

func TestATreeLosesNothingAndStaysSmall(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		leaves := 0
		var grow func(depth int) any
		grow = func(depth int) any {
			width := []int{1, 2, 7, 101, 250}[random.IntN(5)]
			if depth == 0 || leaves > 6000 || random.IntN(8) == 0 {
				leaves++
				return fmt.Sprintf("leaf%s", strings.Repeat("\n.", random.IntN(2)))
			}
			list, mapping := []any{}, value.Map{}
			for i := range width {
				list = append(list, grow(depth-1))
				mapping = append(mapping, value.Pair{Key: fmt.Sprint("k", i), Value: list[i]})
			}
			return []any{list, mapping}[random.IntN(2)]
		}
		data := must(value.Encode(grow(random.IntN(40))))
		var text strings.Builder
		nodes := leavesOf(tree(data), &text)
		// A folded text shows its start as well.
		shown := strings.Count(text.String(), "leaf") - strings.Count(text.String(), "leaf . leaf")
		if shown != leaves || nodes > maxNodes || text.Len() > 10*len(data)+100 {
			t.Fatalf("%d of %d leaves in %d nodes, and %d bytes for %d", shown, leaves, nodes, text.Len(), len(data))
		}
	}

	numbers := make([]int, 10_001)
	groups := tree(must(json.Marshal(numbers)))
	if got := groups[0].Key + "|" + groups[0].Children[1].Key + "|" + groups[0].Children[1].Children[5].Key + "|" + groups[1].Key; got != "0 … 9999|100 … 199|105|10000" {
		t.Errorf("the keys of a long list are %s", got)
	}
}

func TestShortNamesNeverLookAlike(t *testing.T) {
	const long = "prod-eu-west-1-kubernetes-worker-pool-blue-0017.compute.internal.example.com"
	for name, want := range map[string]string{"web01": "web01", long: "prod-eu-west-1-…0017.…"} {
		if got := shorten([]string{name, "db01"}).Of(name).Short; got != want {
			t.Errorf("%s became %s, want %s", name, got, want)
		}
	}
	pieces := []string{"web-", "kubernetes-", "0017.", "0018.", "internal.", "…", "é", "0123456789abcdef", "--"}
	random := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		names := make([]string, 1+random.IntN(30))
		for i := range names {
			for range random.IntN(12) {
				names[i] += pieces[random.IntN(1+i%len(pieces))]
			}
		}
		short, owners := shorten(names), map[string]string{}
		for _, name := range names {
			shown := short.Of(name).Short
			if other, isTaken := owners[shown]; isTaken && other != name {
				t.Fatalf("both %q and %q show as %q", name, other, shown)
			}
			owners[shown] = name
		}
	}
}
