package slack

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/sinks"
)

var errNoChannel = errors.New("no channel: give the step one, or set slack.channel in natron.yaml")

// accept queues a step's message, once for each Call.Key.
func (o *outbox) accept(call sinks.Call, body content) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.runs[call.Run.ID]
	if r == nil {
		r = &run{ID: call.Run.ID, Steps: map[string]step{}, Posts: map[uint64]*post{}}
	}
	if last, ok := r.Steps[call.Step]; ok && last.Key == call.Key {
		return nil
	}
	s, parent, err := o.route(r, call.Args)
	if err != nil {
		return err
	}
	if s.Group != "" && len(body.Blocks) > 0 {
		return fmt.Errorf("this step's message is a line in group %q, which takes text, not blocks", s.Group)
	}

	now := time.Now()
	o.store.split()
	o.runs[r.ID] = r
	if !r.Ended.IsZero() { // it is being retried
		r.Ended, r.Failed = time.Time{}, false
		o.setStatus(r, running, "", now)
	}
	m := &message{Run: r.ID, Step: call.Step, Queued: now}
	if err := o.room(s); err != nil {
		r.Failed = true
		o.store.file(sinks.Receipt{Run: r.ID, Step: call.Step, Error: err.Error()})
	} else {
		m.ID = o.nextID()
		if s.Group != "" {
			s.Post = o.setLine(r, call.Run, s, body.Text, now)
		} else {
			m.content = body
			if s.Post == 0 {
				s.Post, r.Posts[m.ID] = m.ID, &post{Channel: s.Channel, Parent: parent}
			}
		}
		m.Post = s.Post
		o.submit(m)
	}

	// Further updates of a step that posted nothing go to the message posted in its stead.
	if target := call.Args.String("update"); target != "" && r.Steps[target].Post == 0 {
		s.Key = r.Steps[target].Key
		r.Steps[target] = s
	}
	s.Key = call.Key
	r.Steps[call.Step] = s
	o.store.put(r.key(), r)
	return nil
}

// route works out where a step's message goes: into a group, onto an existing
// post, or into a new one, which may have a parent.
func (o *outbox) route(r *run, args sinks.Args) (s step, parent uint64, err error) {
	s = step{Group: args.String("group"), Channel: args.String("channel")}
	updated, replied := r.Steps[args.String("update")], r.Steps[args.String("thread")]
	switch {
	case s.Group != "":
		for _, id := range r.Groups { // later steps need not repeat the channel
			if g := o.groups[id]; g != nil && g.Name == s.Group {
				s.Channel = cmp.Or(s.Channel, g.Channel)
			}
		}
	case updated.Post != 0:
		s = updated
	case replied.Post != 0:
		s.Channel, parent = replied.Channel, replied.Post
		if p := r.Posts[parent]; p != nil && p.Parent != 0 {
			parent = p.Parent // threads do not nest
		}
	}
	if o.client.api == nil { // an incoming webhook has one channel, and only posts
		return step{Group: s.Group}, 0, nil
	}
	if s.Channel = cmp.Or(s.Channel, updated.Channel, replied.Channel, o.channel); s.Channel == "" {
		return s, 0, errNoChannel
	}
	return s, parent, nil
}

// submit stores and queues a new message.
func (o *outbox) submit(m *message) {
	o.store.put(m.key(), m)
	o.enqueue(m)
	o.nudge()
}

func (o *outbox) end(end sinks.End) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.runs[end.Run.ID]
	if r == nil {
		return
	}
	now := time.Now()
	o.store.split()
	r.Failed = r.Failed || end.Status != succeeded
	r.Ended = now
	status := end.Status
	if !slices.Contains(statuses, status) {
		status = failed
	}
	o.setStatus(r, status, end.Reason, now)
	if !o.forget(r, now) {
		o.store.put(r.key(), r)
	}
}
