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
}

type ruleView struct {
	Viewer *control.Caller
	control.RuleDetail
	chart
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
	// History has what this instance did not see: before its start, or as a standby.
	// Failed runs are looked for apart, so that a flood of others cannot hide them.
	view := rulesView{Cut: !c.recall(v, reactor.Query{}, maxScanned, now)}
	c.recall(v, reactor.Query{Status: "failed"}, 4*pageSize, time.Time{})
	for _, rule := range rules {
		view.Rules = append(view.Rules, ruleView{Viewer: v.caller, RuleDetail: rule, chart: c.activity.chart(rule.Name, now)})
	}
	callers := map[string][]string{}
	for _, rule := range view.Rules {
		for _, flow := range rule.Flows {
			callers[flow] = append(callers[flow], rule.Name)
		}
	}
	for _, flow := range flows {
		view.Flows = append(view.Flows, flowView{Flow: flow, Callers: callers[flow.Name]})
	}
	return c.render(v, page{Name: "rules", Section: "rules", Title: "Rules", Body: view})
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
