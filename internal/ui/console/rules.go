package console

import (
	"context"
	"encoding/json"
	"time"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
)

type rulesView struct {
	Rules []ruleView
	Cut   bool
}

type ruleView struct {
	*ruleset.Rule
	chart
	Due    time.Time // of a scheduled rule
	Source string
}

func (c *console) listRules(v visit) error {
	now := time.Now()
	// History has what this instance did not see: before its start, or as a standby.
	// Failed runs are looked for apart, so that a flood of others cannot hide them.
	view := rulesView{Cut: !c.recall(v.Context(), reactor.Query{}, maxScanned, now)}
	c.recall(v.Context(), reactor.Query{Status: "failed"}, 4*pageSize, time.Time{})
	for _, rule := range ruleset.Of(c.Reactor.Rules()).Rules() {
		var saved struct{ YAML string }
		_ = json.Unmarshal(rule.Save(), &saved) // it was just encoded; a reactor file has no YAML here
		source := mask.Text(store.Of(c.Bus).Scrubber.Text(saved.YAML))
		view.Rules = append(view.Rules, ruleView{rule, c.activity.chart(rule.Name, now), rule.Next(now), source})
	}
	return c.render(v, page{Name: "rules", Section: "rules", Title: "Rules", Body: view})
}

// recall adds stored runs to the activity, and reports whether it saw all that ended in the day before now.
func (c *console) recall(ctx context.Context, q reactor.Query, limit int, now time.Time) (complete bool) {
	ctx, cancel := context.WithTimeout(ctx, scanTime)
	defer cancel()
	var stored Activity
	defer c.activity.merge(&stored)
	for run, err := range c.Reactor.Runs(ctx, q) {
		if limit--; err != nil || limit < 0 {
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
