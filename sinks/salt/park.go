package salt

import (
	"encoding/json"
	"fmt"

	"github.com/natron/natron/sinks"
)

// park suspends a step with state, and puts jobs on record.
func park(state any, p sinks.Park, jobs ...string) (sinks.Outcome, error) {
	saved, err := json.Marshal(state)
	if err != nil {
		return sinks.Outcome{}, fmt.Errorf("save the step's state: %w", err)
	}
	p.State = saved
	return sinks.Outcome{Park: &p, Jobs: jobs}, nil
}

// checkpoint puts state and jobs on record, and has the step called again at once.
// Acting first would allow this:
//
//  1. The step calls the master, which fires events for the work.
//  2. The reactor reads them before the step has returned, and knows of no such work.
//  3. The events get no cause, so a rule that reacts to its own work goes unnoticed.
func checkpoint(call sinks.Call, state any, jobs ...string) (sinks.Outcome, error) {
	return park(state, sinks.Park{Wake: call.Now}, jobs...)
}

func isFirstCall(call sinks.Call) bool { return call.State == nil }

// restore reads what the step parked with. On the first call it leaves state as it is.
func restore(call sinks.Call, state any) error {
	if isFirstCall(call) {
		return nil
	}
	if err := json.Unmarshal(call.State, state); err != nil {
		return fmt.Errorf("read the step's saved state: %w", err)
	}
	return nil
}
