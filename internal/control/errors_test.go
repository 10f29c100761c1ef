package control

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/reactor"
)

func TestKindOf(t *testing.T) {
	for _, test := range []struct {
		err  error
		want Kind
	}{
		{errors.New("never seen before"), Internal},
		{store.ErrUnreadable, Internal},
		{errors.Join(reactor.ErrUnavailable, store.ErrUnreadable), Internal},
		{store.ErrUnavailable, Transient},
		{store.ErrFull, Transient},
		{reactor.ErrUnavailable, Transient},
		{context.Canceled, Transient},
		{context.DeadlineExceeded, Transient},
		{reactor.ErrNoRun, NotFound},
		{event.ErrGone, NotFound},
		{ErrNoEvent, NotFound},
		{reactor.ErrRefused, Conflict},
		{Mark(Invalid, reactor.ErrRefused), Invalid},
		{Mark(Invalid, event.ErrTooLarge), TooLarge},
	} {
		wrapped := fmt.Errorf("ask: %w", test.err)
		if got := KindOf(wrapped); got != test.want {
			t.Errorf("%v: got kind %d, want %d", wrapped, got, test.want)
		}
	}
}
