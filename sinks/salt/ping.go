package salt

import (
	"context"
	"errors"
	"time"

	"github.com/natron/natron/internal/salt/wire"
)

// Ping publishes test.ping to minions under a jid, and does not wait for them. It
// returns those that the job has gone out to, and how long they have to answer.
func (m *Master) Ping(ctx context.Context, jid string, minions []string) (reached []string, wait time.Duration, err error) {
	if m.unavailable != "" {
		return nil, 0, errors.New(m.unavailable)
	}
	job := wire.Job{Call: wire.Call{Fun: "test.ping"}, Target: listTarget(minions), JID: jid, Metadata: wire.PingMetadata()}
	published, err := m.masters.Publish(ctx, job)
	if m.config.HasSyndics() { // the master does not know who is behind them
		return minions, m.probeWait, err
	}
	return published.Minions, m.probeWait, err
}
