package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// zmtp is the REQ side of ZMTP 3.0 with the NULL mechanism, which is all of ZeroMQ
// that Salt's request port needs. go-zeromq/zmq4 is not used because it ignores
// deadlines in Dial and Recv, so a hung master would hang Natron.
type zmtp struct{}

// The flags of a ZMTP frame.
const (
	flagMore    = 1
	flagLong    = 2
	flagCommand = 4
)

func (zmtp) greet(w io.Writer, r *bufio.Reader) error {
	var greeting [64]byte
	greeting[0], greeting[9], greeting[10] = 0xff, 0x7f, 3
	copy(greeting[12:], "NULL")
	if _, err := w.Write(greeting[:]); err != nil {
		return err
	}
	if _, err := io.ReadFull(r, greeting[:]); err != nil {
		return fmt.Errorf("no ZeroMQ greeting: %w", err)
	}
	if greeting[0] != 0xff || greeting[9]&1 != 1 || greeting[10] < 3 || !bytes.HasPrefix(greeting[12:], []byte("NULL\x00")) {
		return errors.New("the port does not speak ZeroMQ 3 as Salt does")
	}
	if _, err := w.Write(zmtpFrame(flagCommand, []byte("\x05READY\x0bSocket-Type\x00\x00\x00\x03REQ"))); err != nil {
		return err
	}
	flags, command, err := readZMTPFrame(r)
	if err == nil && (flags&flagCommand == 0 || !bytes.HasPrefix(command, []byte("\x05READY"))) {
		err = fmt.Errorf("ZeroMQ handshake refused: %.80q", command)
	}
	return err
}

func (zmtp) wrap(request []byte) []byte {
	return slices.Concat(zmtpFrame(flagMore, nil), zmtpFrame(0, request))
}

// read returns the last frame of a message; those before it are its envelope.
func (zmtp) read(r *bufio.Reader) ([]byte, error) {
	for {
		flags, body, err := readZMTPFrame(r)
		if err != nil {
			return nil, err
		}
		if flags&(flagMore|flagCommand) == 0 {
			return ToJSON(body)
		}
	}
}

func zmtpFrame(flags byte, body []byte) []byte {
	if len(body) <= 0xff {
		return append([]byte{flags, byte(len(body))}, body...)
	}
	return append(binary.BigEndian.AppendUint64([]byte{flags | flagLong}, uint64(len(body))), body...)
}

func readZMTPFrame(r *bufio.Reader) (flags byte, body []byte, err error) {
	if flags, err = r.ReadByte(); err != nil {
		return 0, nil, err
	}
	var size [8]byte
	from := 7
	if flags&flagLong != 0 {
		from = 0
	}
	if _, err := io.ReadFull(r, size[from:]); err != nil {
		return 0, nil, err
	}
	body, err = readN(r, nil, int(min(binary.BigEndian.Uint64(size[:]), MaxMessage+1)))
	return flags, body, err
}
