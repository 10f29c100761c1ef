package wire

import (
	"context"
	"fmt"
)

const lostReturns = "a return that comes while Natron is not listening may be lost, which gives the verdict unknown, and one past max_event_size stays trimmed"

// Weaknesses says what the master's set-up takes away from Natron's promises. It
// asks a job cache other than the default one for a job.
func (c *Client) Weaknesses(ctx context.Context) []string {
	var found []string
	config := c.config
	switch {
	case config.extJobCache() != "":
		found = append(found, fmt.Sprintf("ext_job_cache is %s: %s", config.extJobCache(), lostReturns))
	case config.Options["job_cache"] == false:
		found = append(found, "job_cache is off: "+lostReturns)
	case !config.hasDefaultCache():
		found = append(found, fmt.Sprintf("master_job_cache is %s: %s", config.Options["master_job_cache"], lostReturns))
	}
	if !config.hasDefaultCache() {
		found = append(found, c.weaknessOfLookUps(ctx))
	}
	if config.Options["minion_data_cache"] == false {
		found = append(found, "minion_data_cache is off: batch and max_targets work with globs and lists only")
	}
	if config.HasSyndics() {
		found = append(found, "order_masters is on: minions behind a syndic that is down, or slower than syndic_wait, can be left out unnoticed unless a list names them")
	}
	return found
}

func (c *Client) weaknessOfLookUps(ctx context.Context) string {
	if _, err := c.FindJob(ctx, NewJID()); err != nil {
		return fmt.Sprintf("master_job_cache cannot be read, so a salt step that a crash or an outage interrupts fails, rather than run twice: %v", err)
	}
	return "after a crash a job runs once only if master_job_cache has stored it, and if that lists no minions, the target is matched again"
}
