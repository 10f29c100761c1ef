package bus

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/natron/natron/internal/store"
)

const (
	maxWriteEvents = 1000
	maxWriteBytes  = 8 << 20
	probeEvery     = time.Second

	// A write waits up to maxLinger for more events, if the last one met minCrowd callers.
	minCrowd  = 16
	maxLinger = 5 * time.Millisecond
)

// write is the one writer, so that all which piles up during a sync shares the next.
func (b *Bus) write() {
	var last crowd
	for {
		var probeDue <-chan time.Time
		if b.Ready() != nil {
			probeDue = time.After(probeEvery)
		}
		select {
		case <-b.life.Done():
			return
		case p := <-b.queue:
			batch := b.gather(p, last)
			began := time.Now()
			b.writeBatch(batch)
			last = crowd{size: len(batch) + len(b.queue), writeTook: time.Since(began)}
		case <-probeDue:
			b.setWriteError(b.probe())
		}
	}
}

// A crowd is the callers that were being served or waiting when a write ended.
type crowd struct {
	size      int
	writeTook time.Duration
}

// gather returns first, and as many of those behind it as fit in one write.
//
// A write of many costs several syncs, however many they are. So after a crowd it
// waits a moment for those that were just answered, as most send again at once.
// Otherwise they would split into two groups for good, and each wait for two writes.
func (b *Bus) gather(first *publication, last crowd) []*publication {
	var lingering <-chan time.Time
	if last.size >= minCrowd {
		lingering = time.After(min(last.writeTook, maxLinger))
	}
	batch := []*publication{first}
	events := len(first.msgs)
	size := first.size
	for events < maxWriteEvents && size < maxWriteBytes {
		isMoreDue := lingering != nil && len(batch) < last.size
		if len(b.queue) == 0 && !isMoreDue {
			break
		}
		select {
		case p := <-b.queue:
			batch = append(batch, p)
			events += len(p.msgs)
			size += p.size
		case <-lingering:
			lingering = nil
		}
	}
	return batch
}

func (b *Bus) writeBatch(batch []*publication) {
	events := make([]Event, 0, len(batch)) // most have one
	msgs := make([]store.Message, 0, len(batch))
	for _, p := range batch {
		events = append(events, p.events...)
		msgs = append(msgs, p.msgs...)
	}
	err := b.appendWhileIntact(msgs)
	b.announce(events, msgs)
	b.setWriteError(err)

	isUnstored := func(m store.Message) bool { return !m.IsStored() }
	for _, p := range batch {
		own := msgs[:len(p.msgs)]
		msgs = msgs[len(own):]
		if slices.ContainsFunc(own, isUnstored) {
			b.keepIDsForRetry(own)
			p.done(err)
		} else {
			p.done(nil)
		}
	}
}

// appendWhileIntact refuses events once the store is damaged: nothing would act
// on them, and a restore would lose them. Their senders may try again after the cure.
func (b *Bus) appendWhileIntact(msgs []store.Message) error {
	if b.store.Damage() == nil {
		if err := b.appendMakingRoom(msgs); !b.store.HaltIfDamaged(err) {
			return err
		}
	}
	return b.refusalForDamage()
}

func (b *Bus) refusalForDamage() error {
	return store.Unavailable(errors.New(b.store.Damage().Error()))
}

// announce tells readers, observers and other instances of the events that msgs stored.
func (b *Bus) announce(events []Event, msgs []store.Message) {
	var newest uint64
	for i, e := range events {
		e.Seq = msgs[i].Seq
		if e.Seq == 0 {
			continue
		}
		newest = e.Seq
		b.recent.add(e)
		if b.opts.Observe != nil {
			b.opts.Observe(e)
		}
		if b.opts.Clients {
			b.toClients(e)
		}
	}
	b.advance(newest)
	if b.opts.Shared && newest > 0 {
		_ = b.store.Tell(topicStored, strconv.AppendUint(nil, newest, 10)) // readers also poll
	}
}

// probe finds out whether writing works again. No event might come to show that,
// since a load balancer sends none to an instance that is not ready.
func (b *Bus) probe() error {
	if b.store.Damage() != nil {
		return b.refusalForDamage()
	}
	state, err := b.store.Events.State(b.life)
	if err != nil {
		return err
	}
	if state.Bytes > b.opts.MaxSize/10*9 {
		return store.ErrFull
	}
	if err := b.store.Deliveries.Append(b.life, []store.Message{{Topic: store.TopicProbe}}); err != nil {
		return err
	}
	return b.catchUpIfUnsure()
}

func (b *Bus) setWriteError(err error) {
	if err != nil {
		b.ids.noteFailure(b.now(), b.store.Clock.Now())
	} else {
		b.ids.noteSuccess(b.now())
	}

	b.mu.Lock()
	was := b.writeError
	b.writeError = err
	b.mu.Unlock()

	if b.life.Err() != nil {
		return
	}
	switch {
	case err != nil && was == nil:
		b.opts.Logger.Error("new events are being refused", "error", err)
	case err == nil && was != nil:
		b.opts.Logger.Info("new events are accepted again")
	}
}
