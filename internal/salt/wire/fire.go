package wire

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"net"
	"time"

	"github.com/natron/natron/internal/value"
)

// ProbePrefix starts the tags of the events that find out the pull socket's framing.
const ProbePrefix = "natron/salt/probe/"

// A framing wraps a msgpack frame for the pull socket.
type framing func(frame []byte) []byte

// framings has the newer first.
var framings = []framing{lengthFirst, bare}

func bare(frame []byte) []byte { return frame }

func lengthFirst(frame []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
}

// A pusher is a connection to the pull socket.
type pusher struct {
	net.Conn
	frame framing
}

func (p *pusher) push(body []byte) error {
	frame, err := Pack(value.Map{{Key: "head", Value: value.Map{}}, {Key: "body", Value: body}})
	if err == nil {
		err = p.SetWriteDeadline(time.Now().Add(requestTimeout))
	}
	if err == nil {
		_, err = p.Write(p.frame(frame))
	}
	return err
}

// Fire puts a body from EncodeEvent on the master's bus. Salt sends no receipt.
func (c *Client) Fire(ctx context.Context, body []byte) error {
	select {
	case c.firing <- struct{}{}:
		defer func() { <-c.firing }()
	case <-ctx.Done():
		return unreachable(ctx.Err())
	}
	if c.pusher != nil {
		if c.pusher.push(body) == nil {
			return nil
		}
		c.pusher.Close() // the master has restarted, perhaps as another version
	}
	var err error
	if c.pusher, err = c.probe(ctx); err != nil {
		return err
	}
	if err := c.pusher.push(body); err != nil {
		return unreachable(err)
	}
	return nil
}

// probe finds the framing that the pull socket wants. Nothing tells it, and a wrong
// frame is dropped silently, so it fires an event each way and sees which comes back.
// The newer way gets a head start, since a wrong frame shows in the master's log.
func (c *Client) probe(ctx context.Context) (*pusher, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	echoes, err := c.listen(ctx, func(tag []byte) bool { return bytes.HasPrefix(tag, []byte(ProbePrefix)) })
	if err != nil {
		return nil, err
	}
	tried := map[string]*pusher{}
	defer func() {
		for _, p := range tried {
			p.Close()
		}
	}()
	for next := time.After(0); ; {
		select {
		case <-next:
			conn, err := dial(ctx, c.config.Pull)
			if err != nil {
				return nil, err
			}
			p := &pusher{Conn: conn, frame: framings[len(tried)%len(framings)]}
			body, _ := EncodeEvent(ProbePrefix+rand.Text(), nil, time.Now()) // the tag is valid
			tried[string(body)] = p
			next = time.After(time.Second)
			_ = p.push(body) // a master may hang up on the wrong framing
		case body, open := <-echoes:
			if !open {
				return nil, unreachable(errors.New("no event fired on " + c.config.Pull.Address + " came back"))
			}
			if p := tried[string(body)]; p != nil {
				delete(tried, string(body))
				return p, nil
			}
		}
	}
}
