package console

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/reactor"
)

// longScanTime is for someone who has seen a scan cut, and asked for more.
const longScanTime = 25 * time.Second

type runList struct {
	Runs []reactor.Run
	// Older leads to the next page. Further, if the scan was cut, leads to a longer one.
	Older, Further string
	// Newest leads back to the first page, from a later one.
	Newest string
	// HasMore says that the page is full, and another run follows.
	HasMore bool
	// Cut says that a bound ended the scan, and Expired that the runs' event is past retention.
	Cut, Expired bool
	// Long marks a scan that costs too much to be kept fresh.
	Long     bool
	Searched time.Time
	// Selectable gives boxes to the rows, for the form "selection".
	Selectable bool
}

// Minions has the short forms of those of the runs.
func (list runList) Minions() shortNames {
	return shortenBy(list.Runs, func(run reactor.Run) string { return run.Minion })
}

// scanRuns fills a page with the runs that follow the one named by "after".
//
// The reactor passes over what a query rejects without yielding, so only time can bound that.
func (c *console) scanRuns(v visit, q reactor.Query) (runList, error) {
	long := v.Form.Has("long")
	patience := scanTime
	limit := maxScanned
	if long {
		patience = longScanTime
		limit = 100 * maxScanned
	}
	ctx, cancel := context.WithTimeout(v.Context(), patience)
	defer cancel()
	runs, after := resumeRuns(ctx, v, q)
	list, err := pickRuns(runs, after, filterPattern(v.text("key")), limit)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		list.Cut = true
		err = nil
	}
	if list.HasMore {
		list.Older = v.with("after", bookmarkOf(list.Runs[pageSize-1]).String())
	}
	if list.Cut && !long {
		list.Further = v.with("long", "1")
	}
	if v.text("after") != "" {
		list.Newest = v.without("after", "long")
	}
	list.Long = long
	list.Searched = time.Now()
	return list, err
}

// pickRuns fills a page with the runs that fit the glob key, and looks at no more than limit.
func pickRuns(runs iter.Seq2[reactor.Run, error], after, key string, limit int) (list runList, err error) {
	scanned := 0
	for run, err := range runs {
		scanned++
		if err != nil || scanned > limit {
			list.Cut = err == nil
			return list, err
		}
		switch {
		case after != "":
			if run.ID == after {
				after = ""
			}
		case !fitsKeyOrLabel(key, run):
		case len(list.Runs) == pageSize:
			list.HasMore = true
			return list, nil
		default:
			list.Runs = append(list.Runs, run)
		}
	}
	return list, nil
}

func fitsKeyOrLabel(pattern string, run reactor.Run) bool {
	return glob.Match(pattern, run.Key) || run.Label != "" && glob.Match(pattern, run.Label)
}

// with returns the visit's address with one parameter set.
func (v visit) with(name, value string) string {
	query := v.URL.Query()
	query.Set(name, value)
	return v.URL.EscapedPath() + "?" + query.Encode()
}

// without returns the visit's address with some parameters left out.
func (v visit) without(names ...string) string {
	query := v.URL.Query()
	for _, name := range names {
		query.Del(name)
	}
	return strings.TrimSuffix(v.URL.EscapedPath()+"?"+query.Encode(), "?")
}

// runFilters name all that narrows a list of runs.
var runFilters = []string{"status", "rule", "key", "parent", "minion", "since", "until", "zone"}

// runQuery has all of the filter but its glob on keys.
func (f filterForm) runQuery() reactor.Query {
	return reactor.Query{
		Rule:   f.visit.text("rule"),
		Status: f.visit.text("status"),
		Parent: f.visit.text("parent"),
		Minion: f.minion,
		Since:  f.since,
		Until:  f.until,
	}
}

type runsView struct {
	runList
	reactor.Query
	Filter          filterForm
	Filters         []field
	Statuses, Rules []string
	Actions         []bulkAction
	Incomplete      string
}

// WithStatus leads to the same list under another status.
func (view runsView) WithStatus(status string) string {
	others := slices.DeleteFunc(slices.Clone(view.Filters), func(f field) bool { return f.Name == "status" })
	return linkWith("/runs", append(others, field{Name: "status", Text: status}))
}

func (c *console) listRuns(v visit) (err error) {
	view := runsView{Filter: readFilter(v), Filters: v.given(runFilters...), Statuses: reactor.Statuses()}
	view.Query = view.Filter.runQuery()
	view.Actions = bulkActionsFor(v.caller, view.Status)
	rules, err := v.caller.Rules()
	if err != nil {
		return err
	}
	for _, rule := range rules {
		view.Rules = append(view.Rules, rule.Name)
	}
	if view.Rule != "" && !slices.Contains(view.Rules, view.Rule) {
		view.Rules = append(view.Rules, view.Rule) // it has been removed, and its runs have not
	}
	slices.Sort(view.Rules)
	if view.Filter.IsValid() {
		view.Incomplete, err = v.caller.RunsIncomplete(v.Context(), view.Query)
		if err != nil {
			return err
		}
		view.runList, err = c.scanRuns(v, view.Query)
		if err != nil {
			return err
		}
	}
	view.Selectable = len(view.Actions) > 0
	return c.render(v, page{Name: "runs", Section: "runs", Title: "Runs", Status: view.Filter.status(), Body: view})
}

func (c *console) showRun(v visit) error {
	run, err := v.caller.RunSummary(v.Context(), v.PathValue("id"))
	if err != nil {
		return err
	}
	view := newTimeline(run, time.Now())
	view.Viewer = v.caller
	view.Questions = openQuestions(run, v.caller)
	rule, _ := v.caller.Rule(run.Rule) // it may have been removed
	view.WindowIsClosed = rule.Window != nil && !rule.Window.ClosedUntil.IsZero()
	return c.render(v, page{Name: "run", Section: "runs", Title: run.Rule + " " + run.ID, Body: view})
}

func (c *console) changeRun(v visit) error {
	action, err := control.ParseAction(v.PathValue("action"))
	if err != nil {
		return errNoPage
	}
	action, err = action.With(reactor.RetryOptions{All: v.PostForm.Has("all"), Now: v.PostForm.Has("now")})
	if err != nil {
		return err
	}
	action, err = action.Because(v.text("reason")).For(v.text("question"), "")
	if err != nil {
		return err
	}
	if err := v.caller.ChangeRun(v.Context(), v.PathValue("id"), action); err != nil {
		return err
	}
	shown := cmp.Or(v.text("back"), v.PathValue("id")) // a child is answered on the page of a run above it
	return v.goTo("/runs/" + url.PathEscape(shown))
}
