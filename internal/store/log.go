package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Log is one stream. Its methods are safe for concurrent use, and keep trying
// for some seconds while JetStream does not answer.
type Log struct {
	Name string

	nc     *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
	cfg    jetstream.StreamConfig
	prefix string
	fault  func() error
	halt   context.CancelCauseFunc // halts the store

	// keepsNumbers says that the journal or runs refer to its messages by sequence number.
	keepsNumbers bool
	// isSparse says that any message may be dropped. Other logs lose only their
	// oldest, so a gap in them is damage.
	isSparse bool
	// notesDrops says that the watermark hears of every drop, which takes a file,
	// and a store that no other instance drops from.
	notesDrops bool
	watermark  *watermark
}

// State describes a log's extent. An empty log has First past Last. Messages that
// are known to be lost from its head still count as within it.
type State struct {
	First, Last uint64
	Messages    uint64
	Bytes       int64
}

// absent counts the messages that have been stored, and are there no longer.
func (s State) absent() uint64 { return s.Last - min(s.Messages, s.Last) }

// State asks the log's leader, so it is never behind an acknowledged write.
func (l *Log) State(ctx context.Context) (State, error) {
	info, err := l.info(ctx)
	if err != nil {
		return State{}, err
	}
	return l.stateOf(info), nil
}

func (l *Log) stateOf(info *jetstream.StreamInfo) State {
	first := max(info.State.FirstSeq, 1)
	if !l.isSparse {
		first = min(first, l.mostDropped()+1)
	}
	return State{
		First:    first,
		Last:     info.State.LastSeq,
		Messages: info.State.Msgs,
		Bytes:    int64(info.State.Bytes),
	}
}

// Topics lists the topics that have messages.
func (l *Log) Topics(ctx context.Context) ([]string, error) {
	info, err := l.info(ctx, jetstream.WithSubjectFilter(l.prefix+">"))
	if err != nil {
		return nil, err
	}
	var topics []string
	for subject := range info.State.Subjects {
		topics = append(topics, l.topicOf(subject))
	}
	return topics, nil
}

// LastOf returns the sequence number of a topic's last message, or 0. On a cluster it may be behind.
func (l *Log) LastOf(ctx context.Context, topic string) (seq uint64, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		m, err := l.stream.GetLastMsgForSubject(ctx, l.prefix+topic)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err == nil {
			seq = m.Sequence
		}
		return err
	})
	return seq, l.wrap(err)
}

func (l *Log) topicOf(subject string) string { return strings.TrimPrefix(subject, l.prefix) }

func (l *Log) info(ctx context.Context, opts ...jetstream.StreamInfoOpt) (info *jetstream.StreamInfo, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		stream, err := l.js.Stream(ctx, l.cfg.Name) // a handle of our own: Info writes to it
		if err != nil {
			return err
		}
		info = stream.CachedInfo()
		if len(opts) > 0 {
			info, err = stream.Info(ctx, opts...)
		}
		if err == nil && isLeaderless(info.Cluster) {
			return errors.New("the stream has no leader")
		}
		return err
	})
	return info, l.wrap(err)
}

func isLeaderless(cluster *jetstream.ClusterInfo) bool {
	return cluster != nil && cluster.Name != "" && cluster.Leader == ""
}

// DropBefore removes the messages below seq.
func (l *Log) DropBefore(ctx context.Context, seq uint64) error {
	if seq <= 1 { // to JetStream, 0 would mean all
		return nil
	}
	if err := l.noteDrop(max(seq-1, l.watermark.get().Dropped)); err != nil {
		return err
	}
	return l.purge(ctx, jetstream.WithPurgeSequence(seq))
}

// DropTopics removes the messages of some topics. It is only for the Kept log,
// and for that log's one writer.
func (l *Log) DropTopics(ctx context.Context, topics []string) error {
	if len(topics) == 0 {
		return nil
	}
	info, err := l.info(ctx, jetstream.WithSubjectFilter(l.prefix+">"))
	if err != nil {
		return err
	}
	state := l.stateOf(info)
	if err := l.checkCountIn(state); err != nil { // or the note would pass a loss off as a drop
		return err
	}
	dropped := state.absent()
	for _, topic := range topics {
		dropped += info.State.Subjects[l.prefix+topic]
	}
	if err := l.noteDrop(dropped); err != nil {
		return err
	}
	for _, topic := range topics {
		if err := l.purge(ctx, jetstream.WithPurgeSubject(l.prefix+topic)); err != nil {
			return err
		}
	}
	return nil
}

// noteDrop says how many messages will have been dropped in all.
func (l *Log) noteDrop(dropped uint64) error {
	if !l.notesDrops {
		return nil
	}
	return l.wrap(l.watermark.change(func(r *watermarkRecord) { r.Dropped = dropped }))
}

func (l *Log) purge(ctx context.Context, opt jetstream.StreamPurgeOpt) error {
	err := l.retry(ctx, func(ctx context.Context) error {
		return l.stream.Purge(ctx, opt)
	})
	return l.wrap(err)
}

// MaxMessage is the most data that one message can hold.
func (l *Log) MaxMessage() int { return int(l.nc.MaxPayload()) - 1024 } // headers count too

func (l *Log) wrap(err error) error {
	if err == nil || errors.Is(err, ErrFull) || errors.Is(err, ErrDamaged) {
		return err
	}
	if errors.Is(err, nats.ErrConnectionClosed) {
		err = Unavailable(err)
	}
	return fmt.Errorf("%s log: %w", l.Name, err)
}
