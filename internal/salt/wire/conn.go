package wire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"time"
)

const (
	dialTimeout    = 10 * time.Second
	requestTimeout = time.Minute
)

// ErrUnreachable marks a failure to get any answer from the master, as opposed
// to a refusal. The request may or may not have taken effect.
var ErrUnreachable = errors.New("cannot reach the Salt master")

func unreachable(err error) error { return fmt.Errorf("%w: %w", ErrUnreachable, err) }

// denied explains a lack of permission, which waiting does not cure.
func denied(err error) error {
	return fmt.Errorf("%w: run Natron as the user that the Salt master runs as", err)
}

func dial(ctx context.Context, s Socket) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, s.Network, s.Address)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, denied(err)
	case err != nil:
		return nil, unreachable(err)
	}
	return conn, nil
}

// A transport carries msgpack requests to the request port, one at a time.
type transport interface {
	greet(io.Writer, *bufio.Reader) error
	wrap(request []byte) []byte
	// read returns the next reply as JSON.
	read(*bufio.Reader) ([]byte, error)
}

// plainTCP is Salt's `transport: tcp`.
type plainTCP struct{}

func (plainTCP) greet(io.Writer, *bufio.Reader) error { return nil }

// wrap gives {head: {mid: 1}, body: request}. With one request at a time, the id need not vary.
func (plainTCP) wrap(request []byte) []byte {
	return append([]byte("\x82\xa4head\x81\xa3mid\x01\xa4body"), request...)
}

func (plainTCP) read(r *bufio.Reader) ([]byte, error) {
	t := newTranscoder(r)
	if err := t.value(0); err != nil {
		return nil, err
	}
	if body := (Event{Data: t.out, fields: t.fields}).Field("body"); body != nil {
		return body, nil
	}
	return nil, errors.New("the reply has no body")
}

// A conn is one connection to the request port. It is read even when idle, so
// that a master's restart is known before a request is lost to it.
type conn struct {
	net.Conn
	transport transport
	replies   chan []byte
	dead      chan struct{}
	cause     error // set before dead is closed
}

func connect(ctx context.Context, config *Config) (*conn, error) {
	via := map[string]transport{"zeromq": zmtp{}, "tcp": plainTCP{}}[config.Transport]
	if via == nil {
		return nil, fmt.Errorf("%s: transport %q is not supported: use zeromq or tcp", config.Path, config.Transport)
	}
	if config.Transport == "tcp" && config.Options["ssl"] != nil && config.Options["ssl"] != false {
		return nil, fmt.Errorf("%s: transport tcp with ssl is not supported", config.Path)
	}
	raw, err := dial(ctx, Socket{"tcp", config.Address})
	if err != nil {
		return nil, err
	}
	if err := config.checkWorkers(ctx); err != nil {
		raw.Close()
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	r := bufio.NewReader(raw)
	if err := via.greet(raw, r); err != nil {
		raw.Close()
		return nil, unreachable(fmt.Errorf("%s: %w", config.Address, err))
	}
	c := &conn{Conn: raw, transport: via, replies: make(chan []byte, 1), dead: make(chan struct{})}
	go c.readReplies(r)
	return c, nil
}

func (c *conn) readReplies(r *bufio.Reader) {
	defer close(c.dead)
	defer c.Close()
	for {
		reply, err := c.transport.read(r)
		if err != nil {
			c.cause = err
			return
		}
		select {
		case c.replies <- reply:
		default:
			c.cause = errors.New("a reply came unasked")
			return
		}
	}
}

func (c *conn) alive() bool {
	select {
	case <-c.dead:
		return false
	default:
		return true
	}
}

// exchange sends one request and waits for its reply. An error ends the connection.
func (c *conn) exchange(ctx context.Context, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("waited %v", requestTimeout))
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.Close() })()
	if _, err := c.Write(c.transport.wrap(request)); err != nil {
		c.Close()
	}
	select {
	case reply := <-c.replies:
		return reply, nil
	case <-c.dead:
	}
	if len(c.replies) > 0 {
		return <-c.replies, nil
	}
	cause := context.Cause(ctx)
	if cause == nil {
		cause = c.cause
	}
	return nil, unreachable(fmt.Errorf("no answer from %s: %w", c.RemoteAddr(), cause))
}
