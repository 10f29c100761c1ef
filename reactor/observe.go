package reactor

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/engine/step"
)

// A runObserver tells the log, and the Config's Observer, what runs do.
type runObserver struct {
	log    *slog.Logger
	clean  func(string) string
	public Observer // may be nil
}

func (o runObserver) taskDone(ctx context.Context, report engine.Report, took time.Duration) {
	s := report.Task.Step()
	if s != nil && o.public != nil {
		o.public.SinkCalled(s.Kind, took, report.Err)
	}
	level, message := describeTask(report)
	if !o.log.Enabled(ctx, level) {
		return
	}
	attrs := runAttrs(report.Task.Run)
	if s != nil {
		attrs = append(attrs, slog.String("step", s.ID))
	}
	if report.Err != nil {
		attrs = append(attrs, slog.String("error", o.clean(report.Err.Error())))
	}
	if panicked, ok := errors.AsType[*step.PanicError](report.Err); ok {
		attrs = append(attrs, slog.String("stack", string(panicked.Stack)))
	}
	o.log.LogAttrs(ctx, level, message, attrs...)
}

func describeTask(report engine.Report) (slog.Level, string) {
	s := report.Task.Step()
	_, hasPanicked := errors.AsType[*step.PanicError](report.Err)
	switch {
	case hasPanicked:
		return slog.LevelError, "a sink panicked"
	case s == nil && report.Err != nil:
		return slog.LevelWarn, "a sink could not take the news of a run's end, and will be told again"
	case s == nil:
		return slog.LevelDebug, "sinks told of a run's end"
	case report.Unreachable && s.Attempt.Misses == 0:
		return slog.LevelWarn, "step got no answer, and will keep trying"
	}
	return slog.LevelDebug, "step called"
}

func (o runObserver) runEnded(ctx context.Context, run *engine.Run) {
	level := slog.LevelInfo
	if run.Status == engine.Failed {
		level = slog.LevelError
	}
	if o.log.Enabled(ctx, level) {
		_ = o.log.Handler().Handle(ctx, endRecord(run, level)) // a Logger ignores the error too
	}
	if o.public != nil {
		o.public.RunEnded(outline(run))
	}
}

// endRecord has no source line, since a Logger takes a third of its time to find that.
func endRecord(run *engine.Run, level slog.Level) slog.Record {
	record := slog.NewRecord(time.Now(), level, "run "+string(run.Status), 0)
	record.AddAttrs(runAttrs(run)...)
	if run.Reason != "" {
		record.AddAttrs(slog.String("reason", run.Reason))
	}
	return record
}

// A childObserver is an Observer that also wants to hear of child runs.
type childObserver interface{ ChildEnded(Run) }

// filing gets the runs that go to history, which is when a child counts as ended.
func (o runObserver) filing(runs []*engine.Run) {
	observer, wantsChildren := o.public.(childObserver)
	for _, run := range runs {
		if wantsChildren && run.ID.IsChild() {
			observer.ChildEnded(outline(run))
		}
	}
}

func runAttrs(run *engine.Run) []slog.Attr {
	return []slog.Attr{
		slog.String("run", run.ID.String()),
		slog.String("rule", run.Rule),
		slog.String("key", run.ShownKey()),
		slog.String("event", run.LastEvent().ID),
	}
}
