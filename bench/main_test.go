// Package bench measures the real binary, with its default durable settings.
// bench/run runs it, and docs/performance.md has the figures.
package bench

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
)

// fleet is how many minion ids the events come from.
const fleet = 1000

func minion(i int) string { return fmt.Sprintf("m%05d", i) }

var rows [][]any

// row adds a line to the table: Natron's figure, another's, and the first over the second.
func row(measure string, natron float64, other string, theirs float64, unit string) {
	figure := func(v float64) string {
		if v >= 100 {
			return fmt.Sprintf("%.0f %s", v, unit)
		}
		return fmt.Sprintf("%.3g %s", v, unit)
	}
	rows = append(rows, []any{measure, figure(natron), other, figure(theirs), natron / theirs})
	fmt.Fprintf(os.Stderr, "measured: %s: %s, against %s: %s\n", rows[len(rows)-1][:4]...)
}

func TestMain(m *testing.M) {
	natrontest.Main(m)
	if rows == nil {
		return
	}
	fmt.Printf("\n%d cores, %s\n", runtime.NumCPU(), runtime.Version())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tNATRON\tAGAINST\t\tRATIO")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.2f\n", r...)
	}
	table.Flush()
}

// A tally notes when each numbered reaction reaches its receiver. A repeat does not count.
type tally struct {
	mu   sync.Mutex
	seen map[string]time.Time
	want int
	full chan struct{}
}

func (t *tally) expect(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen, t.want, t.full = map[string]time.Time{}, n, make(chan struct{})
}

func (t *tally) note(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, repeat := t.seen[id]; !repeat && len(t.seen) < t.want {
		if t.seen[id] = time.Now(); len(t.seen) == t.want {
			close(t.full)
		}
	}
}

// wait returns once all reactions have come, or none has for a long while.
func (t *tally) wait(b *testing.B) map[string]time.Time {
	for had := -1; ; {
		select {
		case <-t.full:
			return t.seen
		case <-time.After(time.Minute):
		}
		t.mu.Lock()
		have := len(t.seen)
		t.mu.Unlock()
		if have == had {
			b.Fatalf("only %d of %d reactions came", have, t.want)
		}
		had = have
	}
}

// rate times n reactions, from the first event sent to the last reaction seen.
func (t *tally) rate(b *testing.B, n int, send func(i int)) float64 {
	t.expect(n)
	began := time.Now()
	for i := range n {
		send(i)
	}
	t.wait(b)
	return float64(n) / time.Since(began).Seconds()
}

func median(rounds int, measure func() float64) float64 {
	results := make([]float64, rounds)
	for i := range results {
		results[i] = measure()
	}
	return percentile(results, 50)
}

func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*p/100]
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
