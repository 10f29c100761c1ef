// Package store lays out Natron's streams in JetStream, and uses each as a plain
// append-only log.
//
// Every read is a direct get. There are no consumers, whose acks record nothing
// durable and whose creation can stall for seconds on a cluster.
package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/mask"
)

// Format is the version of all that is stored. Each stream and each message carries it.
const Format = 2

// RepeatWindow is how long the event log remembers ids. It costs memory per id.
const RepeatWindow = 2 * time.Minute

// DeliveryWindow is how long the ids of webhook deliveries are remembered.
const DeliveryWindow = 72 * time.Hour

const formatKey = "natron_format"

const (
	journalName    = "journal"
	deliveriesName = "deliveries"
)

var logNames = []string{journalName, deliveriesName, "events", "history", "values", "kept", "audit", "fleet"}

// A Store is the set of logs.
type Store struct {
	Events     *Log // every event
	Deliveries *Log // ids of webhook deliveries, and of sessions that were signed out
	Journal    *Log // the reactor's commits
	History    *Log // finished runs
	Values     *Log // large results and states of steps
	Kept       *Log // events, values and runs that must outlive retention
	Audit      *Log // who did what
	Fleet      *Log // checkpoints of what is known of each minion

	Conn *nats.Conn
	// Shared says that other instances may use the same logs.
	Shared bool
	// Retain and MaxSize bound the event log and the history. The reactor enforces
	// them, as it alone knows what is still needed.
	Retain  time.Duration
	MaxSize int64
	// Clock stamps what is stored.
	Clock Clock
	// Scrubber removes secrets from what is about to be stored.
	Scrubber *mask.Scrubber
	// JobCopies marks the events of jobs that were given masked values.
	JobCopies *mask.JobCopies
	// Audited counts what this process has added to the audit log.
	Audited audit.Tally

	halted context.Context
	halt   context.CancelCauseFunc
}

// Options say how the logs are made.
type Options struct {
	Retain   time.Duration
	MaxSize  int64
	Replicas int
	Shared   bool
	Secrets  []string
	// Fault, if set, says why the server cannot write.
	Fault func() error
	// WatermarkFile, if set, is where to note how far each log has reached, and what has been dropped.
	WatermarkFile string
}

// Open creates the logs, or checks those that exist. It refuses a later format,
// and leaves an earlier one to Upgrade. A store that is seen to be damaged opens halted.
func Open(ctx context.Context, nc *nats.Conn, opts Options) (*Store, error) {
	if err := checkVersion(nc); err != nil {
		return nil, err
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	halted, halt := context.WithCancelCause(context.Background())
	named := func(name string) *Log { return newLog(js, name, opts, halt) }
	s := &Store{
		Events:     named("events"),
		Deliveries: named(deliveriesName),
		Journal:    named(journalName),
		History:    named("history"),
		Values:     named("values"),
		Kept:       named("kept"),
		Audit:      named("audit"),
		Fleet:      named("fleet"),
		Conn:       nc,
		Shared:     opts.Shared,
		Retain:     opts.Retain,
		MaxSize:    opts.MaxSize,
		Scrubber:   mask.NewScrubber(opts.Secrets),
		JobCopies:  new(mask.JobCopies),
		halted:     halted,
		halt:       halt,
	}
	s.Events.cfg.MaxBytes = opts.MaxSize
	s.Deliveries.cfg.MaxAge = DeliveryWindow
	s.Events.keepsNumbers = true
	s.Values.keepsNumbers = true
	s.Audit.keepsNumbers = true
	s.Kept.isSparse = true
	for slot, log := range s.Logs() {
		log.watermark.slot = int64(slot)
		// A replay tells what the journal lacks, and a later snapshot may make up for it.
		log.notesDrops = opts.WatermarkFile != "" && !opts.Shared && log != s.Journal
		if err := log.open(ctx); err != nil {
			return nil, fmt.Errorf("open stream %s: %w", log.cfg.Name, explainLimit(err))
		}
	}
	if err := s.loadWatermarks(ctx); err != nil {
		return nil, err
	}
	// This comes before any write, which would take a lost message's number and hide the loss.
	if err := s.checkLogs(ctx); err != nil && !s.HaltIfDamaged(err) {
		return nil, err
	}
	return s, nil
}

// Logs lists the logs, each but Fleet before those that it refers to. The order is stored.
func (s *Store) Logs() []*Log {
	return []*Log{s.Journal, s.Deliveries, s.Events, s.History, s.Values, s.Kept, s.Audit, s.Fleet}
}

func newLog(js jetstream.JetStream, name string, opts Options, halt context.CancelCauseFunc) *Log {
	prefix := subjectPrefix(name)
	return &Log{
		Name:      name,
		nc:        js.Conn(),
		js:        js,
		prefix:    prefix,
		cfg:       streamConfig(name, prefix, opts),
		fault:     opts.Fault,
		halt:      halt,
		watermark: &watermark{path: opts.WatermarkFile},
	}
}

func streamName(log string) string { return "NATRON_" + strings.ToUpper(log) }

func subjectPrefix(log string) string { return "natron.store." + log + "." }

func streamConfig(name, prefix string, opts Options) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               streamName(name),
		Subjects:           []string{prefix + ">"},
		Replicas:           max(opts.Replicas, 1),
		Discard:            jetstream.DiscardNew, // DiscardOld would drop unprocessed events in silence
		Duplicates:         RepeatWindow,
		AllowDirect:        true,
		AllowAtomicPublish: true,
		Metadata:           map[string]string{formatKey: strconv.Itoa(Format)},
	}
}

