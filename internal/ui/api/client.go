package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/reactor"
)

// ErrUnavailable marks a failure that may pass: no answer, or a 503.
var ErrUnavailable = errors.New("natron is unavailable")

// A Client calls the admin API.
type Client struct {
	URL, Token string
	HTTP       *http.Client
}

func (c *Client) do(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var content bytes.Buffer
	if body != nil {
		enc := json.NewEncoder(&content)
		enc.SetEscapeHTML(false)
		if err := enc.Encode(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+"/api/v1"+path, &content)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	resp, err := c.HTTP.Do(req)
	if cause, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%w at %s (is `natron serve` running?): %w", ErrUnavailable, c.URL, cause.Err)
	}
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	defer resp.Body.Close()
	var answer failure
	if json.NewDecoder(resp.Body).Decode(&answer) != nil || answer.Error == "" {
		answer.Error = fmt.Sprintf("%s answered %s", c.URL, resp.Status)
	}
	if resp.StatusCode == http.StatusServiceUnavailable {
		return nil, fmt.Errorf("%w: %s", ErrUnavailable, answer.Error)
	}
	return nil, errors.New(answer.Error)
}

func one[T any](ctx context.Context, c *Client, method, path string, body any) (result T, err error) {
	resp, err := c.do(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusNoContent {
		err = json.NewDecoder(resp.Body).Decode(&result)
	}
	return result, err
}

func list[T any](ctx context.Context, c *Client, method, path string, body any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var item T
		resp, err := c.do(ctx, method, path, body)
		if err != nil {
			yield(item, err)
			return
		}
		defer resp.Body.Close()
		for dec := json.NewDecoder(resp.Body); ; {
			var line json.RawMessage
			var item T
			var broke failure
			if err = dec.Decode(&line); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				err = fmt.Errorf("%w: the answer broke off: %w", ErrUnavailable, err)
			} else if bytes.HasPrefix(line, []byte(`{"error":`)) && json.Unmarshal(line, &broke) == nil {
				err = fmt.Errorf("%w: %s", ErrUnavailable, broke.Error)
			} else {
				err = json.Unmarshal(line, &item)
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

// Send stores events, and returns their ids once they are accepted.
func (c *Client) Send(ctx context.Context, events []Submission) ([]string, error) {
	answer, err := one[accepted](ctx, c, http.MethodPost, "/events", events)
	return answer.IDs, err
}

// An EventQuery picks events. Its zero value picks all that are stored.
type EventQuery struct {
	Tag      string // a glob
	Since    string // as for ParseSince
	Limit    int    // only the newest so many
	Follow   bool
	Unmasked bool
}

// Events yields events, oldest first.
func (c *Client) Events(ctx context.Context, q EventQuery) iter.Seq2[bus.Event, error] {
	params := url.Values{
		"tag": {q.Tag}, "limit": {strconv.Itoa(q.Limit)},
		"follow": {strconv.FormatBool(q.Follow)}, "unmasked": {strconv.FormatBool(q.Unmasked)},
	}
	if q.Since != "" {
		params.Set("since", q.Since)
	}
	return list[bus.Event](ctx, c, http.MethodGet, "/events?"+params.Encode(), nil)
}

// Runs yields up to limit runs. 0 means all.
func (c *Client) Runs(ctx context.Context, q reactor.Query, limit int) iter.Seq2[reactor.Run, error] {
	params := url.Values{
		"rule": {q.Rule}, "status": {q.Status}, "event": {q.Event},
		"results": {strconv.FormatBool(q.Results)}, "limit": {strconv.Itoa(limit)},
	}
	return list[reactor.Run](ctx, c, http.MethodGet, "/runs?"+params.Encode(), nil)
}

// Show returns a run in full.
func (c *Client) Show(ctx context.Context, id string) (reactor.Run, error) {
	return one[reactor.Run](ctx, c, http.MethodGet, "/runs/"+url.PathEscape(id), nil)
}

// Change applies one of Actions to a run, and returns the run.
func (c *Client) Change(ctx context.Context, id, action, by string) (reactor.Run, error) {
	return one[reactor.Run](ctx, c, http.MethodPost, "/runs/"+url.PathEscape(id)+"/"+action, changeRequest{by})
}

// Silences yields those in force.
func (c *Client) Silences(ctx context.Context) iter.Seq2[reactor.Silence, error] {
	return list[reactor.Silence](ctx, c, http.MethodGet, "/silences", nil)
}

// AddSilence puts a silence in force.
func (c *Client) AddSilence(ctx context.Context, s reactor.Silence) (reactor.Silence, error) {
	return one[reactor.Silence](ctx, c, http.MethodPost, "/silences", s)
}

// RemoveSilence lifts a silence.
func (c *Client) RemoveSilence(ctx context.Context, id string) error {
	_, err := one[struct{}](ctx, c, http.MethodDelete, "/silences/"+url.PathEscape(id), nil)
	return err
}

// Rules yields the rules in use.
func (c *Client) Rules(ctx context.Context) iter.Seq2[Rule, error] {
	return list[Rule](ctx, c, http.MethodGet, "/rules", nil)
}

// Status reports on the service.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return one[Status](ctx, c, http.MethodGet, "/status", nil)
}

// Backup writes a backup to w.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	resp, err := c.do(ctx, http.MethodGet, "/backup", nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(w, resp.Body); err != nil {
		return err
	}
	if broke := resp.Trailer.Get(backupErrorTrailer); broke != "" {
		return errors.New(broke)
	}
	return nil
}
