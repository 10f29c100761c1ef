package slack

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/sinks"
)

// A route says where a step's message goes: into a group, onto an existing post,
// or into a new one, which may have a parent.
type route struct {
	destination
	parent uint64
}

// accept queues a step's message, once for each Call.Key.
func (o *outbox) accept(call sinks.Call, args stepArgs, body content) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.runs[call.Run.ID]
	if r == nil {
		r = newRun(call.Run.ID)
	}
	if r.hasAccepted(call) {
		return nil
	}
	to, err := o.route(r, args)
	if err != nil {
		return err
	}
	if to.isGroup() && len(body.Blocks) > 0 {
		return fmt.Errorf("this step's message is a line in group %q, which takes text, not blocks", to.Group)
	}

	now := time.Now()
	o.writer.markConsistent()
	o.runs[r.ID] = r
	if r.hasEnded() {
		o.reopenRun(r, now)
	}
	if err := o.checkCapacity(to.destination); err != nil {
		r.Failed = true
		o.writer.addReceipt(sinks.Receipt{Run: r.ID, Step: call.Step, Error: err.Error()})
	} else {
		to.Post = o.submitStep(r, call, to, body, now)
	}

	// Further updates of a step that posted nothing go to the message posted in its stead.
	if updated := r.Steps[args.update]; args.update != "" && !updated.hasPost() {
		updated.destination = to.destination
		r.Steps[args.update] = updated
	}
	r.Steps[call.Step] = step{Key: call.Key, destination: to.destination}
	o.writer.put(r.key(), r)
	return nil
}

func (o *outbox) route(r *run, args stepArgs) (route, error) {
	to := r.route(args)
	if !o.client.Load().hasToken() {
		// An incoming webhook has one channel, and only posts.
		return route{destination: destination{Group: to.Group}}, nil
	}
	if args.group != "" && to.Channel == "" {
		to.Channel = o.channelOfGroup(r, args.group) // later steps need not repeat the channel
	}
	to.Channel = cmp.Or(to.Channel, r.Steps[args.update].Channel, r.Steps[args.thread].Channel, o.defaultChannel)
	if to.Channel == "" {
		return route{}, errNoChannel
	}
	return to, nil
}

// route works out as much of a step's route as its keys and the run's earlier steps tell.
func (r *run) route(args stepArgs) route {
	updated := r.Steps[args.update]
	repliedTo := r.Steps[args.thread]
	switch {
	case args.group != "":
		return route{destination: destination{Group: args.group, Channel: args.channel}}
	case updated.hasPost():
		return route{destination: updated.destination}
	case repliedTo.hasPost():
		return route{
			destination: destination{Channel: repliedTo.Channel},
			parent:      r.topOfThread(repliedTo.Post),
		}
	default:
		return route{destination: destination{Channel: args.channel}}
	}
}

// topOfThread returns the post that a reply to the given one goes under. Threads do not nest.
func (r *run) topOfThread(id uint64) uint64 {
	if p := r.Posts[id]; p != nil && p.Parent != noPost {
		return p.Parent
	}
	return id
}

// submitStep queues a step's message, and returns the id of the post that will show it.
func (o *outbox) submitStep(r *run, call sinks.Call, to route, body content, now time.Time) uint64 {
	m := &message{ID: o.nextID(), Run: r.ID, Step: call.Step, Queued: now}
	switch {
	case to.isGroup():
		g := o.groupFor(r, to.destination, now)
		o.setLine(g, r, lineText(call.Run, body.Text))
		m.Post = g.ID
	case to.hasPost():
		m.content = body
		m.Post = to.Post
	default:
		m.content = body
		m.Post = m.ID // see isFirstOfPost
		r.Posts[m.Post] = &post{Channel: to.Channel, Parent: to.parent}
	}
	o.submit(m)
	return m.Post
}

// submit stores and queues a new message.
func (o *outbox) submit(m *message) {
	o.writer.put(m.key(), m)
	o.enqueue(m)
	o.wakeDelivery()
}

// reopenRun is for a run that ended, and is being retried.
func (o *outbox) reopenRun(r *run, now time.Time) {
	r.Ended = time.Time{}
	r.Failed = false
	o.setStatus(r, running, "", now)
}

func (o *outbox) endRun(end sinks.End) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.runs[end.Run.ID]
	if r == nil {
		return
	}
	status := end.Status
	if !slices.Contains(statuses, status) {
		status = failed
	}

	now := time.Now()
	o.writer.markConsistent()
	r.Ended = now
	if status != succeeded {
		r.Failed = true
	}
	o.setStatus(r, status, end.Reason, now)
	if r.isObsolete(now) {
		o.dropRun(r)
	} else {
		o.writer.put(r.key(), r)
	}
}
