package service

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/store"
)

const (
	pulseEvery   = time.Second
	pulseTimeout = time.Second
	// cutOffAfter is how long a server may get nothing stored before it is left.
	// An election looks the same, but leaving a healthy server costs next to nothing.
	cutOffAfter = 3 * time.Second
	// trialTime is what the next server gets in addition, as its side may still be electing leaders.
	trialTime = 10 * time.Second
)

// leaveCutOffServers moves conn to another server of the cluster whenever nothing
// can be stored through the present one. It returns once conn is closed.
func (p *Project) leaveCutOffServers(conn *nats.Conn) {
	pulse := store.NewPulse(conn)
	giveUpAt := time.Now().Add(cutOffAfter)
	var left string // the server that was left last, until another has worked
	for range (retry.Policy{Pause: pulseEvery}).Attempts(context.Background()) {
		if conn.IsClosed() {
			return
		}
		server := conn.ConnectedServerName()
		switch {
		case !hasOtherServers(conn):
			giveUpAt = duration.Later(giveUpAt, time.Now().Add(cutOffAfter))
		case beats(pulse):
			giveUpAt = time.Now().Add(cutOffAfter)
			left = ""
		case server == left: // it has several addresses, or the others cannot be reached
			_ = conn.ForceReconnect() // it fails only once the connection is closed
			giveUpAt = time.Now().Add(cutOffAfter + trialTime)
		case time.Now().After(giveUpAt):
			p.log.Warn("nothing can be stored through this NATS server; moving to another", "server", server)
			_ = conn.ForceReconnect()
			giveUpAt = time.Now().Add(cutOffAfter + trialTime)
			left = server
		}
	}
}

// hasOtherServers is false while conn is finding a server by itself.
func hasOtherServers(conn *nats.Conn) bool {
	return conn.ConnectedClusterName() != "" && len(conn.Servers()) > 1
}

func beats(pulse *store.Pulse) bool {
	ctx, cancel := context.WithTimeout(context.Background(), pulseTimeout)
	defer cancel()
	return pulse.Beats(ctx)
}
