package api

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/natron/natron/reactor"
)

// A run in full can hold all of a fleet's returns, so these methods pass its JSON
// on as it comes.

// CopyRuns writes to w the JSON of what Runs would yield, a line each.
func (c *Client) CopyRuns(ctx context.Context, w io.Writer, q reactor.Query, limit int) error {
	return c.copyAnswer(ctx, w, runsPath(q, limit))
}

// CopyRun writes to w the JSON of a run in full.
func (c *Client) CopyRun(ctx context.Context, w io.Writer, id string) error {
	return c.copyAnswer(ctx, w, runPath(id))
}

// CopyChange is Change, but writes the run's JSON in full to w. shown says whether it has.
func (c *Client) CopyChange(ctx context.Context, w io.Writer, id, action string, opts ChangeOptions) (shown bool, err error) {
	resp, err := c.do(ctx, http.MethodPost, runPath(id)+"/"+action, opts)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	// The change has been made, whatever becomes of the rest of the answer.
	return resp.StatusCode != http.StatusNoContent && copyLines(w, resp.Body) == nil, nil
}

func (c *Client) copyAnswer(ctx context.Context, w io.Writer, path string) error {
	resp, err := c.do(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return copyLines(w, resp.Body)
}

// copyLines copies JSON Lines of any length, up to the failure that may end them.
func copyLines(w io.Writer, body io.Reader) error {
	r := bufio.NewReaderSize(body, 64<<10)
	startsLine := true
	for {
		part, err := r.ReadSlice('\n')
		if startsLine && bytes.HasPrefix(part, []byte(failurePrefix)) {
			_, err := parseLine[struct{}](part)
			return err
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return fmt.Errorf("%w: the answer broke off: %w", ErrUnavailable, err)
		}
		startsLine = err == nil
	}
}
