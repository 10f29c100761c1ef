// Package worker runs runners, and renders reactor files, in a process that has Salt loaded.
//
// The master starts that process, through one call on its request port, from the Python
// in this package. It forks for each call. It outlives Natron, and ends with the master,
// after an hour, or once anything that it has loaded has changed.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/natron/natron/internal/salt/wire"
)

// maxCalls is how many runners are at work at once, and how many renders. Salt's
// reactor has as many threads.
const maxCalls = 10

// ErrDeclined says that a call has not begun and never will, so the request port can have it.
var ErrDeclined = errors.New("the worker has not taken the call")

// A Worker is the way to one master's worker. It is safe for concurrent use.
type Worker struct {
	config  *wire.Config
	starter *wire.Client
	socket  string
	claims  string // the folder of claims.py
	runners chan struct{}
	renders chan struct{}
	health  health
}

// New returns a Worker that declines every call until Enable.
func New(config *wire.Config) *Worker {
	return &Worker{
		config:  config,
		starter: wire.NewClient(config),
		socket:  filepath.Join(config.SockDir, "natron_worker.ipc"),
		claims:  filepath.Join(config.CacheDir, "natron_calls"),
		runners: make(chan struct{}, maxCalls),
		renders: make(chan struct{}, maxCalls),
	}
}

// Enable has the worker take calls, and start at the first. It must come before any other use.
func (w *Worker) Enable(log *slog.Logger) {
	w.health.isEnabled = true
	w.health.log = log
}

// Close lets go of the master. The worker's process, and its calls, go on.
func (w *Worker) Close() {
	w.health.abandonStart()
	w.starter.Close()
}

// Launch is the LaunchRunner of a wire.Client, but starts no runner whose ticket has been
// used before. A ticket is random letters and digits.
func (w *Worker) Launch(ctx context.Context, call wire.Call, ticket string, patience time.Duration) (wire.Launch, error) {
	if ticket == "" { // an earlier release has begun the step
		return wire.Launch{}, ErrDeclined
	}
	if jid, err := w.claimant(ticket); err == nil {
		return wire.Launch{JID: jid, IsRepeat: true}, nil
	}
	c, release, err := w.request(ctx, w.runners, map[string]any{"op": "launch", "ticket": ticket}, call)
	if err != nil {
		return wire.Launch{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	got, err := c.awaitAnswer(ctx)
	go func() {
		defer release()
		defer c.Close()
		c.awaitEnd(wire.RunnerHold)
	}()

	switch {
	case isTimeout(err): // it may yet begin
		return wire.Launch{JID: c.greeting.JID, IsQuiet: errors.Is(ctx.Err(), context.DeadlineExceeded)}, nil
	case err != nil:
		return w.afterHangUp(ticket, c.greeting.JID)
	case got.Refusal != "":
		return wire.Launch{}, w.decline(errors.New(got.Refusal))
	}
	return wire.Launch{JID: got.JID, IsRepeat: got.JID != c.greeting.JID}, nil
}

// afterHangUp finds out how far a call had come when its process ended.
func (w *Worker) afterHangUp(ticket, jid string) (wire.Launch, error) {
	claimant, err := w.claimant(ticket)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return wire.Launch{}, w.decline(errors.New("a call's process has ended before the call began"))
	case err == nil && claimant != jid:
		return wire.Launch{JID: claimant, IsRepeat: true}, nil
	}
	return wire.Launch{JID: jid, IsQuiet: true}, nil
}

// claimant returns the jid of the runner that has used a ticket.
func (w *Worker) claimant(ticket string) (string, error) {
	return os.Readlink(filepath.Join(w.claims, ticket))
}

// Evaluate is the RunCall of a wire.Client, for the calls of salt.cmd by which reactor
// files are fetched and rendered. They fire no events, and leave nothing in the job cache.
func (w *Worker) Evaluate(ctx context.Context, call wire.Call) (json.RawMessage, error) {
	if _, isOwn := wire.Ordered(call.Kwarg).Get(wire.OwnCall); !isOwn || call.Fun != "salt.cmd" {
		return nil, ErrDeclined
	}
	c, release, err := w.request(ctx, w.renders, map[string]any{"op": "evaluate"}, call)
	if err != nil {
		return nil, err
	}
	defer release()
	defer c.Close()
	defer time.AfterFunc(wire.RunnerHold, release).Stop()

	got, err := c.awaitAnswer(ctx)
	switch {
	case isTimeout(err):
		return nil, fmt.Errorf("%w: its worker has not answered: %w", wire.ErrUnreachable, ctx.Err())
	case err != nil: // a template may have acted by now, so it is not tried again
		return nil, fmt.Errorf("the worker's process for the call gave no result: %w", err)
	case got.Refusal != "":
		return nil, w.decline(errors.New(got.Refusal))
	}
	return wire.ReturnOf(call.Fun, got.Data)
}

// request takes one of slots, which release gives back, and sends a call. After an error, that will not run.
func (w *Worker) request(ctx context.Context, slots chan struct{}, request map[string]any, call wire.Call) (c *conn, release func(), err error) {
	select {
	case slots <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, interrupted(ctx)
	}
	release = sync.OnceFunc(func() { <-slots })
	c, err = w.connect(ctx)
	if err != nil {
		release()
		return nil, nil, err
	}
	if err := w.send(ctx, c, request, call); err != nil {
		release()
		c.Close()
		return nil, nil, err
	}
	return c, release, nil
}

func (w *Worker) send(ctx context.Context, c *conn, request map[string]any, call wire.Call) error {
	key, err := w.config.ReadKey()
	if err != nil {
		return err
	}
	request["key"] = key
	request["fun"] = call.Fun
	request["low"] = call.Low()
	packed, err := wire.Pack(request)
	if err != nil {
		return err
	}
	sending, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	err = c.send(sending, packed)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return interrupted(ctx)
	}
	return w.decline(fmt.Errorf("it has not read a call: %w", err))
}

func interrupted(ctx context.Context) error {
	return fmt.Errorf("%w: %w", wire.ErrUnreachable, ctx.Err())
}
