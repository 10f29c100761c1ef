package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/roster"
)

func (r report) fleet(ctx context.Context, f *fleet.Fleet) {
	var counts roster.Counts
	hasCaughtUp := f.Glance(func(v fleet.View) { counts = v.Count(v.UpSince) })
	if hasCaughtUp { // before that, a zero would read as good news
		r.minions(counts)
	}
	if index, err := f.IndexState(ctx); err == nil {
		r.gauge("natron_index_bytes", "Size of this instance's index.", float64(index.Bytes), nil)
		r.gauge("natron_index_lag_messages", "Stored events and pages of runs that the index has yet to take in.", float64(index.Unread), nil)
	}
}

func (r report) minions(counts roster.Counts) {
	for state, n := range counts.State {
		r.gauge("natron_minions", "Minions by whether they are there.", float64(n), prometheus.Labels{"state": string(state)})
	}
	for outcome, n := range counts.Highstate {
		r.gauge("natron_minions_by_highstate", "Minions by how their last highstate went.", float64(n), prometheus.Labels{"status": string(outcome)})
	}
	for key, n := range counts.Key {
		r.gauge("natron_minions_by_key", "Minions by what the master has done with their key.", float64(n), prometheus.Labels{"key": string(key)})
	}
	r.gauge("natron_minions_drifted", "Minions on which a test run would change something.", float64(counts.Drifted), nil)
}
