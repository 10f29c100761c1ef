package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/audit"
)

// failureEnders are the actions that put a failure in the past, each with its verb.
var failureEnders = map[audit.Action]string{audit.Retry: "retried", audit.Dismiss: "dismissed"}

// checkAsOf refuses a command that was offered for an earlier failure of its run.
func (e *Engine) checkAsOf(cmd Command, filed *Run) error {
	run := filed
	if open := e.runs[cmd.Run]; open != nil {
		run = open.Run
	}
	if cmd.AsOf.IsZero() || run == nil {
		return nil
	}
	for _, deed := range slices.Backward(run.History) {
		if verb := failureEnders[deed.Action]; verb != "" && deed.Time.After(cmd.AsOf) {
			return fmt.Errorf("%s has %s run %s since this was offered, via %s at %s; it is %s now",
				deed.By, verb, run.ID, deed.Via, deed.Time.UTC().Format(time.RFC3339), run.Status)
		}
	}
	return nil
}
