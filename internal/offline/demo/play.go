package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/examples"
	"github.com/natron/natron/internal/offline/eventfile"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/sinks"
)

// StoodIn lists the kinds of step that Answer takes. All others are carried out.
var StoodIn = []string{"salt", "slack"}

// Answer sends nothing, and has each Salt job succeed without changes.
func Answer(kind string, call sinks.Call) (sinks.Outcome, error) {
	if kind != "salt" {
		return sinks.Outcome{}, nil
	}
	minions := map[string]any{call.Run.Minion: verdict.Verdict{Status: verdict.OK, Return: "not sent: this is a demo"}.Value()}
	return sinks.Outcome{Result: map[string]any{"jid": "", "ok": true, "minions": minions}}, nil
}

// A Player sends events to a running reactor, one at a time.
type Player struct {
	Bus     *bus.Bus
	Reactor *reactor.Reactor
	Out     *display.Printer

	told map[string]int // by run, how many of its steps have been printed
}

// Provision boots the example's nodes, and returns how many it has provisioned.
func (p *Player) Provision(ctx context.Context) (nodes int, err error) {
	const name = "kubernetes/events.jsonl"
	file, err := examples.Kubernetes.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var held []string
	for event, err := range eventfile.Read(file, name) {
		if err != nil {
			return 0, err
		}
		runs, err := p.send(ctx, event, "boots")
		if err := errors.Join(err, firstFailure(runs)); err != nil {
			return 0, err
		}
		nodes++
		if slices.ContainsFunc(runs, func(r reactor.Run) bool { return !r.Over() }) {
			held = append(held, event.ID)
		}
	}
	runs, err := p.Reactor.Wait(ctx, held...)
	for _, run := range runs {
		p.heading(run.Minion, "goes on, now that the controllers are on file")
		p.tell(run)
	}
	return nodes, errors.Join(err, firstFailure(runs))
}

// MakeWork leaves a failed run and one that awaits approval, for a person to deal with.
func (p *Player) MakeWork(ctx context.Context) error {
	for _, e := range []struct{ what, tag, data string }{
		{
			"boots, and leaves out its address", "reclass/minion/classify",
			`{"id": "cmp03.lab.test", "data": {"node_hostname": "cmp03", "node_os": "bookworm"}}`,
		},
		{"asks to leave", "reclass/minion/declassify", `{"id": "cmp02.lab.test", "data": {}}`},
	} {
		event, err := bus.NewEvent(bus.SourceAPI, e.tag, []byte(e.data))
		if err == nil {
			_, err = p.send(ctx, event, e.what)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send stores an event, and tells of its runs once each has ended or is waiting.
func (p *Player) send(ctx context.Context, event bus.Event, what string) ([]reactor.Run, error) {
	if err := p.Bus.Publish(ctx, event); err != nil {
		return nil, err
	}
	p.heading(event.Minion, what+": "+event.Tag)
	// The reactor tells nobody that a run has begun to wait, so look until it has.
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick.C:
		}
		if p.Reactor.Ready() != nil {
			continue
		}
		var runs []reactor.Run
		for run, err := range p.Reactor.Runs(ctx, reactor.Query{Event: event.ID, Results: true}) {
			if err != nil {
				return nil, err
			}
			runs = append(runs, run)
		}
		isAtWork := func(r reactor.Run) bool { return !r.Over() && r.Status != "waiting" }
		if len(runs) > 0 && !slices.ContainsFunc(runs, isAtWork) {
			slices.SortFunc(runs, func(a, b reactor.Run) int { return len(b.Steps) - len(a.Steps) }) // the main story first
			for _, run := range runs {
				p.tell(run)
			}
			return runs, nil
		}
	}
}

func firstFailure(runs []reactor.Run) error {
	for _, run := range runs {
		if run.Status == "failed" {
			return fmt.Errorf("run %s of %s failed: %s", run.ID, run.Rule, run.Reason)
		}
	}
	return nil
}
