package webhook

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const (
	// maxBody takes in the 25 MB at which GitHub stops. What an event has no room for is trimmed.
	maxBody = 25 << 20
	// A body is read a chunk at a time. The first costs about what its connection
	// does, and never waits. The others come out of the memory budget.
	chunkSize = 64 << 10
)

var errTooLarge = refuse(http.StatusRequestEntityTooLarge, "the delivery is larger than the limit of 25 MiB")

// contentEncoding returns "" for a body that is not encoded.
func contentEncoding(r *http.Request) string {
	return strings.TrimPrefix(strings.ToLower(r.Header.Get("Content-Encoding")), "identity")
}

// inflate undoes Content-Encoding.
func inflate(r *http.Request, raw []byte, c *claim) ([]byte, error) {
	switch encoding := contentEncoding(r); encoding {
	case "":
		return raw, nil
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(bytes.NewReader(raw))
		if err != nil {
			return nil, fmt.Errorf("the body is not gzip, as Content-Encoding says: %w", err)
		}
		return readWithin(r.Context(), unzipped, c)
	default:
		return nil, fmt.Errorf("cannot read Content-Encoding %.40q; send the body plain, or as gzip", encoding)
	}
}

// readWithin reads all of r, within the limits on its size and on memory.
func readWithin(ctx context.Context, r io.Reader, c *claim) ([]byte, error) {
	body := &chunkedBody{source: r}
	err := body.readChunk()
	for err == nil && !body.isWhole {
		err = c.read(ctx, chunkSize, body.readChunk)
	}
	if err != nil {
		return nil, err
	}
	return slices.Concat(body.chunks...), nil
}

// A chunkedBody takes no more memory than has arrived of it, as a buffer that doubles would.
type chunkedBody struct {
	source  io.Reader
	chunks  [][]byte
	size    int
	isWhole bool
}

func (b *chunkedBody) readChunk() error {
	// The byte after a full chunk shows whether there is more.
	chunk, err := io.ReadAll(io.LimitReader(b.source, chunkSize+1))
	if err != nil {
		return fmt.Errorf("read the body: %w", err)
	}
	b.chunks = append(b.chunks, chunk)
	b.size += len(chunk)
	b.isWhole = len(chunk) <= chunkSize
	if b.size > maxBody {
		return errTooLarge
	}
	return nil
}
