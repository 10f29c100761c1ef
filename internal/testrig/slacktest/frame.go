package slacktest

import (
	"encoding/binary"
	"io"
	"net"
)

// A frame is one of a client's WebSocket frames. They are read here since gorilla/websocket
// joins the frames of a message, and Slack drops an ack that has more than one.
type frame struct {
	opcode  int
	isFinal bool
	data    []byte
}

// readFrame follows section 5.2 of RFC 6455.
func readFrame(r io.Reader) (frame, error) {
	var err error
	take := func(count uint64) []byte {
		bytes := make([]byte, count)
		if err == nil && count > 0 {
			_, err = io.ReadFull(r, bytes)
		}
		return bytes
	}
	head := take(2)
	length := uint64(head[1] & 0x7f)
	switch length {
	case 126:
		length = uint64(binary.BigEndian.Uint16(take(2)))
	case 127:
		length = binary.BigEndian.Uint64(take(8))
	}
	mask := take(4)
	data := take(length)
	for i := range data {
		data[i] ^= mask[i%len(mask)]
	}
	return frame{opcode: int(head[0] & 0x0f), isFinal: head[0]&0x80 != 0, data: data}, err
}

// oneConnection is a listener that accepts conn, and then has closed.
type oneConnection struct {
	conn     net.Conn
	accepted bool
}

func (l *oneConnection) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *oneConnection) Close() error   { return nil }
func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }
