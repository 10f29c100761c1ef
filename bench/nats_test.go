package bench

import (
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/testrig/natrontest"
)

// inFlight is how many events a sender has out before it waits for an answer.
const inFlight = 1000

func natsEvent(i int) []byte {
	return fmt.Appendf(nil, `{"tag": "app/%d/deployed", "data": {"host": %q, "n": %d}}`, i%10, minion(i%fleet), i)
}

// overNATS starts Natron with so many rules, ten of which the events match, and returns a
// function that times events from a NATS client until all their runs have ended.
func overNATS(b *testing.B, rules int) func() float64 {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	must(b, free.Close())
	n := natrontest.New(b, fmt.Sprintf("bus: {listen: %q, token: bench}", free.Addr()))
	var file strings.Builder
	for i := range rules {
		fmt.Fprintf(&file, "- {name: r%d, on: app/%[1]d/*, if: data.n >= 0, key: '${{ data.host }}', steps: [sleep: 0s]}\n", i)
	}
	n.Write("rules/r.yaml", "rules:\n"+file.String())
	n.Start()
	conn, err := nats.Connect(free.Addr().String(), nats.Token("bench"))
	must(b, err)
	b.Cleanup(conn.Close)
	room, inbox := make(chan struct{}, inFlight), conn.NewInbox()
	_, err = conn.Subscribe(inbox, func(m *nats.Msg) {
		if <-room; !strings.HasPrefix(string(m.Data), `{"id"`) {
			b.Errorf("refused: %s", m.Data)
		}
	})
	must(b, err)

	return func() float64 {
		const events = 30_000
		began := time.Now()
		for i := range events {
			room <- struct{}{}
			must(b, conn.PublishRequest(bus.SendSubject, inbox, natsEvent(i)))
		}
		n.Eventually(func() error {
			if unanswered := len(room); unanswered > 0 {
				return fmt.Errorf("%d events have no answer", unanswered)
			}
			return nil
		})
		awaitIdle(b, n)
		return events / time.Since(began).Seconds()
	}
}

// bareLoop publishes, consumes and records events on the same kind of server,
// which syncs each write, with as much in flight and no other work.
func bareLoop(b *testing.B) float64 {
	server, err := embedded.Start(embedded.Config{Dir: b.TempDir()})
	must(b, err)
	defer server.Close()
	conn, err := server.Connect()
	must(b, err)
	defer conn.Close()
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(4*inFlight))
	must(b, err)
	for _, name := range []string{"records", "events"} {
		_, err := js.CreateStream(b.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{name}})
		must(b, err)
	}
	consumer, err := js.OrderedConsumer(b.Context(), "events", jetstream.OrderedConsumerConfig{})
	must(b, err)

	var recorded tally
	room := make(chan struct{}, inFlight)
	consuming, err := consumer.Consume(func(m jetstream.Msg) {
		var event struct{ Data struct{ N int } }
		ack, err := js.PublishAsync("records", m.Data())
		if err != nil || json.Unmarshal(m.Data(), &event) != nil {
			b.Errorf("record: %v", err)
			return
		}
		go func() {
			<-ack.Ok()
			<-room
			recorded.note(strconv.Itoa(event.Data.N))
		}()
	})
	must(b, err)
	defer consuming.Stop()
	return recorded.rate(b, 10_000, func(i int) {
		room <- struct{}{}
		_, err := js.PublishAsync("events", natsEvent(i))
		must(b, err)
	})
}

func BenchmarkNATSAndRules(b *testing.B) {
	ten, thousand := overNATS(b, 10), overNATS(b, 1000)
	var few, many []float64
	for range 3 { // in turn, so that the machine's moods hit both alike
		few, many = append(few, ten()), append(many, thousand())
	}
	row("Event over NATS to a finished run", percentile(few, 50), "a bare JetStream loop", median(3, func() float64 { return bareLoop(b) }), "/s")
	row("The same with 1,000 rules", percentile(many, 50), "with 10 rules", percentile(few, 50), "/s")
}
