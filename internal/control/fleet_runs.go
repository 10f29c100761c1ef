package control

import (
	"context"

	"github.com/natron/natron/reactor"
)

// SearchRuns is Outlines for one page. It tells if the runs that only targeted a
// minion are missing, which Runs and Outlines cannot.
func (c *Caller) SearchRuns(ctx context.Context, q reactor.Query, paging Paging) (Page[reactor.Outline], error) {
	if err := c.require(PermRead, ""); err != nil {
		return Page[reactor.Outline]{}, err
	}
	q.After = paging.Cursor
	return despiteIndexFault(func() (Page[reactor.Outline], error) {
		page := Page[reactor.Outline]{Incomplete: c.whyRunsMayLack(ctx, q)}
		for run, err := range c.service.Reactor.Outlines(ctx, q) {
			if err != nil {
				return Page[reactor.Outline]{}, invalidIfRefused(err)
			}
			page.Items = append(page.Items, run)
			if paging.isFull(len(page.Items)) {
				page.Next = run.Cursor // to see whether another follows could take a scan of all history
				break
			}
		}
		return page, nil
	})
}

// RunsIncomplete says why Runs and Outlines may lack something for q just now, or "".
func (c *Caller) RunsIncomplete(ctx context.Context, q reactor.Query) (string, error) {
	if err := c.require(PermRead, ""); err != nil {
		return "", err
	}
	return c.whyRunsMayLack(ctx, q), nil
}

func (c *Caller) whyRunsMayLack(ctx context.Context, q reactor.Query) string {
	if q.Minion == "" && q.After == "" || c.service.Fleet == nil {
		return ""
	}
	_, why := c.service.Fleet.Index(ctx)
	return why
}

// invalidIfRefused is for the error of a query, which is refused only for what it says.
func invalidIfRefused(err error) error {
	if KindOf(err) == Conflict {
		return Mark(Invalid, err)
	}
	return err
}
