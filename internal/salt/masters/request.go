package masters

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/internal/salt/idset"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/salt/worker"
)

type operation string

// These are all that one instance can ask of another's master.
const (
	opPing         operation = "ping"
	opPublish      operation = "publish"
	opResolve      operation = "resolve"
	opFindJob      operation = "find-job"
	opReturns      operation = "returns"
	opLaunchRunner operation = "launch-runner"
	opLookUpRunner operation = "look-up-runner"
	opRun          operation = "run"
	opWheel        operation = "wheel"
	opFire         operation = "fire"
	opKeys         operation = "keys"
	opGrains       operation = "grains"
)

// maxPage is about how many bytes of returns one reply holds.
const maxPage = 4 << 20

type request struct {
	Op       operation     `json:"op"`
	Minion   string        `json:"minion,omitempty"`
	Minions  []string      `json:"minions,omitempty"` // sorted
	Ticket   string        `json:"ticket,omitempty"`
	Patience time.Duration `json:"patience,omitempty"`
	Body     []byte        `json:"body,omitempty"`

	// job has whatever function, target or jid the operation takes.
	job wire.Job
	// visit takes the returns in place of the reply, unless the request is forwarded.
	visit func(minion string, entry json.RawMessage)
}

type reply struct {
	JID       string                     `json:"jid,omitempty"`
	Minions   []string                   `json:"minions"`
	Published bool                       `json:"published,omitempty"`
	IsQuiet   bool                       `json:"quiet,omitempty"`
	IsRepeat  bool                       `json:"repeat,omitempty"`
	Data      json.RawMessage            `json:"data,omitempty"`
	Returns   map[string]json.RawMessage `json:"returns,omitempty"`
	HasMore   bool                       `json:"more,omitempty"`
	Keys      wire.Keys                  `json:"keys,omitzero"`
}

// perform carries a request out on this instance's master.
func (g *Group) perform(ctx context.Context, r request) (answer reply, err error) {
	client := g.client
	switch r.Op {
	case opPing:
		err = client.Ping(ctx)
	case opPublish:
		answer.Minions, err = g.publishHere(ctx, r.job)
	case opResolve:
		answer.Minions, err = client.Resolve(ctx, r.job.Target)
	case opFindJob:
		var found wire.CachedJob
		found, err = client.FindJob(ctx, r.job.JID)
		answer = reply{Published: found.Published, Minions: found.Minions}
	case opReturns:
		answer, err = g.returnsHere(ctx, r)
	case opLaunchRunner:
		answer, err = g.launchHere(ctx, r)
	case opLookUpRunner:
		answer.Data, err = client.LookUpRunner(ctx, r.job.JID)
	case opRun:
		answer.Data, err = g.runHere(ctx, r.job.Call)
	case opWheel:
		answer.Data, err = client.Wheel(ctx, r.job.Call)
	case opFire:
		err = client.Fire(ctx, r.Body)
	case opKeys:
		answer.Keys, err = g.config.ListKeys()
	case opGrains:
		answer.Data, err = g.grainsHere(r.Minion)
	default:
		err = fmt.Errorf("its instance runs an older release, which cannot %s", r.Op)
	}
	return answer, err
}

// publishHere first makes sure that the master answers, if it is one of several:
//
//  1. The master hangs. The job waits in its socket, and goes out on the other master.
//  2. Minutes later it wakes, and publishes the job.
//  3. A minion that has forgotten the jid runs it again.
func (g *Group) publishHere(ctx context.Context, job wire.Job) ([]string, error) {
	if g.AreSeveral() {
		if err := g.client.Ping(ctx); err != nil {
			return nil, err
		}
	}
	published, err := g.client.Publish(ctx, job)
	return published.Minions, err
}

func (g *Group) launchHere(ctx context.Context, r request) (reply, error) {
	launch, err := g.worker.Launch(ctx, r.job.Call, r.Ticket, r.Patience)
	if errors.Is(err, worker.ErrDeclined) {
		launch, err = g.client.LaunchRunner(ctx, r.job.Call, r.Patience)
	}
	return reply{JID: launch.JID, IsQuiet: launch.IsQuiet, IsRepeat: launch.IsRepeat}, err
}

func (g *Group) runHere(ctx context.Context, call wire.Call) (json.RawMessage, error) {
	result, err := g.worker.Evaluate(ctx, call)
	if errors.Is(err, worker.ErrDeclined) {
		return g.renderer.RunCall(ctx, call)
	}
	return result, err
}

func (g *Group) returnsHere(ctx context.Context, r request) (reply, error) {
	page := reply{Returns: map[string]json.RawMessage{}}
	size := 0
	want := func(minion string) bool {
		isWanted := idset.Has(r.Minions, minion)
		page.HasMore = page.HasMore || isWanted && size >= maxPage
		return isWanted && size < maxPage
	}
	visit := r.visit
	if visit == nil {
		visit = func(minion string, entry json.RawMessage) {
			page.Returns[minion] = entry
			size += len(entry)
		}
	}
	err := g.client.EachReturn(ctx, r.job.JID, want, visit)
	return page, err
}
