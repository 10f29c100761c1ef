package webhook

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/natron/natron/bus"
)

const (
	maxBody = bus.MaxEventSize
	// A body of up to smallBody bytes costs about what its connection does, and
	// never waits. Larger ones share memoryBudget.
	smallBody    = 64 << 10
	memoryBudget = 4 * maxBody
)

var errTooLarge = refuse(http.StatusRequestEntityTooLarge, "the delivery is larger than the limit of 8 MiB")

// A claim is one delivery's share of the memory budget.
type claim struct {
	memory *semaphore.Weighted
	bytes  int64
}

// take waits for n bytes. A claim is taken once and whole, since deliveries that
// each held a part could wait on each other for ever.
func (c *claim) take(ctx context.Context, n int64) error {
	if c.bytes > 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if err := c.memory.Acquire(ctx, n); err != nil {
		return &refusal{http.StatusServiceUnavailable, "too many large deliveries at once; send it again", err}
	}
	c.bytes = n
	return nil
}

func (c *claim) release() { c.memory.Release(c.bytes) }

// contentEncoding returns "" for a body that is not encoded.
func contentEncoding(r *http.Request) string {
	return strings.TrimPrefix(strings.ToLower(r.Header.Get("Content-Encoding")), "identity")
}

// readBody returns the bytes as they were sent.
func readBody(r *http.Request, c *claim) ([]byte, error) {
	size := r.ContentLength
	if size < 0 || contentEncoding(r) != "" {
		size = maxBody
	}
	return readWithin(r.Context(), r.Body, size, c)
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
		return readWithin(r.Context(), unzipped, maxBody, c)
	default:
		return nil, fmt.Errorf("cannot read Content-Encoding %.40q; send the body plain, or as gzip", encoding)
	}
}

// readWithin reads all of r, and claims size bytes once it proves to be large.
func readWithin(ctx context.Context, r io.Reader, size int64, c *claim) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, smallBody+1))
	if err == nil && len(body) > smallBody {
		if err := c.take(ctx, size); err != nil {
			return nil, err
		}
		body, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(body), r), maxBody+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the body: %w", err)
	case len(body) > maxBody:
		return nil, errTooLarge
	}
	return body, nil
}
