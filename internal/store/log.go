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

	// keepsNumbers says that runs refer to its messages by sequence number.
	keepsNumbers bool
	// isSparse says that any message may be dropped. Other logs lose only their
	// oldest, so a gap in them is damage.
	isSparse  bool
	watermark *watermark // nil if a lost end would do no harm
}

// State describes a log's extent. An empty log has First past Last.
type State struct {
	First, Last uint64
	Messages    uint64
	Bytes       int64
}

// State asks the log's leader, so it is never behind an acknowledged write.
func (l *Log) State(ctx context.Context) (State, error) {
	info, err := l.info(ctx)
	if err != nil {
		return State{}, err
	}
	return State{
		First:    max(info.State.FirstSeq, 1),
		Last:     info.State.LastSeq,
		Messages: info.State.Msgs,
		Bytes:    int64(info.State.Bytes),
	}, nil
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
	return l.purge(ctx, jetstream.WithPurgeSequence(seq))
}

// DropTopic removes the messages of one topic. It is only for the Kept log.
func (l *Log) DropTopic(ctx context.Context, topic string) error {
	return l.purge(ctx, jetstream.WithPurgeSubject(l.prefix+topic))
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
