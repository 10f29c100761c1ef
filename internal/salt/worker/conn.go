package worker

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/natron/natron/internal/salt/wire"
)

// greetingTime is how long the worker has to take a connection.
const greetingTime = 5 * time.Second

var errHung = fmt.Errorf("it has not answered within %v", greetingTime)

// A conn carries one call. Each message is four bytes of length, and then msgpack.
//
//  1. The worker forks, and the child sends a greeting.
//  2. Natron sends the request. Until then, it can give up and know that nothing will run.
//  3. The child sends an answer: for a runner, once that has fired its first event.
//  4. The child hangs up when the call has ended.
type conn struct {
	net.Conn
	greeting greeting
}

type greeting struct {
	Version string
	PID     int    // of the worker
	JID     string // that the call will have
}

type answer struct {
	// Refusal says why the call has not begun, and never will.
	Refusal string
	// JID is that of the runner. It is not the greeting's if the ticket has been used before.
	JID  string
	Data json.RawMessage
}

func dial(ctx context.Context, socket string) (*conn, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: raw}
	ctx, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	err = c.within(ctx, func() error { return c.receive(&c.greeting) })
	if err == nil {
		return c, nil
	}
	c.Close()
	if isTimeout(err) {
		return nil, errHung
	}
	return nil, err
}

// within has the reads and writes of exchange time out when ctx ends.
func (c *conn) within(ctx context.Context, exchange func() error) error {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.SetDeadline(time.Now()) // it fails only once the connection is closed
		close(interrupted)
	})
	err := exchange()
	if !stop() {
		<-interrupted
		_ = c.SetDeadline(time.Time{}) // as above
	}
	return err
}

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

// send fails only if the worker has not got the whole request.
func (c *conn) send(ctx context.Context, request []byte) error {
	message := net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(request))), request}
	return c.within(ctx, func() error {
		_, err := message.WriteTo(c.Conn)
		return err
	})
}

func (c *conn) awaitAnswer(ctx context.Context) (answer, error) {
	var got answer
	err := c.within(ctx, func() error { return c.receive(&got) })
	return got, err
}

// awaitEnd returns when the call has ended, or after limit.
func (c *conn) awaitEnd(limit time.Duration) {
	_ = c.SetDeadline(time.Now().Add(limit)) // it fails only once the connection is closed
	_, _ = io.Copy(io.Discard, c.Conn)       // however that ends
}

func (c *conn) receive(message any) error {
	var length uint32
	if err := binary.Read(c.Conn, binary.BigEndian, &length); err != nil {
		return err
	}
	if length > wire.MaxMessage {
		return wire.ErrTooLarge
	}
	var packed bytes.Buffer
	if _, err := io.CopyN(&packed, c.Conn, int64(length)); err != nil {
		return err
	}
	text, err := wire.ToJSON(packed.Bytes())
	if err != nil {
		return err
	}
	return json.Unmarshal(text, message)
}
