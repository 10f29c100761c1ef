package retry_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/internal/retry"
)

func TestAttemptsArePaced(t *testing.T) {
	const s = time.Second
	for name, tc := range map[string]struct {
		policy retry.Policy
		want   []time.Duration
	}{
		"evenly, until the context ends": {retry.Policy{Pause: 7 * s}, []time.Duration{0, 7 * s, 14 * s}},
		"doubling up to a limit":         {retry.Policy{Pause: 2 * s, MaxPause: 5 * s}, []time.Duration{0, 2 * s, 6 * s, 11 * s, 16 * s}},
		"until patience is used up":      {retry.Policy{Pause: 2 * s, Patience: 3 * s}, []time.Duration{0, 2 * s, 4 * s}},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 20*s)
			defer cancel()
			began := time.Now()
			var got []time.Duration
			for range tc.policy.Attempts(ctx) {
				got = append(got, time.Since(began))
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("%s: attempts at %v, want %v", name, got, tc.want)
			}
		})
	}
}

func TestDoStopsAtAnErrorThatIsNotTransient(t *testing.T) {
	errBusy := errors.New("busy")
	errDenied := errors.New("denied")
	answers := []error{errBusy, errBusy, errDenied, nil}
	isBusy := func(err error) bool { return errors.Is(err, errBusy) }
	err := retry.Policy{}.Do(t.Context(), isBusy, func() error {
		answer := answers[0]
		answers = answers[1:]
		return answer
	})
	if !errors.Is(err, errDenied) || len(answers) != 1 {
		t.Errorf("got %v with %d answers left, want denied with 1", err, len(answers))
	}
}
