package store

import (
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestCheckServerKnowsEveryLog(t *testing.T) {
	var names []string
	for _, log := range open(t, Options{}).Logs() {
		names = append(names, log.Name)
	}
	if !slices.Equal(names, logNames) {
		t.Errorf("the logs are %v, and logNames has %v", names, logNames)
	}
}

// A server before 2.12 makes a stream without the setting that it does not know.
func TestAStreamOfAnOldServerGainsBatches(t *testing.T) {
	s := open(t, Options{})
	old := s.Journal.cfg
	old.AllowAtomicPublish = false
	must(t, s.Journal.update(t.Context(), old))

	_, err := Open(t.Context(), s.Conn, Options{})
	must(t, err)
	info, err := s.Journal.stream.Info(t.Context())
	must(t, err)
	if !info.Config.AllowAtomicPublish {
		t.Error("the journal takes no batches")
	}
}

func TestLimitsOnACluster(t *testing.T) {
	opts := Options{MaxSize: 100, Replicas: 3}
	room := jetstream.Tier{Limits: jetstream.AccountLimits{MaxStore: 200}}
	tiered := func(name string) *jetstream.AccountInfo {
		return &jetstream.AccountInfo{Tiers: map[string]jetstream.Tier{name: room}}
	}
	wantError(t, checkLimits(&jetstream.AccountInfo{Tier: room}, opts, 0), "for each copy")
	wantError(t, checkLimits(tiered("R1"), opts, 0), "no tier R3")
	must(t, checkLimits(tiered("R3"), opts, 0))
}
