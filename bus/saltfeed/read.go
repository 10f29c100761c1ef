package saltfeed

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/natron/natron/internal/retry"
	"github.com/natron/natron/internal/salt/wire"
)

// redial paces the connections to the event socket. What the master fires between two is lost.
var redial = retry.Policy{Pause: 100 * time.Millisecond}

// read copies frames from the event socket to the buffer until ctx ends. Each
// connection first records the gap since the one before.
func (f *Feed) read(ctx context.Context) {
	missed := gap{From: f.since, Reason: "Natron was not running"}
	lastLogged := ""
	for range redial.Attempts(ctx) {
		conn, err := f.master.Pub.Dial(ctx)
		if err != nil {
			if ctx.Err() == nil && err.Error() != lastLogged {
				lastLogged = err.Error()
				f.log.Warn("waiting for Salt's event socket", "error", err)
			}
			continue
		}
		lastLogged = ""
		f.log.Info("reading Salt's events", "socket", f.master.Pub.Address)
		missed.To = time.Now()
		c := f.begin(missed)
		err = f.drain(conn)
		missed = gap{From: f.end(c), Reason: "the connection to the master was lost"}
		if ctx.Err() == nil {
			f.log.Warn("lost Salt's event socket", "error", err)
		}
	}
}

// begin notes a new connection, and the gap before it.
func (f *Feed) begin(missed gap) *connection {
	c := &connection{master: incarnationOf(f.master), done: make(chan struct{})}
	f.buffer.addMark(func(ctx context.Context) {
		left, err := f.handover.join(ctx, c, missed)
		f.warnOfHandover(err)
		f.hasJoined.Store(true)
		if !left.From.IsZero() {
			f.storeItems(ctx, []item{{gap: &left}})
		}
	})
	return c
}

// end notes that a connection is over, and returns when.
func (f *Feed) end(c *connection) time.Time {
	until := time.Now()
	f.buffer.addMark(func(context.Context) { f.handover.leave(c, until) })
	return until
}

func (f *Feed) warnOfHandover(err error) {
	if err != nil {
		f.log.Warn("cannot answer other instances, which may record gaps that there were not", "error", err)
	}
}

// drain reads conn until it fails, and closes it.
func (f *Feed) drain(conn net.Conn) error {
	defer conn.Close()
	f.connected.Store(true)
	defer f.connected.Store(false)

	frames := wire.NewFrameReader(conn)
	for {
		body, err := frames.Next()
		if errors.Is(err, wire.ErrSkipped) {
			now := time.Now()
			f.dropped.Add(1)
			f.buffer.addGap(gap{From: now, To: now, Reason: err.Error(), Dropped: 1})
			continue
		}
		if err != nil {
			return err
		}
		kept := f.buffer.add(body)
		if !kept {
			f.dropped.Add(1)
		}
	}
}
