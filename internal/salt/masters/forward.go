package masters

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/internal/salt/wire"
)

// maxCallTime bounds the wait for a reply that NATS may have lost.
const maxCallTime = 3 * time.Minute

// call carries a request out on m, and gives up if m goes away.
func (m Master) call(ctx context.Context, r request) (reply, error) {
	g := m.group
	if !g.AreSeveral() {
		return g.perform(ctx, r)
	}
	route, err := g.routeTo(ctx, m.Name)
	if err != nil {
		return reply{}, err
	}
	patience := route.patienceFor(r.Op)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(patience, cancel)()

	var answer reply
	if route.ID == g.id {
		answer, err = g.perform(ctx, r)
	} else {
		answer, err = g.forward(ctx, route, r)
	}
	switch {
	case err == nil:
		return answer, nil
	case patience.Err() != nil:
		return answer, fmt.Errorf("%w %s: it has gone away", wire.ErrUnreachable, m.Name)
	}
	return answer, fmt.Errorf("%s: %w", m.Name, err)
}

// A parcel is a request on its way to another instance.
type parcel struct {
	request
	Job packedJob `json:"job"`
	// Age is that of the receiver, in the last beacon that the sender has heard.
	Age    time.Duration `json:"age"`
	Within time.Duration `json:"within"`
}

type receipt struct {
	reply
	Error       string `json:"error,omitempty"`
	Unreachable bool   `json:"unreachable,omitempty"`
}

// A remoteError is one that another instance has met.
type remoteError struct {
	text          string
	isUnreachable bool
}

func (e remoteError) Error() string { return e.text }

func (e remoteError) Is(target error) bool { return e.isUnreachable && target == wire.ErrUnreachable }

func (g *Group) forward(ctx context.Context, to instance, r request) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, maxCallTime)
	defer cancel()
	deadline, _ := ctx.Deadline()
	text, err := json.Marshal(parcel{request: r, Job: pack(r.job), Age: to.Age, Within: time.Until(deadline)})
	if err != nil {
		return reply{}, err
	}
	if limit := g.link.MaxRequest(); len(text) > limit {
		return reply{}, fmt.Errorf("the call is larger than the NATS server's max_payload of %d bytes", limit)
	}
	text, err = g.link.Ask(ctx, callPrefix+to.ID, text)
	if err != nil {
		return reply{}, fmt.Errorf("%w: its instance does not answer (%w)", wire.ErrUnreachable, err)
	}
	var got receipt
	if err := json.Unmarshal(text, &got); err != nil {
		return reply{}, fmt.Errorf("%w: its instance's answer is incomplete (%w)", wire.ErrUnreachable, err)
	}
	if got.Error != "" {
		return reply{}, remoteError{text: got.Error, isUnreachable: got.Unreachable}
	}
	return got.reply, nil
}

// answer carries out a call that another instance has forwarded.
func (d *delegate) answer(text []byte) []byte {
	d.calls.RLock()
	defer d.calls.RUnlock()
	answer, err := d.carryOut(text)
	got := receipt{reply: answer}
	if err != nil {
		got = receipt{Error: err.Error(), Unreachable: errors.Is(err, wire.ErrUnreachable)}
	}
	text, _ = json.Marshal(got) // it holds JSON that has been read
	return text
}

// carryOut refuses a call that the sender may have given up on:
//
//  1. This instance pauses, with a job in its buffers. The job goes out on the other master.
//  2. Minutes later it wakes, and publishes the job.
//  3. A minion that has forgotten the jid runs it again.
func (d *delegate) carryOut(text []byte) (reply, error) {
	g := d.group
	var p parcel
	if err := json.Unmarshal(text, &p); err != nil {
		return reply{}, fmt.Errorf("the call is not understood: %w", err)
	}
	p.job = p.Job.unpack()
	ctx, cancel := context.WithTimeout(context.Background(), p.Within)
	defer cancel()
	route, err := g.routeTo(ctx, g.self)
	if err != nil {
		return reply{}, err
	}
	if time.Since(g.born)-p.Age > staleAfter {
		return reply{}, fmt.Errorf("%w: the call reached its instance too late", wire.ErrUnreachable)
	}
	defer context.AfterFunc(route.patienceFor(p.Op), cancel)()
	return g.perform(ctx, p.request)
}
