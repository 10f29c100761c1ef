package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
)

// ErrUnavailable marks a failure that may pass: no answer, or a 503.
var ErrUnavailable = errors.New("natron is unavailable")

// do makes a request, with body as JSON unless that is nil. It returns only an answer that is a success.
func (c *Client) do(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var content bytes.Buffer
	if body != nil {
		if err := newEncoder(&content).Encode(body); err != nil {
			return nil, err
		}
	}
	address := strings.TrimSuffix(c.URL, "/") + "/api/v1" + path
	req, err := http.NewRequestWithContext(ctx, method, address, &content)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set(localUserHeader, url.QueryEscape(c.LocalUser))

	resp, err := c.HTTP.Do(req)
	if unanswered, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%w at %s (is `natron serve` running?): %w", ErrUnavailable, c.URL, unanswered.Err)
	}
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return nil, c.errorOf(resp)
	}
	if err := c.heed(resp.Header); err != nil {
		resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

func (c *Client) errorOf(resp *http.Response) error {
	var answer failure
	err := json.NewDecoder(resp.Body).Decode(&answer)
	if err != nil || answer.Error == "" { // as from a proxy
		answer.Error = fmt.Sprintf("%s answered %s", c.URL, resp.Status)
	}
	if resp.StatusCode == http.StatusServiceUnavailable {
		return fmt.Errorf("%w: %s", ErrUnavailable, answer.Error)
	}
	return errors.New(answer.Error)
}

// one makes a request whose answer is one value.
func one[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	var result T
	resp, err := c.do(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return result, fmt.Errorf("%w: the answer broke off: %w", ErrUnavailable, err)
	}
	err = json.Unmarshal(answer, &result)
	return result, err
}

// list makes a request whose answer is JSON Lines. It ends after the first error.
func list[T any](ctx context.Context, c *Client, method, path string, body any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		resp, err := c.do(ctx, method, path, body)
		if err != nil {
			yield(none, err)
			return
		}
		defer resp.Body.Close()

		lines := bufio.NewReaderSize(resp.Body, 64<<10)
		for {
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) && len(line) == 0 {
				return
			}
			if err != nil {
				yield(none, fmt.Errorf("%w: the answer broke off: %w", ErrUnavailable, err))
				return
			}
			item, err := parseLine[T](line)
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

const failurePrefix = `{"error":`

// parseLine reads an item of a list, or the failure that ends it.
func parseLine[T any](line json.RawMessage) (T, error) {
	var item T
	var broke failure
	isFailure := bytes.HasPrefix(line, []byte(failurePrefix)) && json.Unmarshal(line, &broke) == nil
	if isFailure && broke.Forbidden {
		return item, fmt.Errorf("your access has ended: %s", broke.Error)
	}
	if isFailure {
		return item, fmt.Errorf("%w: %s", ErrUnavailable, broke.Error)
	}
	err := json.Unmarshal(line, &item)
	return item, err
}
