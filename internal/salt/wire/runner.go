package wire

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
)

const (
	// MaxRunners is how many runners a Client has at work at once. Each is a
	// process on the master that starts by loading all of Salt.
	MaxRunners = 4
	// RunnerHold is how long a runner counts. One that takes longer is waiting rather
	// than working, and orchestrations must not hold up other calls.
	RunnerHold = 10 * time.Second
	// RunnerStart is how long a runner has to fire its first event. On Salt 3008
	// one that does not exist dies without any.
	RunnerStart = 20 * time.Second
)

// Trimmed is what Salt puts in place of a value that makes an event too large.
const Trimmed = verdict.TrimmedBySalt

// OwnCall is a keyword that marks the calls of salt.cmd that Natron makes for itself.
// salt.cmd drops it. The master's events give no other sign of who asked.
const OwnCall = "__natron"

// A Launch is a runner that has been started.
type Launch struct {
	JID string
	// IsQuiet says that it has fired no event yet.
	IsQuiet bool
	// IsRepeat says that an earlier call has started it, so it may have returned long ago.
	IsRepeat bool
}

// LaunchRunner starts a runner. Its result is the event
// salt/run/<jid>/ret. It blocks while too many runners are under way, and then
// for patience until this one has begun.
func (c *Client) LaunchRunner(ctx context.Context, call Call, patience time.Duration) (Launch, error) {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	started, err := c.startRunner(ctx, watching, call, patience)
	if err != nil {
		stop()
		return Launch{}, err
	}
	go func() {
		defer stop()
		defer time.AfterFunc(RunnerHold, stop).Stop()
		started.await()
	}()
	return Launch{JID: started.jid, IsQuiet: started.isQuiet}, nil
}

// NotStarted is the error for a runner that has been quiet for RunnerStart, or has ended without an event.
func NotStarted(fun string) error {
	return fmt.Errorf("runner %s did not start: check its name with `salt-run -d %[1]s`", fun)
}

type startedRunner struct {
	jid     string
	isQuiet bool
	// await returns the body of the runner's return event, or nil if watching ends
	// or the master goes away first.
	await func() []byte
}

// startRunner takes a slot, which await gives back.
func (c *Client) startRunner(ctx, watching context.Context, call Call, patience time.Duration) (startedRunner, error) {
	select {
	case c.runners <- struct{}{}:
	case <-ctx.Done():
		return startedRunner{}, unreachable(ctx.Err())
	}
	release := sync.OnceFunc(func() { <-c.runners })
	var reply struct{ JID string }
	events, err := c.listen(watching, func(tag []byte) bool {
		return bytes.HasPrefix(tag, []byte("salt/run/")) && (bytes.HasSuffix(tag, []byte("/new")) || bytes.HasSuffix(tag, []byte("/ret")))
	})
	if err == nil {
		err = c.call(ctx, map[string]any{"cmd": "runner", "fun": call.Fun, "kwarg": call.Low()}, &reply)
	}
	if err == nil && reply.JID == "" {
		err = errors.New("the Salt master did not start the runner: see its log")
	}
	if err != nil {
		release()
		return startedRunner{}, err
	}
	time.AfterFunc(RunnerHold, release)

	prefix := "salt/run/" + reply.JID + "/"
	starting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	body := nextEvent(starting, events, prefix)
	isQuiet := body == nil && starting.Err() != nil && ctx.Err() == nil
	await := func() []byte {
		defer release()
		if ret := prefix + "ret" + tagEnd; !bytes.HasPrefix(body, []byte(ret)) {
			return nextEvent(watching, events, ret)
		}
		return body
	}
	return startedRunner{jid: reply.JID, isQuiet: isQuiet, await: await}, nil
}

