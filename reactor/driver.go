package reactor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/retry"
)

// handle lets Natron's own code reach the driver, which knows who asks.
type handle = engine.Handle

// driver is the engine.Driver of a Reactor.
type driver struct{ reactor *Reactor }

func (d driver) ChangeRun(ctx context.Context, text string, cmd engine.Command) error {
	id, err := parseID(text)
	if err != nil {
		return err
	}
	cmd.Run = id
	a, err := d.reactor.ask(ctx, question{Op: opCommand, Command: cmd})
	switch {
	case err != nil:
		return err
	case a.NotOpen:
		return d.whyNotOpen(ctx, id)
	case a.Refusal != "":
		return a.refusal()
	}
	d.reactor.log.Info("asked to "+string(cmd.Action)+" a run", "run", text, "by", cmd.By.Name)
	return nil
}

// whyNotOpen explains a run that has not begun and is not in history.
func (d driver) whyNotOpen(ctx context.Context, id engine.RunID) error {
	queued, err := d.reactor.findOpen(ctx, engine.Filter{ID: id})
	if err != nil {
		return err
	}
	if queued == nil {
		return fmt.Errorf("%w: %s", ErrNoRun, id)
	}
	return refusal(fmt.Sprintf("run %s is still queued", id))
}

func (d driver) AddSilence(ctx context.Context, s engine.Silence, by audit.Actor) (engine.Silence, error) {
	r := d.reactor
	if err := Silence(s).check(r.store.Clock.Now()); err != nil {
		return s, err
	}
	s.From = s.From.UTC()
	s.ID = cmp.Or(s.ID, strings.ToLower(rand.Text()[:8]))
	s.Rule = cmp.Or(s.Rule, "*")
	s.Key = cmp.Or(s.Key, "*")
	s.Until = s.Until.UTC()
	s.By = by.Name
	s.Reason = r.clean(s.Reason)
	if err := d.do(ctx, engine.Command{Action: audit.Silence, By: by, Reason: s.Reason, Silence: s}); err != nil {
		return s, err
	}
	r.log.Info("silence added", "silence", s.ID, "rule", s.Rule, "key", s.Key, "minion", s.Minion, "defer", s.Defer, "until", s.Until, "by", s.By)
	return s, nil
}

func (d driver) RemoveSilence(ctx context.Context, id string, by audit.Actor) error {
	return d.do(ctx, engine.Command{Action: audit.Unsilence, By: by, Silence: engine.Silence{ID: id}})
}

func (d driver) do(ctx context.Context, cmd engine.Command) error {
	a, err := d.reactor.ask(ctx, question{Op: opCommand, Command: cmd})
	if err == nil && a.Refusal != "" {
		return a.refusal()
	}
	return err
}

// auditPatience is short, since the record must be readable while nobody is in charge.
const auditPatience = 3 * time.Second

var untilAudited = retry.Policy{Pause: 2 * time.Millisecond, MaxPause: 100 * time.Millisecond}

var errAuditLags = errors.New("the audit log lags")

func (d driver) AwaitAudit(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, auditPatience)
	defer cancel()
	last, err := d.reactor.cfg.Bus.Last(ctx)
	if err != nil {
		return
	}
	lags := func(err error) bool { return errors.Is(err, errAuditLags) }
	_ = untilAudited.Do(ctx, lags, func() error { // what is there is shown anyway
		a, err := d.reactor.ask(ctx, question{Op: opFlushAudit})
		if err == nil && (a.Stats.Cursor < last || a.Stats.Unaudited > 0) {
			return errAuditLags
		}
		return err
	})
}
