package sls

import (
	"context"
	"fmt"

	"github.com/natron/natron/sinks"
)

// A detachedSink has the reactions of a reactor file go out without waiting, as
// they do in Salt, unless told to follow them. It also numbers those that share an id.
type detachedSink struct{ sink }

// WithoutMaster is that of sink.
func (d detachedSink) WithoutMaster() sinks.Sink {
	d.isOffline = true
	return d
}

func (d detachedSink) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	outcome, err := d.reactions(ctx, call)
	uses := map[string]int{kindRender: 1} // the run's first step has this id
	for i := range outcome.Then {
		step := &outcome.Then[i]
		uses[step.ID]++
		if n := uses[step.ID]; n > 1 {
			step.ID += fmt.Sprintf("#%d", n)
		}
		canDetach := step.Kind == "salt" || step.Kind == "runner"
		if canDetach && !call.Args.Bool("follow") {
			step.Args["wait"] = false
		}
	}
	return outcome, err
}
