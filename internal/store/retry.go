package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// attemptTimeout is short, because a request to a server that has died or
	// paused is never answered, while the next may reach its successor.
	attemptTimeout = 1500 * time.Millisecond
	election       = 10 * time.Second // the most that NATS takes to find a new leader
	patience       = 15 * time.Second
	pause          = 50 * time.Millisecond
)

// retry repeats attempt for as long as JetStream gives no real answer, within patience.
func (l *Log) retry(ctx context.Context, attempt func(context.Context) error) error {
	for began := time.Now(); ; {
		timeout := attemptTimeout
		if l.cfg.Replicas > 1 && time.Since(began) < election {
			timeout /= 3 // to find the new leader soon; after that, the cluster may just be slow
		}
		attemptCtx, cancel := context.WithTimeout(ctx, timeout)
		err := attempt(attemptCtx)
		cancel()
		if err == nil || !passing(err) {
			return err
		}
		if fault := l.faulty(); fault != nil {
			return fault
		}
		if time.Since(began) > patience {
			return fmt.Errorf("NATS does not answer: check that its disk has room and, on a cluster, that most servers are up: %w", err)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

func (l *Log) faulty() error {
	if l.fault == nil {
		return nil
	}
	return l.fault()
}

// JetStream's error codes.
const (
	codeUnavailable   jetstream.ErrorCode = 10008 // no leader
	codeNoPeers       jetstream.ErrorCode = 10005
	codeStoreFailed   jetstream.ErrorCode = 10077
	codeOffline       jetstream.ErrorCode = 10118
	codeWrongPlace    jetstream.ErrorCode = 10071
	codePlaceInFlight jetstream.ErrorCode = 10164
	codeInProcess     jetstream.ErrorCode = 10158 // a message with this id is being replicated
)

func passing(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return slices.Contains([]jetstream.ErrorCode{codeUnavailable, codeNoPeers, codeOffline, codeInProcess}, api.ErrorCode)
	}
	return !errors.Is(err, nats.ErrMaxPayload) && !errors.Is(err, nats.ErrConnectionClosed) &&
		!errors.Is(err, ErrFenced) && !errors.Is(err, ErrFull) && !errors.Is(err, ErrMoved)
}