// nextEvent returns the next of the master's own events that starts with prefix, or nil.
func nextEvent(ctx context.Context, events <-chan []byte, prefix string) []byte {
	for {
		select {
		case <-ctx.Done():
			return nil
		case body, open := <-events:
			if !open {
				return nil
			}
			if !bytes.HasPrefix(body, []byte(prefix)) {
				continue
			}
			// A minion may fire any tag, but the master marks such events with cmd.
			if e, err := DecodeEvent(body); err == nil && e.Field("cmd") == nil {
				return body
			}
		}
	}
}

// Low is the form in which Salt passes arguments on as they are, without parsing text.
func (c Call) Low() map[string]any {
	return map[string]any{"arg": append([]any{}, c.Arg...), "kwarg": Ordered(c.Kwarg)}
}

// Run calls a runner, waits, and returns what it returned. A runner that fails is an error.
func (c *Client) Run(ctx context.Context, fun string, arg []any, kwarg map[string]any) (json.RawMessage, error) {
	return c.RunCall(ctx, Call{fun, arg, kwarg})
}

// RunCall is Run for a Call.
func (c *Client) RunCall(ctx context.Context, call Call) (json.RawMessage, error) {
	fun := call.Fun
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	started, err := c.startRunner(ctx, ctx, call, RunnerStart)
	if err != nil {
		return nil, err
	}
	if started.isQuiet {
		return nil, NotStarted(fun)
	}
	jid := started.jid
	e, err := DecodeEvent(started.await())
	if err != nil {
		return nil, unreachable(errors.Join(fmt.Errorf("runner %s (job %s) did not return", fun, jid), ctx.Err()))
	}
	text := e.Data
	if verdict.IsTrimmedBySalt(e.Field("return")) {
		if text = c.config.RunnerReturn(jid); text == nil {
			return nil, fmt.Errorf("runner %s returned more than the master's max_event_size: raise that", fun)
		}
	}
	return ReturnOf(fun, text)
}

// ReturnOf takes what a runner returned from the data of its return event. A runner that failed is an error.
func ReturnOf(fun string, data json.RawMessage) (json.RawMessage, error) {
	var reply struct{ Return json.RawMessage }
	if err := json.Unmarshal(data, &reply); err != nil {
		return nil, err
	}
	if v := verdict.FromReturn(Fields(data)); !v.Status.Good() {
		return nil, fmt.Errorf("runner %s failed: %s", fun, v.Why())
	}
	return reply.Return, nil
}

// Wheel calls a wheel function, and returns the data of its return event. The
// arguments travel apart from the request's own keys, so none can replace one.
func (c *Client) Wheel(ctx context.Context, call Call) (json.RawMessage, error) {
	load := call.Low()
	load["cmd"] = "wheel"
	load["fun"] = call.Fun
	var reply struct{ Data json.RawMessage }
	if err := c.call(ctx, load, &reply); err != nil {
		return nil, err
	}
	if reply.Data == nil {
		return nil, errors.New("the Salt master did not run the wheel function: see its log")
	}
	return reply.Data, nil
}

// Fields decodes a JSON object. Anything else has no fields.
func Fields(object []byte) map[string]any {
	v, _ := value.Decode(object)
	fields, _ := v.(map[string]any)
	return fields
}

// RunnerName names a runner call before the master has given it a jid.
// RunnerNameOf gives the same for that call's events.
func RunnerName(call Call) string {
	args := append([]any{}, call.Arg...)
	if kwarg := Ordered(call.Kwarg); len(kwarg) > 0 {
		args = append(args, kwarg)
	}
	text, _ := value.Encode(args) // what does not encode is not sent either
	return RunnerNameOf(call.Fun, text)
}

// RunnerNameOf is RunnerName for an event's fun_args.
func RunnerNameOf(fun string, funArgs json.RawMessage) string {
	args, _ := value.Decode(funArgs) // no arguments, if bad
	sorted, _ := value.Encode(args)
	sum := sha256.Sum256(sorted)
	return fmt.Sprintf("runner:%s:%x", fun, sum[:6])
}

// WheelName names a wheel call before the master has given it a jid. It leaves
// out the arguments, since some of the call's events do.
func WheelName(fun string) string { return "wheel:" + fun }
