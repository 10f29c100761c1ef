// Embed runs Natron's reactor inside a program of its own, with one more kind of step.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/embedded"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/sinks"
)

const ruleFile = `
rules:
  - name: greet
    on: salt/minion/*/start
    steps:
      - print:
          line: Welcome, ${{ minion }}
`

// printer is the step print.
type printer struct{ out io.Writer }

func (printer) Kind() sinks.Kind {
	return sinks.Kind{
		Name: "print",
		Keys: []sinks.Key{{Name: "line", Type: sinks.String, Required: true}},
		// Quoting what an event filled in keeps it from starting a line of its own.
		Prepare: func(args sinks.Args) (sinks.Args, error) {
			args["line"] = args["line"].(sinks.Text).Escape(strconv.Quote)
			return args, nil
		},
	}
}

func (p printer) Do(_ context.Context, call sinks.Call) (sinks.Outcome, error) {
	n, err := fmt.Fprintln(p.out, call.Args.String("line"))
	return sinks.Outcome{Result: map[string]any{"bytes": n}}, err
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	set, err := rules.Parse("greet.yaml", []byte(ruleFile), rules.Options{Sinks: []sinks.Sink{printer{out}}})
	if err != nil {
		return err
	}

	dir, err := os.MkdirTemp("", "natron-embed") // a real program keeps this folder
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := embedded.Start(embedded.Config{Dir: dir})
	if err != nil {
		return err
	}
	defer server.Close()
	conn, err := server.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	events, err := bus.Open(ctx, conn, bus.Options{})
	if err != nil {
		return err
	}
	defer events.Close()

	r := reactor.New(reactor.Config{Bus: events, Rules: set, Logger: slog.New(slog.DiscardHandler)})
	group, ctx := errgroup.WithContext(ctx)
	ctx, stop := context.WithCancel(ctx)
	group.Go(func() error { return r.Run(ctx) })
	group.Go(func() error {
		defer stop()
		return announce(ctx, events, r, out)
	})
	return group.Wait()
}

// announce sends one event, and waits for its run.
func announce(ctx context.Context, events *bus.Bus, r *reactor.Reactor, out io.Writer) error {
	event, err := bus.NewEvent(bus.SourceAPI, "salt/minion/web01/start", []byte(`{"id": "web01"}`))
	if err != nil {
		return err
	}
	if err := events.Publish(ctx, event); err != nil {
		return err
	}
	runs, err := r.Wait(ctx, event.ID)
	for _, run := range runs {
		fmt.Fprintf(out, "run %s %s with %s\n", run.ID, run.Status, run.Steps[0].Result)
	}
	return err
}
