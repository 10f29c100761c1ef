package api

import (
	"cmp"
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/fleet/roster"
)

func listMinions(w http.ResponseWriter, r request) error {
	paging, err := r.paging()
	if err := cmp.Or(err, r.checkBooleans("drifted")); err != nil {
		return err
	}
	filter := roster.Filter{
		Glob:      r.param("glob"),
		State:     roster.State(r.param("state")),
		Highstate: roster.Outcome(r.param("highstate")),
		Key:       roster.Key(r.param("key")),
		Drifted:   r.param("drifted") == "true",
	}
	list, err := r.caller.Minions(r.Context(), filter, paging)
	return replyPage(w, list.Page, err)
}

func showMinion(w http.ResponseWriter, r request) error {
	detail, err := r.caller.Minion(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	setText(w, incompleteHeader, detail.Incomplete)
	reply(w, http.StatusOK, detail)
	return nil
}

// maxEntries bounds a page of a minion's history.
const maxEntries = 10_000

func listHistory(w http.ResponseWriter, r request) error {
	paging, pagingErr := r.paging()
	since, until, spanErr := r.span()
	if err := cmp.Or(pagingErr, spanErr); err != nil {
		return err
	}
	paging.Limit = min(cmp.Or(paging.Limit, maxEntries), maxEntries)
	query := control.TimelineQuery{Minion: r.PathValue("id"), Since: since, Until: until, Paging: paging}
	page, err := r.caller.Timeline(r.Context(), query)
	return replyPage(w, page, err)
}

func listCauses(w http.ResponseWriter, r request) error {
	page, err := r.caller.Causes(r.Context(), r.param("glob"))
	return replyPage(w, page, err)
}

// A fleetSummary is the fleet in numbers.
type fleetSummary struct {
	Counts roster.Counts `json:"counts"`
	Days   []roster.Day  `json:"days"`
}

func showFleet(w http.ResponseWriter, r request) error {
	list, err := r.caller.Minions(r.Context(), roster.Filter{}, control.Paging{Limit: 1})
	if err != nil {
		return err
	}
	days, err := r.caller.FleetDays(r.Context(), control.MaxFleetDays)
	if err != nil {
		return err
	}
	setText(w, incompleteHeader, cmp.Or(list.Incomplete, days.Incomplete))
	reply(w, http.StatusOK, fleetSummary{Counts: list.Counts, Days: days.Items})
	return nil
}

// Minions yields those that a filter picks, in order of id.
func (c *Client) Minions(ctx context.Context, filter roster.Filter) iter.Seq2[roster.Minion, error] {
	return list[roster.Minion](ctx, c, http.MethodGet, minionsPath(filter), nil)
}

// CopyMinions writes to w the JSON of what Minions would yield, a line each.
func (c *Client) CopyMinions(ctx context.Context, w io.Writer, filter roster.Filter) error {
	return c.copyAnswer(ctx, w, minionsPath(filter))
}

func minionsPath(filter roster.Filter) string {
	params := setGiven(url.Values{"drifted": {strconv.FormatBool(filter.Drifted)}}, map[string]string{
		"glob":      filter.Glob,
		"state":     string(filter.State),
		"highstate": string(filter.Highstate),
		"key":       string(filter.Key),
	})
	return "/minions?" + params.Encode()
}

// Causes yields the failures of the minions whose ids fit a glob, the commonest first.
func (c *Client) Causes(ctx context.Context, glob string) iter.Seq2[roster.Cause, error] {
	return list[roster.Cause](ctx, c, http.MethodGet, "/fleet/causes?"+url.Values{"glob": {glob}}.Encode(), nil)
}

// History yields a page of a minion's timeline.
func (c *Client) History(ctx context.Context, q control.TimelineQuery) iter.Seq2[control.Entry, error] {
	params := setGiven(url.Values{"limit": {strconv.Itoa(q.Limit)}}, map[string]string{
		"since":  timeParam(q.Since),
		"until":  timeParam(q.Until),
		"cursor": q.Cursor,
	})
	return list[control.Entry](ctx, c, http.MethodGet, "/minions/"+pathSegment(q.Minion)+"/history?"+params.Encode(), nil)
}
