package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/retry"
)

const (
	// attemptTimeout is short, because a request to a server that has died or
	// paused is never answered, while the next may reach its successor.
	attemptTimeout = 1500 * time.Millisecond
	electionTime   = 10 * time.Second // the most that NATS takes to find a new leader
	patience       = 15 * time.Second
)

var untilAnswered = retry.Policy{Pause: 50 * time.Millisecond, Patience: patience}

// retry repeats attempt for as long as JetStream gives no real answer, within patience.
func (l *Log) retry(ctx context.Context, attempt func(context.Context) error) error {
	began := time.Now()
	var err error
	for range untilAnswered.Attempts(ctx) {
		attemptCtx, cancel := context.WithTimeout(ctx, l.timeoutAfter(time.Since(began)))
		err = attempt(attemptCtx)
		cancel()
		if err == nil || !isTransient(err) {
			return err
		}
		if fault := l.diskFault(); fault != nil {
			return fault
		}
	}
	if ctx.Err() != nil {
		return Unavailable(err)
	}
	return Unavailable(fmt.Errorf("NATS does not answer: check that its disk has room and, on a cluster, that most servers are up: %w", err))
}

// timeoutAfter is shorter while an election may be on, to find the new leader
// soon. After that, the cluster may just be slow.
func (l *Log) timeoutAfter(elapsed time.Duration) time.Duration {
	if l.cfg.Replicas > 1 && elapsed < electionTime {
		return attemptTimeout / 3
	}
	return attemptTimeout
}

func (l *Log) diskFault() error {
	if l.fault == nil {
		return nil
	}
	return Unavailable(l.fault())
}

// JetStream's error codes.
const (
	codeNoLeader         jetstream.ErrorCode = 10008
	codeNoPeers          jetstream.ErrorCode = 10005
	codeStoreFailed      jetstream.ErrorCode = 10077
	codeOffline          jetstream.ErrorCode = 10118
	codeWrongSequence    jetstream.ErrorCode = 10071
	codeSequenceInFlight jetstream.ErrorCode = 10164
	codeIDInFlight       jetstream.ErrorCode = 10158 // a message with this id is being replicated
)

// isTransient reports whether the same request may soon get another answer.
func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		code := refusal.ErrorCode
		return code == codeNoLeader || code == codeNoPeers || code == codeOffline || code == codeIDInFlight
	}
	for _, final := range []error{nats.ErrMaxPayload, nats.ErrConnectionClosed, ErrFenced, ErrFull, ErrMoved} {
		if errors.Is(err, final) {
			return false
		}
	}
	return true
}
