package metrics

import (
	"context"
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/natron/natron/bus/saltfeed"
	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/salt/masters"
	"github.com/natron/natron/internal/ui/chat/socket"
	"github.com/natron/natron/reactor"
)

// A Service is what a scrape looks at.
type Service struct {
	Reactor *reactor.Reactor
	Fleet   *fleet.Fleet
	Feed    *saltfeed.Feed // nil without a master
	Audited *audit.Tally   // may be nil
	// Masters gives none unless there are several.
	Masters func() []masters.State
	Slack   *socket.Link // nil if the service takes no clicks
	Version string
	// Ready and ReloadError are as in control.Config.
	Ready, ReloadError func() error
}

// statusTimeout lets a scrape succeed while NATS or the owner is away, which is when it is needed most.
const statusTimeout = 2 * time.Second

type state struct{ Service }

// Describe sends nothing, since what there is to report depends on the moment.
func (state) Describe(chan<- *prometheus.Desc) {}

func (s state) Collect(out chan<- prometheus.Metric) {
	r := report{out}
	r.gauge("natron_build_info", "Always 1.", 1, prometheus.Labels{"version": s.Version, "go_version": runtime.Version()})
	r.gauge("natron_ready", "1 if /readyz answers 200.", oneIf(s.Ready() == nil), nil)
	r.gauge("natron_reload_ok", "1 if the rules and secrets on disk are the ones in use.", oneIf(s.ReloadError() == nil), nil)
	r.gauge("natron_rules", "Rules in use.", float64(len(s.Reactor.Rules().Rules())), nil)
	if s.Feed != nil {
		r.feed(s.Feed)
		for _, master := range s.Masters() {
			r.gauge("natron_salt_master_up", "1 if a master answers, and an instance reads its events.", oneIf(master.Up), prometheus.Labels{"master": master.Name})
		}
	}
	if s.Audited != nil {
		r.audited(s.Audited.Counts())
	}
	if s.Slack != nil {
		r.slack(s.Slack.State())
	}

	ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
	defer cancel()
	if s.Fleet != nil {
		r.fleet(ctx, s.Fleet)
	}
	status, err := s.Reactor.Status(ctx)
	r.instances(status.Instances)
	for log, bytes := range status.Storage {
		r.gauge("natron_storage_bytes", "Size of each log.", float64(bytes), prometheus.Labels{"log": log})
	}
	if err != nil {
		return // a zero would read as good news
	}
	r.gauge("natron_lag_events", "Stored events that have yet to be matched.", float64(status.Lag), nil)
	r.gauge("natron_queued_runs", "Runs that wait for their turn.", float64(status.Queued), nil)
	r.gauge("natron_active_runs", "Runs that are running or waiting.", float64(status.Active), nil)
	r.gauge("natron_held_runs", "Queued and active runs that a window or a silence keeps back.", float64(status.Held), nil)
	r.gauge("natron_active_child_runs", "Child runs that are running or waiting.", float64(status.Children), nil)
	r.gauge("natron_failed_runs", "Failed runs that have been neither retried nor dismissed.", float64(status.Failed), nil)
	r.gauge("natron_failed_runs_bytes", "What the failed runs hold, which retention does not free.", float64(status.FailedBytes), nil)
	if silences, err := s.Reactor.Silences(ctx); err == nil {
		r.silences(silences, time.Now())
	}
}

type report struct{ out chan<- prometheus.Metric }

func (r report) gauge(name, help string, value float64, labels prometheus.Labels) {
	r.out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}

func (r report) counter(name, help string, value uint64) {
	r.out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.CounterValue, float64(value))
}

func (r report) feed(feed *saltfeed.Feed) {
	stats := feed.Stats()
	r.gauge("natron_salt_connected", "1 if the master's event socket is being read.", oneIf(feed.Connected()), nil)
	r.counter("natron_salt_undecodable_frames_total", "Frames from the master that were not events.", stats.Undecodable)
	r.counter("natron_salt_dropped_frames_total", "Frames from the master that there was no room for.", stats.Dropped)
	r.counter("natron_salt_gaps_total", "Spans of time in which the master's events were missed.", stats.Gaps)
}

func (r report) audited(counts map[audit.Kind]int) {
	desc := prometheus.NewDesc("natron_audit_entries_total", "Entries that this instance has added to the audit record.", []string{"action", "allowed"}, nil)
	for kind, count := range counts {
		r.out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(count), string(kind.Action), strconv.FormatBool(kind.Allowed))
	}
}

func (r report) slack(link socket.State) {
	r.gauge("natron_slack_connected", "1 if this instance takes Slack's clicks and commands.", oneIf(link.Connected), nil)
	r.counter("natron_slack_connection_failures_total", "Failures to connect to Slack, or to stay connected.", link.Failures)
	if link.Failures > 0 {
		r.gauge("natron_slack_last_failure_timestamp_seconds", "When the last of those was.", float64(link.LastErrorAt.Unix()), nil)
	}
}

func (r report) silences(all []reactor.Silence, now time.Time) {
	byEffect := map[string]float64{"skip": 0, "defer": 0, "minion": 0}
	for _, s := range all {
		switch {
		case s.From.After(now):
		case s.Defer:
			byEffect["defer"]++
		case s.Minion != "":
			byEffect["minion"]++
		default:
			byEffect["skip"]++
		}
	}
	for effect, count := range byEffect {
		r.gauge("natron_silences", "Silences in force.", count, prometheus.Labels{"effect": effect})
	}
}

func (r report) instances(all []reactor.Instance) {
	if len(all) == 0 {
		return
	}
	self := all[0]
	differing := 0.0
	for _, other := range all[1:] {
		differing += oneIf(other.Rules != self.Rules)
	}
	r.gauge("natron_owner", "1 if this instance carries out the runs, 0 on a standby.", oneIf(self.Owner), nil)
	r.gauge("natron_instances", "Instances that this one hears from, itself included.", float64(len(all)), nil)
	r.gauge("natron_instances_with_other_rules", "Instances whose rules differ from this one's.", differing, nil)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
