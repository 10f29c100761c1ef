package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
)

const (
	// MaxDepth is how far down a chain of runs a rule may come round again, unless
	// it has a max_depth. Salt sets no limit, so a reactor file gets more room.
	MaxDepth       = 8
	maxScriptDepth = 128

	// A loop is widening once it has grown by more than half at maxGrowths of its
	// stages, or at one fewer and to maxWidth runs.
	maxGrowths = 3
	maxWidth   = 1000
)

// A chain is all the runs that one run has led to. Only those count that have
// begun some work, so it is known from the table of jobs, and lasts as long.
type chain struct {
	// widths has, by depth, how many runs were of a rule that had led to them.
	widths     map[int]int
	isWidening bool
	announced  []string // the rules whose loop has been
	isPartial  bool     // its first runs are forgotten
}

// A link is one run of a chain.
type link struct {
	chain *chain
	rules []string // its own, and those of the runs that led to it
	jobs  int      // how many in the table name it
}

// links has the runs of all chains, by id.
type links map[string]*link

// linkOf returns the key of a run's link. A child counts as the run at its top.
func linkOf(run *event.Cause) string {
	id, err := ParseRunID(run.Run)
	if err != nil || !id.IsChild() {
		return run.Run
	}
	return id.Top().String()
}

func (ls links) add(job Job) {
	if job.Parent == nil {
		return
	}
	parent := ls[linkOf(job.Parent)]
	if parent == nil {
		begun := &chain{widths: map[int]int{}, isPartial: job.Parent.Depth > 1}
		parent = &link{chain: begun, rules: []string{job.Parent.Rule}}
		ls[linkOf(job.Parent)] = parent
	}
	parent.jobs++
	if ls[linkOf(job.Cause)] == nil {
		ls[linkOf(job.Cause)] = parent.extend(job.Cause)
	}
	ls[linkOf(job.Cause)].jobs++
	if job.EndsLoop {
		parent.chain.announced = append(parent.chain.announced, job.Cause.Rule)
	}
}

func (ls links) remove(job Job) {
	if job.Parent == nil {
		return
	}
	for _, run := range []string{linkOf(job.Parent), linkOf(job.Cause)} {
		ls[run].jobs--
		if ls[run].jobs == 0 {
			delete(ls, run)
		}
	}
}

// extend returns the link of a run that l's has led to.
func (l *link) extend(run *event.Cause) *link {
	if !slices.Contains(l.rules, run.Rule) {
		return &link{chain: l.chain, rules: append(slices.Clip(l.rules), run.Rule)}
	}
	l.chain.count(run.Depth)
	return &link{chain: l.chain, rules: l.rules}
}

func (c *chain) count(depth int) {
	c.widths[depth]++
	if c.isWidening || c.widths[depth] <= maxGrowths {
		return
	}
	growths := 0
	width := 1
	for _, depth := range slices.Sorted(maps.Keys(c.widths)) {
		if 2*c.widths[depth] > 3*width {
			growths++
			width = c.widths[depth]
		}
	}
	c.isWidening = growths >= maxGrowths || growths == maxGrowths-1 && width >= maxWidth
}

// comesRound reports whether p's rule is among those that led to it, or may be.
func (e *Engine) comesRound(p pending) bool {
	parent := e.jobs.links[linkOf(p.cause)]
	return parent == nil || parent.chain.isPartial || slices.Contains(parent.rules, p.version.name)
}

func (e *Engine) isTooDeep(p pending) bool {
	rule := p.version.limits()
	depth := depthAfter(p.cause)
	switch {
	case rule.MaxDepth > 0:
		return depth > rule.MaxDepth
	case rule.IsScript():
		return depth > maxScriptDepth && e.comesRound(p)
	}
	return depth > MaxDepth && e.comesRound(p)
}

func (e *Engine) widensLoop(p pending) bool {
	if p.cause == nil {
		return false
	}
	parent := e.jobs.links[linkOf(p.cause)]
	return parent != nil && parent.chain.isWidening && slices.Contains(parent.rules, p.version.name)
}

const whyWidening = "the rule keeps leading to more runs of itself, stage after stage"

func (e *Engine) stopLoop(c *candidate) bool {
	var why string
	switch {
	case isLoopNews(c.event): // it comes from the end of its chain, and must still get through
		return false
	case e.isTooDeep(c.pending):
		why = fmt.Sprintf("a chain of %d runs, each caused by the one before, led here", c.cause.Depth)
	case e.widensLoop(c.pending):
		why = whyWidening
	default:
		return false
	}
	e.open(c.pending, func(run *openRun) { e.endLoop(run, why) })
	return true
}

// endLoop skips a run, and announces that once for each chain and rule.
func (e *Engine) endLoop(run *openRun, why string) {
	cause := run.Cause
	e.end(run, Skipped, fmt.Sprintf("loop: %s; the last was %s of rule %s", why, cause.Run, cause.Rule))
	parent := e.jobs.links[linkOf(cause)]
	if parent != nil && slices.Contains(parent.chain.announced, run.Rule) {
		return
	}
	tag := ruleTag(run.Rule, "loop")
	e.announce(run, tag, cause, map[string]any{"depth": cause.Depth})
	job := e.jobOf(run, JobName{Text: run.IdempotencyKey(tag, 0)})
	job.EndsLoop = true
	e.addJob(job)
}

func isLoopNews(ev event.Event) bool {
	return ev.Source == event.SourceNatron && glob.Match(ruleTag("*", "loop"), ev.Tag)
}
