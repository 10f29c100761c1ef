package slack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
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
func (o *outbox) accept(ctx context.Context, call sinks.Call, args stepArgs, body content) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := ctx.Err(); err != nil { // the run may have ended, and its line would never do so
		return sinks.Unreachable(err)
	}
	if r := o.runs[call.Run.ID]; r != nil && r.hasAccepted(call) {
		return nil
	}
	to, err := o.route(call, args)
	if err != nil {
		return err
	}
	if to.isGroup() && len(body.Blocks) > 0 {
		return fmt.Errorf("this step's message is a line in group %q, which takes text, not blocks", to.Group)
	}

	now := time.Now()
	o.writer.markConsistent()
	r := o.openRun(call.Run, now)
	// Further updates of a step that posted nothing go to the message posted in its stead.
	owner := r
	replaces := args.update != "" && !isRedelivery(r.ID) && !o.namedStep(call, args.update).hasPost()
	if replaces {
		owner = o.recordOf(ownerOf(call, args.update), o.placeOf(call.Run).Top)
	}
	if err := o.checkCapacity(to.destination); err != nil {
		r.Failed = true
		o.writer.addReceipt(sinks.Receipt{Run: r.ID, Step: call.Step, Error: err.Error()})
	} else {
		to.Post = o.submitStep(owner, call, to, body, now)
	}
	if replaces {
		owner.Steps[args.update] = step{Key: owner.Steps[args.update].Key, destination: to.destination}
		o.writer.put(owner.key(), owner)
	}
	r.Steps[call.Step] = step{Key: call.Key, destination: to.destination}
	o.writer.put(r.key(), r)
	return nil
}

// senderOf returns 20-1 for 20-1.3, which is the retry of a message that 20-1 has lost.
// For any other run it returns id.
func senderOf(id string) string {
	sender, _, _ := strings.Cut(id, ".")
	return sender
}

func isRedelivery(id string) bool { return senderOf(id) != id }

// openRun returns the record of a run that is making a call.
func (o *outbox) openRun(caller sinks.Run, now time.Time) *run {
	top := o.placeOf(caller).Top
	o.recordOf(top, top)
	r := o.recordOf(caller.ID, top)
	o.resume(r, now)
	return r
}

// resume notes that a run is at work.
func (o *outbox) resume(r *run, now time.Time) {
	switch {
	case isRedelivery(r.ID): // it gets no End
		r.Ended = now
	case r.hasEnded(): // it is being retried
		r.reopen()
		o.setStatus(r, running, "", now)
	}
}

// recordOf returns a run's record, and starts one if need be.
func (o *outbox) recordOf(id, top string) *run {
	if r := o.runs[id]; r != nil {
		return r
	}
	r := newRun(id)
	r.HasParts = o.families[id] != nil
	if id != top {
		r.Top = top
	}
	o.runs[id] = r
	o.writer.put(r.key(), r)
	return r
}

// ownerOf returns the id of the run that has the step which a call names.
func ownerOf(call sinks.Call, stepID string) string {
	return cmp.Or(call.Owners[stepID], senderOf(call.Run.ID))
}

// namedStep returns where the message of an earlier step is, as far as that is still known.
func (o *outbox) namedStep(call sinks.Call, stepID string) destination {
	owner := o.runs[ownerOf(call, stepID)]
	if owner == nil {
		return destination{}
	}
	at := owner.Steps[stepID].destination
	if !at.isGroup() && o.postOf(at.Post) == nil {
		at.Post = noPost
	}
	return at
}

func (o *outbox) route(call sinks.Call, args stepArgs) (route, error) {
	named := o.namedStep(call, cmp.Or(args.update, args.thread))
	to := o.routeByKeys(args, named)
	if isRedelivery(call.Run.ID) && args.thread == "" {
		to = o.routeAgain(call, args)
	}
	if !o.client.Load().hasToken() {
		// An incoming webhook has one channel, and only posts.
		if !to.isGroup() {
			return route{}, nil
		}
		to.Channel = ""
		return to, nil
	}
	if args.group != "" && to.Channel == "" {
		to.Channel = o.channelOfGroup(o.placeOf(call.Run).Top, args.group) // later steps need not repeat the channel
	}
	to.Channel = cmp.Or(to.Channel, named.Channel, o.defaultChannel)
	if to.Channel == "" {
		return route{}, errNoChannel
	}
	return to, nil
}

// routeByKeys works out as much of a step's route as its keys and the step that they name tell.
func (o *outbox) routeByKeys(args stepArgs, named destination) route {
	switch {
	case args.group != "":
		return route{destination: destination{Group: args.group, Channel: args.channel}}
	case named.hasPost() && args.update != "":
		return route{destination: named}
	case named.hasPost():
		return route{destination: destination{Channel: named.Channel}, parent: o.topOfThread(named.Post)}
	default:
		return route{destination: destination{Channel: args.channel}}
	}
}

// routeAgain is for a lost message. It must replace nothing, since later steps may
// have said more by now. A group still has its line, and only needs to be sent.
func (o *outbox) routeAgain(call sinks.Call, args stepArgs) route {
	lost := o.namedStep(call, call.Step)
	if o.groups[lost.Post] != nil {
		return route{destination: lost}
	}
	return route{destination: destination{Channel: cmp.Or(args.channel, lost.Channel)}}
}

// topOfThread returns the post that a reply to the given one goes under. Threads do not nest.
func (o *outbox) topOfThread(id uint64) uint64 {
	if p := o.postOf(id); p != nil && p.Parent != noPost {
		return p.Parent
	}
	return id
}

// submitStep queues a step's message, and returns the id of the post that will show it.
// A new post belongs to owner.
func (o *outbox) submitStep(owner *run, call sinks.Call, to route, body content, now time.Time) uint64 {
	m := &message{ID: o.nextID(), Run: call.Run.ID, Step: call.Step, Queued: now}
	switch {
	case to.isGroup() && isRedelivery(m.Run):
		m.Post = to.Post
	case to.isGroup():
		g := o.groupFor(o.placeOf(call.Run).Top, to.destination, now)
		o.writeLine(g, call.Run, body.Text, now)
		if r := o.runs[m.Run]; !slices.Contains(r.Groups, g.ID) {
			r.Groups = append(r.Groups, g.ID)
		}
		m.Post = g.ID
	case to.hasPost():
		m.content = body
		m.Post = to.Post
	default:
		m.content = body
		o.addPost(owner, m, &post{Channel: to.Channel, Parent: to.parent})
	}
	o.submit(m)
	return m.Post
}

// addPost makes m the first message of a new post of owner's.
func (o *outbox) addPost(owner *run, m *message, p *post) {
	m.Post = m.ID // see isFirstOfPost
	owner.Posts[m.Post] = p
	o.owners[m.Post] = owner
}

// submit stores and queues a new message.
func (o *outbox) submit(m *message) {
	o.writer.put(m.key(), m)
	o.enqueue(m)
	o.wakeDelivery()
}

func (o *outbox) endRun(end sinks.End) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.runs[end.Run.ID]
	if r == nil {
		return
	}
	status := lineStatus(end.Status)
	now := time.Now()
	o.writer.markConsistent()
	r.Ended = now
	if status != succeeded {
		r.Failed = true
	}
	o.setStatus(r, status, end.Reason, now)
	if o.isObsolete(r, now) {
		o.dropRun(r)
	} else {
		o.writer.put(r.key(), r)
	}
}
