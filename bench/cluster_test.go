package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
)

// startCluster starts three NATS servers that sync each write, and returns the config for them.
func startCluster(b *testing.B) string {
	var urls []string
	for _, s := range natrontest.StartSyncingNATS(b, 3) {
		urls = append(urls, "nats://"+s.Address)
	}
	return fmt.Sprintf("bus: {url: [%s]}", strings.Join(urls, ", "))
}

// hookLatencies returns the milliseconds from sending a webhook until its rule's request arrives.
func hookLatencies(b *testing.B, n *natrontest.Natron, arrived <-chan time.Time) (took []float64) {
	const warmUp, samples = 20, 300
	url := n.HookURL("ci") + "/post"
	pace := time.NewTicker(30 * time.Millisecond)
	defer pace.Stop()
	for range warmUp + samples {
		<-pace.C
		req, err := http.NewRequestWithContext(b.Context(), http.MethodPost, url, strings.NewReader("{}"))
		must(b, err)
		req.Header.Set("Authorization", "Bearer bench-token")
		sent := time.Now()
		resp, err := http.DefaultClient.Do(req)
		must(b, err)
		must(b, resp.Body.Close())
		if resp.StatusCode != http.StatusAccepted {
			b.Fatalf("the webhook got %s", resp.Status)
		}
		took = append(took, (<-arrived).Sub(sent).Seconds()*1000)
	}
	return took[warmUp:]
}

func BenchmarkClusterAgainstEmbedded(b *testing.B) {
	arrived := make(chan time.Time, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived <- time.Now() }))
	defer receiver.Close()
	rules := hookRules + fmt.Sprintf("- {name: post, on: webhook/ci/post, steps: [http: {url: %q}]}\n", receiver.URL)

	measure := func(busConfig string) (rate float64, took []float64) {
		n := startWithRules(b, hookConfig+busConfig, rules)
		defer n.Stop()
		took = hookLatencies(b, n, arrived)
		rate = median(3, func() float64 { return deliveryRate(b, n.HookURL("ci"), func() { awaitIdle(b, n) }) })
		return rate, took
	}
	ownRate, ownTook := measure("")
	rate, took := measure(startCluster(b))
	const embedded = "the embedded server"
	row("Webhooks taken in, matched and run, on three NATS servers", rate, embedded, ownRate, "/s")
	for _, p := range []int{50, 99} {
		row(fmt.Sprintf("Webhook to HTTP POST there, p%d", p), percentile(took, p), embedded, percentile(ownTook, p), "ms")
	}
}
