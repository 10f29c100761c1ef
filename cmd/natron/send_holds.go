package main

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/ui/api"
	"github.com/natron/natron/internal/ui/display"
	"github.com/natron/natron/reactor"
)

// holdChecks paces the looks for held runs. Most waits are over before the first.
var holdChecks = retry.Policy{Pause: 250 * time.Millisecond, MaxPause: 30 * time.Second}

// maxCheckedRuns is how many of the newest queued runs, and of the waiting ones, each look takes in.
const maxCheckedRuns = 1000

// A holdReporter says why a wait for the runs of some events takes long.
type holdReporter struct {
	cmd       *cobra.Command
	client    *api.Client
	isAwaited map[string]bool // by event id
	told      map[ruleHold]bool
}

// A ruleHold is told once, however many runs it keeps back.
type ruleHold struct{ rule, reason string }

// reportHolds writes to standard error what keeps the runs of events back, until stop is called.
func reportHolds(cmd *cobra.Command, client *api.Client, eventIDs []string) (stop func()) {
	r := &holdReporter{cmd: cmd, client: client, isAwaited: map[string]bool{}, told: map[ruleHold]bool{}}
	for _, id := range eventIDs {
		r.isAwaited[id] = true
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	var checking sync.WaitGroup
	checking.Go(func() {
		for n := 1; retry.Sleep(ctx, holdChecks.After(n)); n++ {
			r.check(ctx)
		}
	})
	return func() {
		cancel()
		checking.Wait()
	}
}

// check passes over errors, since the wait itself reports a service that is away.
func (r *holdReporter) check(ctx context.Context) {
	service, err := r.client.Status(ctx)
	if err != nil || service.Held == 0 {
		return
	}
	for _, status := range []string{"queued", "waiting"} {
		runs, _ := collect(r.client.Runs(ctx, reactor.Query{Status: status}, maxCheckedRuns))
		for _, run := range slices.Backward(runs) {
			r.tellIfHeld(run)
		}
	}
}

func (r *holdReporter) tellIfHeld(run reactor.Run) {
	isAwaited := slices.ContainsFunc(run.Events, func(id string) bool { return r.isAwaited[id] })
	hold := ruleHold{rule: run.Rule, reason: run.Reason}
	if !isAwaited || run.HeldUntil.IsZero() || r.told[hold] {
		return
	}
	r.told[hold] = true
	r.cmd.PrintErrf("run %s of %s is held: %s\n", run.ID, run.Rule, display.Safe(run.Reason))
}