// open creates the stream, or checks the one that exists and brings its limits up to date.
func (l *Log) open(ctx context.Context) error {
	err := l.retry(ctx, func(ctx context.Context) (err error) {
		l.stream, err = l.js.Stream(ctx, l.cfg.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			l.stream, err = l.js.CreateStream(ctx, l.cfg)
		}
		return err
	})
	if err != nil {
		return err
	}
	info := l.stream.CachedInfo()
	if err := CheckFormat(formatOf(info)); err != nil {
		return err
	}
	limit := safeLimit(l.cfg.MaxBytes, info)
	takesBatches := info.Config.AllowAtomicPublish // not if a server before 2.12 made it
	if max(info.Config.MaxBytes, 0) == limit && info.Config.Replicas == l.cfg.Replicas && takesBatches {
		return nil
	}
	updated := info.Config
	updated.MaxBytes = limit
	updated.Replicas = l.cfg.Replicas
	updated.AllowAtomicPublish = true
	return l.update(ctx, updated)
}

func (l *Log) update(ctx context.Context, cfg jetstream.StreamConfig) error {
	return l.retry(ctx, func(ctx context.Context) error {
		_, err := l.js.UpdateStream(ctx, cfg)
		return err
	})
}

// safeLimit returns the size limit to set now. JetStream meets a lower limit by
// dropping the oldest messages, processed or not. So the limit comes down only once
// retention has made room, with some to spare for what other instances store meanwhile.
func safeLimit(wanted int64, info *jetstream.StreamInfo) int64 {
	isLower := wanted > 0 && wanted < info.Config.MaxBytes
	hasRoom := int64(info.State.Bytes) <= wanted/10*8
	if isLower && !hasRoom {
		return info.Config.MaxBytes
	}
	return wanted
}

// TopicEvent is the topic of an ordinary event. Tags cannot be topics: they may
// hold spaces and empty parts, and each distinct subject costs memory.
const TopicEvent = "event"

const keptEventPrefix = "event."

// KeptEvent is the topic under which the event at seq is kept aside.
func KeptEvent(seq uint64) string { return keptEventPrefix + strconv.FormatUint(seq, 10) }

// KeptEventSeq undoes KeptEvent.
func KeptEventSeq(topic string) (seq uint64, isEvent bool) {
	number, isEvent := strings.CutPrefix(topic, keptEventPrefix)
	seq, err := strconv.ParseUint(number, 10, 64)
	return seq, isEvent && err == nil
}
