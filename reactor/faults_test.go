package reactor

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/sinks"
)

// A clumsyCourier panics when told to, and fails to take the first news of a run's end.
type clumsyCourier struct {
	ledger sinks.Ledger
	told   atomic.Int64
}

func (*clumsyCourier) Kind() sinks.Kind {
	return sinks.Kind{Name: "post", Keys: []sinks.Key{{Name: "panic", Type: sinks.Bool}}}
}

func (c *clumsyCourier) Open(_ map[string]json.RawMessage, ledger sinks.Ledger) error {
	c.ledger = ledger
	return nil
}

func (*clumsyCourier) Deliver(context.Context) {}

func (c *clumsyCourier) Do(ctx context.Context, call sinks.Call) (sinks.Outcome, error) {
	if call.Args.Bool("panic") {
		panic("a bug")
	}
	return sinks.Outcome{}, c.ledger.Commit(ctx, nil, sinks.Receipt{Run: call.Run.ID, Step: call.Step})
}

func (c *clumsyCourier) End(context.Context, sinks.End) error {
	if c.told.Add(1) == 1 {
		return errors.New("not now")
	}
	return nil
}

func TestCourierThatFailsToTakeARunsEndIsToldAgain(t *testing.T) {
	courier := &clumsyCourier{}
	r := newRigWith(t, bus.Options{}, "rules: [{name: r, on: go, steps: [post: {}]}]", courier)
	r.reach("succeeded", "go", "")
	r.filed()
	if told := courier.told.Load(); told != 2 || !strings.Contains(r.logged.String(), "post: not now") {
		t.Errorf("it was told %d times, and the log is:\n%s", told, r.logged.String())
	}
}

func TestPanicFailsItsStepAndIsLoggedWithItsStack(t *testing.T) {
	r := newRigWith(t, bus.Options{}, "rules: [{name: r, on: go, steps: [post: {panic: true}]}]", &clumsyCourier{})
	run := r.show(r.reach("failed", "go", ""))
	if !strings.Contains(run.Reason, "the step panicked: a bug") || !strings.Contains(r.logged.String(), "(*clumsyCourier).Do") {
		t.Errorf("the reason is %q, and the log is:\n%s", run.Reason, r.logged.String())
	}
}

func TestRetryOfARunThatFailedInItsConditionReadsItsEvent(t *testing.T) {
	r := newRigWith(t, bus.Options{}, "rules: [{name: r, on: go, if: data.text + 1 > 0, steps: [say: {text: a}]}]")
	id := r.reach("failed", "go", "x")
	r.filed()
	if err := r.Retry(t.Context(), id, ""); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "still fails") {
		t.Errorf("under the same rule, the retry gave %v", err)
	}
	r.text = "rules: [{name: r, on: go, steps: [say: {text: a}]}]"
	r.restart()
	must(t, r.Retry(t.Context(), id, ""))
	r.wantSaid(id, "a")
}
