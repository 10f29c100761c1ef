package console

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/engine"
)

// maxAuditScanned bounds the entries that one page looks through for those that its filter picks.
const maxAuditScanned = 50_000

type auditView struct {
	User, Action string
	Entries      []auditRow
	// Older leads to the next page, and Newest back to the first.
	Older, Newest string
	// Cut says that the search stopped before the page was full.
	Cut     bool
	Scanned int
}

type auditRow struct {
	audit.Listed
	Link string // to its target
}

func (c *console) listAudit(v visit) error {
	view := auditView{User: v.text("user"), Action: v.text("action")}
	before, err := strconv.ParseUint(cmp.Or(v.text("before"), "0"), 10, 64)
	if err != nil {
		return invalid("before must be the cursor of an entry, not %q", v.text("before"))
	}
	if err := control.CheckAuditAction(audit.Action(view.Action)); err != nil {
		return err
	}
	if before > 0 {
		view.Newest = v.without("before")
	}
	ctx, cancel := context.WithTimeout(v.Context(), longScanTime)
	defer cancel()

	// The filter is applied here, so that a search which is cut can go on from where it was.
	filter := audit.Query{User: view.User, Action: audit.Action(view.Action)}
	for entry, err := range v.caller.Audit(ctx, audit.Query{Before: before}) {
		isOutOfTime := view.Scanned > 0 && errors.Is(err, context.DeadlineExceeded)
		view.Cut = view.Scanned == maxAuditScanned || isOutOfTime
		if err != nil && !view.Cut {
			return err
		}
		if view.Cut || len(view.Entries) == pageSize && filter.Picks(entry) {
			view.Older = v.with("before", strconv.FormatUint(before, 10))
			break
		}
		if filter.Picks(entry) {
			view.Entries = append(view.Entries, auditRow{Listed: entry, Link: linkToTarget(entry.Entry)})
		}
		before = entry.Cursor
		view.Scanned++
	}
	return c.render(v, page{Name: "audit", Section: "audit", Title: "Audit", Body: view})
}

func linkToTarget(entry audit.Entry) string {
	switch id, notARun := engine.ParseRunID(entry.Target); {
	case entry.Action == audit.Start:
		return link("/runs", "rule", entry.Target)
	case entry.Action == audit.Send && entry.Allowed:
		return link("/events", "tag", exactly(entry.Target))
	case notARun == nil:
		return "/runs/" + id.String()
	}
	return ""
}
