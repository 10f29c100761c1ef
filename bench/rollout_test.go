package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const stepsPerItem = 5

func BenchmarkEach(b *testing.B) {
	for _, batch := range []string{"1", "10%", "100%"} {
		b.Run(strings.Replace(batch, "%", "pc", 1), func(b *testing.B) {
			atTwoSizes(b, "An each of 10,000 items, batch "+batch, 10_000, func(b *testing.B, items int) []figure {
				return measureEach(b, items, batch)
			})
		})
	}
}

func measureEach(b *testing.B, items int, batch string) []figure {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	b.Cleanup(server.Close)
	step := fmt.Sprintf(`{http: {url: "%s/${{ item }}"}}`, server.URL)
	steps := strings.Join(slices.Repeat([]string{step}, stepsPerItem), ", ")
	const rule = `rules: [{name: roll, on: roll, steps: [each: {items: "${{ 1..%d }}", batch: %s, steps: [%s]}]}]`
	n := startWithRules(b, "", fmt.Sprintf(rule, items, batch, steps))

	cpu := cpuSeconds(b, n.PID())
	written := writtenMB(b, n.PID())
	submit(b, n, numbered("roll", 1))
	awaitSuccess(b, n, 1)
	if calls.Load() != int64(items*stepsPerItem) {
		b.Fatalf("%d items made %d calls", items, calls.Load())
	}
	return []figure{
		{name: "CPU", value: cpuSeconds(b, n.PID()) - cpu, unit: "s"},
		{name: "peak memory", value: peakMB(b, n.PID()), unit: "MB"},
		{name: "written", value: writtenMB(b, n.PID()) - written, unit: "MB"},
	}
}
