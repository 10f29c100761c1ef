package slack

import (
	"cmp"
	"errors"
	"time"

	"github.com/natron/natron/internal/approval"
	"github.com/natron/natron/sinks"
)

// This file keeps the message of an approve step in step with its question.

// An asked is a question that has a post, with what the last message for that shows.
type asked struct {
	Post     uint64 `json:"post"`
	Answers  int    `json:"answers,omitempty"`
	IsClosed bool   `json:"closed,omitempty"`
}

func (a asked) isBehind(q *approval.Question) bool {
	return !a.IsClosed && (!q.IsOpen() || len(q.Answers) > a.Answers)
}

var _ approval.Follower = (*courier)(nil)

func (c *courier) FollowQuestion(news approval.News) {
	if o := c.outbox.Load(); o != nil {
		o.followQuestion(news)
	}
}

// followQuestion posts only a question that is open. One that has ended may have had its message:
//
//  1. A run ends. Its last update is delivered, and its record here is dropped.
//  2. Natron crashes before the engine has noted that it told of that end.
//  3. The recovery tells of the run's questions again.
func (o *outbox) followQuestion(news approval.News) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var shown asked
	var isKnown bool
	if r := o.runs[news.Run.ID]; r != nil {
		shown, isKnown = r.Questions[news.ID]
	}
	isNews := !isKnown && news.IsOpen() || isKnown && shown.isBehind(&news.Question)
	if !isNews {
		return
	}

	now := time.Now()
	o.writer.markConsistent()
	r := o.recordOf(news.Run.ID, o.placeOf(news.Run).Top)
	if !isKnown {
		o.resume(r, now)
	}
	post, err := o.submitQuestion(r, shown.Post, news, now)
	if err != nil {
		o.log.Error("a question cannot be asked in Slack", "run", r.ID, "step", news.Step, "error", err)
	}
	if err != nil && !isKnown {
		o.writer.addReceipt(sinks.Receipt{Run: r.ID, Step: news.Step, Error: err.Error()})
	}
	if r.Questions == nil {
		r.Questions = map[string]asked{}
	}
	r.Questions[news.ID] = asked{Post: post, Answers: len(news.Answers), IsClosed: !news.IsOpen()}
	o.writer.put(r.key(), r)
}

// submitQuestion queues a message for a question's post, or for a new one, and returns the post's id.
// Updates pass the queue's limits, or a question would seem open for ever. Each has only a few.
func (o *outbox) submitQuestion(r *run, postID uint64, news approval.News, now time.Time) (uint64, error) {
	body, err := questionContent(news, o.hasButtons)
	if err != nil {
		return postID, err
	}
	m := &message{content: body, ID: o.nextID(), Post: postID, Run: r.ID, Step: news.Step, IsQuestion: true, Queued: now}
	if postID == noPost {
		channel, err := o.channelFor(news)
		if err != nil {
			return noPost, err
		}
		o.addPost(r, m, &post{Channel: channel})
	}
	o.submit(m)
	return m.Post, nil
}

// channelFor returns where a new question goes, or why it cannot be posted.
func (o *outbox) channelFor(news approval.News) (string, error) {
	client := o.client.Load()
	to := destination{Channel: cmp.Or(news.Channel, o.defaultChannel)}
	switch {
	case client.unavailable != "":
		return "", errors.New(client.unavailable)
	case !client.hasToken():
		to.Channel = "" // an incoming webhook has its own
	case to.Channel == "":
		return "", errNoChannel
	}
	return to.Channel, o.checkCapacity(to)
}
