package control

import (
	"context"
	"errors"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/reactor"
)

// ErrNoTarget reports a silence that names no rule, key or minion. It would
// hold back every run, which nobody should do by leaving something out.
var ErrNoTarget = Mark(Invalid, errors.New(`give a rule or a key, or a minion; the rule "*" silences everything`))

// Silences returns those that have yet to end, the first to end first.
func (c *Caller) Silences(ctx context.Context) ([]reactor.Silence, error) {
	if err := c.require(PermRead, ""); err != nil {
		return nil, err
	}
	return c.service.Reactor.Silences(ctx)
}

// AddSilence puts a silence in force in the caller's name, and returns it with its id.
func (c *Caller) AddSilence(ctx context.Context, silence reactor.Silence) (reactor.Silence, error) {
	silence.ID = ""
	return c.addSilence(ctx, silence)
}

// AddSilenceOnce is AddSilence for a request that may come again, with the same key.
func (c *Caller) AddSilenceOnce(ctx context.Context, silence reactor.Silence, key string) (reactor.Silence, error) {
	const idLength = 10 // in hex, for as many bits as a random id has
	silence.ID = event.DeriveID("silence", c.Name(), key)[:idLength]
	return c.addSilence(ctx, silence)
}

func (c *Caller) addSilence(ctx context.Context, silence reactor.Silence) (reactor.Silence, error) {
	if err := c.require(PermSilence, silence.Rule); err != nil {
		return reactor.Silence{}, err
	}
	if silence.Rule == "" && silence.Key == "" && silence.Minion == "" {
		return reactor.Silence{}, ErrNoTarget
	}
	added, err := c.driver().AddSilence(ctx, engine.Silence(silence), c.actor())
	if errors.Is(err, reactor.ErrRefused) { // for what it says, and not for how things stand
		return reactor.Silence{}, Mark(Invalid, err)
	}
	return reactor.Silence(added), err
}

// RemoveSilence lifts a silence.
func (c *Caller) RemoveSilence(ctx context.Context, id string) error {
	if err := c.require(PermSilence, id); err != nil {
		return err
	}
	return c.driver().RemoveSilence(ctx, id, c.actor())
}
