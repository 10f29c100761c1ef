package api

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/natron/natron/internal/audit"
)

func listAudit(w http.ResponseWriter, r request) error {
	limit, err := r.limit()
	if err != nil {
		return err
	}
	query := audit.Query{User: r.param("user"), Action: audit.Action(r.param("action"))}
	query.Before, err = strconv.ParseUint(cmp.Or(r.param("before"), "0"), 10, 64)
	if err != nil {
		return invalid(fmt.Errorf("before must be the cursor of an entry, not %q", r.param("before")))
	}
	if since := r.param("since"); since != "" {
		query.Since, err = ParseSince(since)
		if err != nil {
			return invalid(err)
		}
	}
	return replyList(w, r.caller.Audit(r.Context(), query), limit)
}

// An AuditQuery picks entries of the audit record. Its zero value picks all.
type AuditQuery struct {
	Since  string // as for ParseSince
	User   string
	Action string
	Limit  int
}

// Audit yields entries of the audit record, newest first.
func (c *Client) Audit(ctx context.Context, q AuditQuery) iter.Seq2[audit.Listed, error] {
	params := url.Values{
		"since":  {q.Since},
		"user":   {q.User},
		"action": {q.Action},
		"limit":  {strconv.Itoa(q.Limit)},
	}
	return list[audit.Listed](ctx, c, http.MethodGet, "/audit?"+params.Encode(), nil)
}
