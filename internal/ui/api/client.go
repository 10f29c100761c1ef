package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/reactor"
)

// A Client calls the admin API.
type Client struct {
	URL   string
	Token string
	HTTP  *http.Client
	// LocalUser, if set, is the name to record if Token is the admin token.
	LocalUser string
	// OnRemarks, if set, is told what each answer says of itself.
	OnRemarks func(Remarks)
}

// Send stores events, and returns their ids once they are accepted.
func (c *Client) Send(ctx context.Context, events []Submission) ([]string, error) {
	answer, err := one[accepted](ctx, c, http.MethodPost, "/events", events)
	return answer.IDs, err
}

// An EventQuery picks events. Its zero value picks all that are stored.
type EventQuery struct {
	Tag                   string // a glob
	Since                 string // as for ParseSince
	Limit                 int    // only the newest so many
	Follow                bool
	Minion, Where, Cursor string
	Until                 time.Time
	Unmasked              bool
}

// Events yields events, oldest first.
func (c *Client) Events(ctx context.Context, q EventQuery) iter.Seq2[event.Event, error] {
	params := url.Values{
		"tag":      {q.Tag},
		"limit":    {strconv.Itoa(q.Limit)},
		"follow":   {strconv.FormatBool(q.Follow)},
		"unmasked": {strconv.FormatBool(q.Unmasked)},
	}
	setGiven(params, map[string]string{"since": q.Since, "until": timeParam(q.Until), "minion": q.Minion, "where": q.Where, "cursor": q.Cursor})
	return list[event.Event](ctx, c, http.MethodGet, "/events?"+params.Encode(), nil)
}

// Runs yields up to limit runs. 0 means all.
func (c *Client) Runs(ctx context.Context, q reactor.Query, limit int) iter.Seq2[reactor.Run, error] {
	return list[reactor.Run](ctx, c, http.MethodGet, runsPath(q, limit), nil)
}

func runsPath(q reactor.Query, limit int) string {
	params := url.Values{
		"rule":    {q.Rule},
		"status":  {q.Status},
		"event":   {q.Event},
		"results": {strconv.FormatBool(q.Results)},
		"limit":   {strconv.Itoa(limit)},
	}
	setGiven(params, map[string]string{
		"parent": q.Parent,
		"minion": q.Minion,
		"key":    q.Key,
		"since":  timeParam(q.Since),
		"until":  timeParam(q.Until),
		"cursor": q.After,
	})
	return "/runs?" + params.Encode()
}

func runPath(id string) string { return "/runs/" + pathSegment(id) }

// asSummary asks for a run as a person reads it.
const asSummary = "?summary=true"

// Summary returns a run for a person to read.
func (c *Client) Summary(ctx context.Context, id string) (reactor.Run, error) {
	return one[reactor.Run](ctx, c, http.MethodGet, runPath(id)+asSummary, nil)
}

// Change applies an action, such as approve, to a run. Without an error the change
// has been made. The run's summary is returned, or nil if it could not be read.
func (c *Client) Change(ctx context.Context, id, action string, opts ChangeOptions) (*reactor.Run, error) {
	resp, err := c.do(ctx, http.MethodPost, runPath(id)+"/"+action+asSummary, opts)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	if resp.StatusCode == http.StatusNoContent {
		return nil, nil
	}
	var run reactor.Run
	if err := json.NewDecoder(resp.Body).Decode(&run); err != nil {
		return nil, err
	}
	return &run, nil
}

// Silences yields those in force.
func (c *Client) Silences(ctx context.Context) iter.Seq2[reactor.Silence, error] {
	return list[reactor.Silence](ctx, c, http.MethodGet, "/silences", nil)
}

// AddSilence puts a silence in force.
func (c *Client) AddSilence(ctx context.Context, s reactor.Silence) (AddedSilence, error) {
	return one[AddedSilence](ctx, c, http.MethodPost, "/silences", s)
}

// RemoveSilence lifts a silence.
func (c *Client) RemoveSilence(ctx context.Context, id string) error {
	resp, err := c.do(ctx, http.MethodDelete, "/silences/"+pathSegment(id), nil)
	if err != nil {
		return err
	}
	return resp.Body.Close()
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

// pathSegment escapes a name, even one that a path would take for a folder.
func pathSegment(name string) string {
	if name == "." || name == ".." {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return url.PathEscape(name)
}
