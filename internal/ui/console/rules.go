package console

import (
	"context"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/reactor"
)

type rulesView struct {
	Rules []ruleView
	Flows []flowView
	Cut   bool

	Search, Sort string
	Orders       []ruleOrder
	// Total counts the rules in use, and Peak the runs of the tallest bar in any chart.
	Total, Peak int
}

type ruleView struct {
	Viewer *control.Caller
	control.RuleDetail
	chart
	Files []control.ReactorFile
}

// EventsOn leads to the events that one of the rule's globs listens to.
func (ruleView) EventsOn(tag string) string {
	if hasWildcard(tag) {
		return link("/events", "tag", tag)
	}
	return link("/events", "tag", exactly(tag))
}

type flowView struct {
	control.Flow
	// Callers are the rules that call it, directly or not.
	Callers []string
}

func (c *console) listRules(v visit) error {
	now := time.Now()
	rules, err := v.caller.RuleDetails(now)
	if err != nil {
		return err
	}
	flows, err := v.caller.Flows()
	if err != nil {
		return err
	}
	files, err := v.caller.ReactorFiles()
	if err != nil {
		return err
	}
	view := rulesView{Search: v.text("q"), Sort: v.text("sort"), Orders: ruleOrders, Total: len(rules)}
	view.Cut = !c.recallAll(v, now)

	var shown []string
	callers := map[string][]string{}
	for _, rule := range rules {
		for _, flow := range rule.Flows {
			callers[flow] = append(callers[flow], rule.Name)
		}
		row := ruleView{Viewer: v.caller, RuleDetail: rule, Files: files[rule.Name]}
		if row.fits(view.Search) {
			view.Rules = append(view.Rules, row)
			shown = append(shown, rule.Name)
		}
	}
	var charts []chart
	charts, view.Peak = c.activity.charts(shown, now)
	for i := range view.Rules {
		view.Rules[i].chart = charts[i]
	}
	sortRules(view.Rules, view.Sort)
	for _, flow := range flows {
		if anyFits(view.Search, flow.Name, flow.File, flow.Source) || anyFits(view.Search, callers[flow.Name]...) {
			view.Flows = append(view.Flows, flowView{Flow: flow, Callers: callers[flow.Name]})
		}
	}
	return c.render(v, page{Name: "rules", Section: "rules", Title: "Rules", Body: view})
}

// recallAll reads from history what this instance did not see: before its start, or as a standby.
func (c *console) recallAll(v visit, now time.Time) (complete bool) {
	if v.isRefresh() { // the page's first showing has read further
		return c.recall(v, reactor.Query{}, maxScanned/10, now)
	}
	// Failed runs are looked for apart, so that a flood of others cannot hide them.
	c.recall(v, reactor.Query{Status: "failed"}, 4*pageSize, time.Time{})
	return c.recall(v, reactor.Query{}, maxScanned, now)
}

// recall adds stored runs to the activity, and reports whether it saw all that ended in the day before now.
func (c *console) recall(v visit, q reactor.Query, limit int, now time.Time) (complete bool) {
	ctx, cancel := context.WithTimeout(v.Context(), scanTime)
	defer cancel()
	var stored Activity
	defer c.activity.merge(&stored)
	for run, err := range v.caller.Runs(ctx, q) {
		limit--
		if err != nil || limit < 0 {
			return complete
		}
		if run.Over() {
			// Older runs add nothing to a chart, but say when a quiet rule last ran.
			complete = complete || now.Sub(run.Ended) > slots*slotSpan
			stored.RunEnded(run)
		}
	}
	return true
}
