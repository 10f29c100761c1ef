package bench

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
)

// A limit is one of the documented limits, and how to make input of a size for it.
type limit struct {
	name  string
	size  int
	named string // in the refusal
	// files returns what `natron plan event.json` is to read, beside the defaults.
	files func(size int) map[string]string
}

func eventFile(tag, data string) map[string]string {
	return map[string]string{"event.json": fmt.Sprintf(`{"tag": %q, "data": %s}`, tag, data)}
}

func ruleFile(value string) map[string]string {
	return map[string]string{"rules/r.yaml": "rules: [{name: r, on: 't*', steps: [emit: {tag: x, data: {v: '" + value + "'}}]}]\n"}
}

func reactorFile(text string) map[string]string {
	return map[string]string{"natron.yaml": "salt: {reactor: map.conf}", "map.conf": "- t: [r.sls]", "r.sls": text}
}

// filled repeats numbered copies of format up to exactly size bytes, padding with a comment.
func filled(head, format string, size int) string {
	var b strings.Builder
	b.WriteString(head)
	for i := 0; b.Len() < size-2*len(format)-16; i++ {
		fmt.Fprintf(&b, format, i)
	}
	return b.String() + strings.Repeat("#", size-b.Len())
}

var limits = []limit{
	{"event", 8 << 20, "limit of 8 MiB", func(n int) map[string]string {
		const item = `{"k":"0123456789abcdef"},`
		items := strings.Repeat(item, n/len(item)-1)
		return eventFile("t", `{"l":[`+items+`"`+strings.Repeat("x", n-len(items)-len(`{"l":[""]}`))+`"]}`)
	}},
	{"tag", 4 << 10, "limit of 4 KiB", func(n int) map[string]string { return eventFile(strings.Repeat("t", n), "{}") }},
	{"nesting", 200, "limit of 200", func(n int) map[string]string {
		return eventFile("t", `{"l":`+strings.Repeat("[", n-1)+strings.Repeat("]", n-1)+"}")
	}},
	{"rule file", 1 << 20, "limit of 1 MiB", func(n int) map[string]string {
		return map[string]string{"rules/r.yaml": filled("rules:\n", "- {name: r%d, on: other/%[1]d/*, if: data.n > 1, steps: [emit: {tag: 'a/${{ minion }}'}]}\n", n)}
	}},
	{"reactor file", 1 << 20, "limit of 1 MiB", func(n int) map[string]string {
		return reactorFile(filled("", "ping%d:\n  local.test.ping:\n    - tgt: {{ tag }}\n", n))
	}},
	{"steps of an expression", 1_000_000, "limit of 1000000 steps", func(n int) map[string]string {
		// One step for each let, and 1,000 for each turn of the outer loop.
		return ruleFile(fmt.Sprintf("${{ let r = 1..999; all(1..%d, all(r, # > 0)) }}", (n+999)/1000-1+n%1000))
	}},
	{"filled-in text", 8 << 20, "limit of 8 MiB", func(n int) map[string]string {
		files := ruleFile(strings.Repeat("${{ data.s }}", 8) + strings.Repeat("x", n%8))
		files["event.json"] = eventFile("t", `{"s":"`+strings.Repeat("x", n/8)+`"}`)["event.json"]
		return files
	}},
}

// memoryCap is far more than refusing needs, and far less than input could ask for.
const memoryCap = 512 << 20

// plan runs `natron plan` on files, under the memory cap unless the race detector needs more.
func plan(t testing.TB, files map[string]string) (output string, code int, took time.Duration, peakMB float64) {
	n := natrontest.New(t, "")
	for _, layer := range []map[string]string{eventFile("t", "{}"), ruleFile("${{ len(data) }}"), files} {
		for name, text := range layer {
			n.Write(name, text)
		}
	}
	script := fmt.Sprintf(`ulimit -d %d && exec "$@"`, memoryCap>>10)
	if natrontest.RaceEnabled() {
		script = `exec "$@"`
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script, "sh", natrontest.Binary(t), "plan", "--json", "-c", "natron.yaml", "event.json")
	cmd.Dir = n.Dir
	// A child's peak starts from its parent's, so make ours small.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // only Linux has it
	began := time.Now()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode(), time.Since(began), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

func TestInputPastALimitIsRefusedByName(t *testing.T) {
	cases := map[string]struct {
		files map[string]string
		named string
	}{
		"nodes of an expression": {ruleFile("${{ " + strings.Repeat("1+", 10_000) + "1 }}"), "nodes"},
		"size of an expression":  {ruleFile(`${{ repeat("x", 2000000) }}`), "limit of"},
		"steps of a template":    {reactorFile("{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}"), "limit"},
		"depth of a template":    {reactorFile("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"), "limit"},
		"output of a template":   {reactorFile("{% for i in range(9999) %}{{ 'x' * 99999 }}{% endfor %}"), "limit"},
	}
	for _, l := range limits {
		c := cases[l.name]
		c.files, c.named = l.files(l.size+1), l.named
		cases[l.name] = c
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if out, code, _, _ := plan(t, c.files); code != 1 || !strings.Contains(out, c.named) {
				t.Errorf("exit %d, want 1 and %q:\n%.500s", code, c.named, out)
			}
		})
	}
}

// BenchmarkLimits compares input just within each limit with a tenth of it. A
// ratio under 10 means that the cost grows no faster than the size.
func BenchmarkLimits(b *testing.B) {
	for _, l := range limits {
		var ms, mb [3]float64
		for i, size := range []int{l.size / 10, l.size, l.size + 1} {
			ms[i] = median(3, func() float64 {
				out, code, took, peak := plan(b, l.files(size))
				if mb[i] = peak; (code == 0) != (size <= l.size) {
					b.Fatalf("%s of %d: exit %d\n%.500s", l.name, size, code, out)
				}
				return took.Seconds() * 1000
			})
		}
		b.Logf("%s: refused in %.0f ms and %.0f MB", l.name, ms[2], mb[2])
		row("Limit on "+l.name+", time", ms[1], "a tenth", ms[0], "ms")
		row("Limit on "+l.name+", peak memory", mb[1], "a tenth", mb[0], "MB")
	}
}
