package console

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/reactor"
)

// A change to many runs takes three pages. The list posts a selection, and the answer
// asks to confirm it. That posts the very ids which it has counted, and leads to a report.

// A bulkAction is what can be done to many runs at once.
type bulkAction struct {
	// Name is also that of its permission.
	Name       string
	Verb, Past string
	Effect     string
	// statuses are those of the runs that it is for.
	statuses []string
}

var bulkActions = []bulkAction{
	{
		Name: "retry", Verb: "Retry", Past: "Retried",
		Effect:   "Each goes on from the step that failed, under its rule as it is now.",
		statuses: []string{"failed"},
	},
	{
		Name: "dismiss", Verb: "Dismiss", Past: "Dismissed",
		Effect:   "Each becomes cancelled, and cannot be retried after that.",
		statuses: []string{"failed"},
	},
	{
		Name: "cancel", Verb: "Cancel", Past: "Cancelled",
		Effect:   "Each ends, with its parts. A Salt job that has begun goes on.",
		statuses: []string{"queued", "running", "waiting"},
	},
}

// fitsList reports whether a list with a status, which may be empty, can have runs for the action.
func (a bulkAction) fitsList(status string) bool {
	return status == "" || slices.Contains(a.statuses, status)
}

// bulkActionsFor returns those that a caller is offered on a list with a status.
func bulkActionsFor(caller *control.Caller, status string) []bulkAction {
	return slices.DeleteFunc(slices.Clone(bulkActions), func(a bulkAction) bool {
		return !a.fitsList(status) || !caller.May(control.Permission(a.Name))
	})
}

// isSelectable reports whether any of the actions is for a run.
func isSelectable(run reactor.Run) bool {
	return !run.Over() || run.Status == "failed" && run.Parent == ""
}

// A bulkRequest is a visit to a route of one action.
type bulkRequest struct {
	visit
	shown  bulkAction
	action control.Action
}

func readBulkRequest(v visit) (bulkRequest, error) {
	i := slices.IndexFunc(bulkActions, func(a bulkAction) bool { return a.Name == v.PathValue("action") })
	if i < 0 {
		return bulkRequest{}, errNoPage
	}
	action, err := control.ParseAction(bulkActions[i].Name)
	return bulkRequest{visit: v, shown: bulkActions[i], action: action.Because(v.text("reason"))}, err
}

func (r bulkRequest) ids() []string { return strings.Fields(strings.Join(r.PostForm["run"], " ")) }

// A bulkView is a change to confirm, or the report of one.
type bulkView struct {
	Action bulkAction
	// Count is of the runs that are ready or done, and Total of all.
	Count, Total int
	Groups       []outcomeGroup
	// Ungrouped counts the runs of the groups that are not shown.
	Ungrouped  int
	Incomplete string
	// Filters are those of the list, and Back leads there.
	Filters []field
	Back    string
	// IDs are those of the runs that are ready, with spaces between.
	IDs string
	// AsOf is when they were picked. One that has been retried since is then left alone.
	AsOf string
}

func (r bulkRequest) view(change control.BulkChange, wanted control.Outcome) bulkView {
	view := bulkView{Action: r.shown, Count: len(change.IDs(wanted)), Incomplete: change.Incomplete, Filters: r.given(runFilters...)}
	view.Total = len(change.Runs)
	view.Groups, view.Ungrouped = groupByOutcome(change.Runs)
	view.Back = linkWith("/runs", view.Filters)
	return view
}

func (c *console) previewBulk(v visit) error {
	r, err := readBulkRequest(v)
	if err != nil {
		return err
	}
	var preview control.BulkChange
	if v.PostForm.Has("all") {
		preview, err = r.pickAll()
	} else {
		preview, err = v.caller.PreviewRuns(v.Context(), r.ids(), r.action)
	}
	if err != nil {
		return err
	}
	view := r.view(preview, control.OutcomeReady)
	view.IDs = strings.Join(preview.IDs(control.OutcomeReady), " ")
	view.AsOf = preview.AsOf.Format(time.RFC3339Nano)
	return c.render(v, page{Name: "bulk", Section: "runs", Title: r.shown.Verb + " runs", Body: view})
}

// pickAll previews the action on all that the list's filter picks. Control knows
// neither a glob on keys nor a status, so those narrow what it finds.
func (r bulkRequest) pickAll() (control.BulkChange, error) {
	filter := readFilter(r.visit)
	q := filter.runQuery()
	if err := filter.check(); err != nil {
		return control.BulkChange{}, err
	}
	if q.Parent != "" {
		return control.BulkChange{}, invalid("the parts of a run are selected one by one, or by the page")
	}
	picks := control.RunFilter{Rule: q.Rule, Minion: q.Minion, Since: q.Since, Until: q.Until}
	if picks.Until.IsZero() { // control takes no filter at all for a slip, and this one is yet to be confirmed
		picks.Until = time.Now()
	}
	preview, err := r.caller.PickRuns(r.Context(), picks, r.action)
	if err != nil {
		return preview, err
	}
	hasStatus, err := r.runsWithStatus(q)
	key := filterPattern(r.text("key"))
	preview.Runs = slices.DeleteFunc(preview.Runs, func(run control.RunChange) bool {
		return !glob.Match(key, run.Key) || !hasStatus(run.ID)
	})
	return preview, err
}

// runsWithStatus returns a test of whether a run that control has picked has the query's status.
func (r bulkRequest) runsWithStatus(q reactor.Query) (hasStatus func(id string) bool, err error) {
	if q.Status == "" || q.Status == "failed" || !r.shown.fitsList(q.Status) {
		return func(string) bool { return r.shown.fitsList(q.Status) }, nil
	}
	listed := map[string]bool{}
	hasStatus = func(id string) bool { return listed[id] }
	for run, err := range r.caller.Runs(r.Context(), q) {
		if err != nil {
			return hasStatus, err
		}
		listed[run.ID] = true
	}
	return hasStatus, nil
}

func (c *console) changeBulk(v visit) error {
	r, err := readBulkRequest(v)
	if err != nil {
		return err
	}
	asOf, _ := time.Parse(time.RFC3339Nano, v.text("as_of")) // without it, the runs are taken as they are
	change, err := v.caller.ChangeRuns(v.Context(), r.ids(), r.action.AsOf(asOf))
	if err != nil {
		return err
	}
	return v.goTo("/bulk/" + c.reports.add(r.view(change, control.OutcomeDone)))
}

var errNoReport = control.Mark(control.NotFound,
	errors.New("this instance does not have that report, or no longer: the audit record lists each run that was changed"))

func (c *console) showReport(v visit) error {
	view, isKept := c.reports.find(v.PathValue("id"))
	if !isKept {
		return errNoReport
	}
	return c.render(v, page{Name: "report", Section: "runs", Title: view.Action.Past + " runs", Body: view})
}

const maxReports = 100

// reports keeps the latest, so that each has an address, and reloading one changes
// no run again. The zero value is ready for use.
type reports struct {
	mu     sync.Mutex
	latest []report
}

type report struct {
	id   string
	view bulkView
}

func (r *reports) add(view bulkView) (id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id = rand.Text()
	r.latest = append(r.latest, report{id: id, view: view})
	r.latest = slices.Delete(r.latest, 0, max(len(r.latest)-maxReports, 0))
	return id
}

func (r *reports) find(id string) (view bulkView, isKept bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, kept := range r.latest {
		if kept.id == id {
			return kept.view, true
		}
	}
	return bulkView{}, false
}
