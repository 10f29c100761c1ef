package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// A watermark is the highest sequence number that a log is known to have reached.
//
// JetStream cuts a file off at its first bad record, and what is left looks like
// a whole log. Only a note kept elsewhere can tell. The note is written after the
// write that it records was acknowledged, and is never synced: kill -9 leaves it
// exact, and a power cut or a full disk can only leave it too low, which raises no alarm.
type watermark struct {
	path string // empty if it is only kept in memory
	slot int64  // its position in the file, which all logs share

	mu     sync.Mutex
	record watermarkRecord
}

type watermarkRecord struct {
	// Store tells this store from one that has been restored in its place.
	Store int64
	Seq   uint64
}

const (
	watermarkRecordSize = 16
	watermarkSlotSize   = watermarkRecordSize + crc32.Size
)

var checksums = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, checksums) }

// load reads the watermark. One that is damaged, or of another store, starts again at zero.
func (w *watermark) load(store int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.record = watermarkRecord{Store: store}
	if w.path == "" {
		return nil
	}
	file, err := os.ReadFile(w.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	slot := file[min(w.slot*watermarkSlotSize, int64(len(file))):]
	if saved, isWhole := decodeWatermark(slot); isWhole && saved.Store == store {
		w.record = saved
	}
	if err := w.save(); !errors.Is(err, syscall.ENOSPC) { // a full disk must not stop a start
		return err
	}
	return nil
}

func decodeWatermark(slot []byte) (record watermarkRecord, isWhole bool) {
	if len(slot) < watermarkSlotSize {
		return record, false
	}
	body := slot[:watermarkRecordSize]
	_, err := binary.Decode(body, binary.BigEndian, &record)
	return record, err == nil && checksum(body) == binary.BigEndian.Uint32(slot[watermarkRecordSize:])
}

func (w *watermark) save() error {
	slot, _ := binary.Append(nil, binary.BigEndian, w.record) // two integers always encode
	slot = binary.BigEndian.AppendUint32(slot, checksum(slot))
	file, err := os.OpenFile(w.path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(slot, w.slot*watermarkSlotSize)
	return errors.Join(err, file.Close())
}

// get returns 0 for a log that has no watermark.
func (w *watermark) get() uint64 {
	if w == nil {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record.Seq
}

// raise notes that the message at seq is durable.
func (w *watermark) raise(seq uint64) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if seq <= w.record.Seq {
		return
	}
	w.record.Seq = seq
	if w.path != "" {
		_ = w.save() // a watermark that lags is still true
	}
}

// loadWatermarks ties the watermarks to the event log, which a restore makes anew.
func (s *Store) loadWatermarks() error {
	identity := s.Events.stream.CachedInfo().Created.UnixNano()
	for _, log := range s.Logs() {
		if log.watermark == nil {
			continue
		}
		if err := log.watermark.load(identity); err != nil {
			return fmt.Errorf("keep the logs' watermarks: %w", err)
		}
	}
	return nil
}

// CheckEnd returns the log's state, or damage if it ends before a message that it once had.
func (l *Log) CheckEnd(ctx context.Context) (State, error) {
	return l.CheckReached(ctx, l.watermark.get())
}

// CheckReached is CheckEnd for a caller that knows by itself how far the log has reached.
func (l *Log) CheckReached(ctx context.Context, reached uint64) (State, error) {
	var state State
	for range l.untilConfirmed().Attempts(ctx) {
		var err error
		state, err = l.State(ctx)
		if err != nil || state.Last >= reached {
			return state, err
		}
	}
	if err := ctx.Err(); err != nil {
		return State{}, err
	}
	return state, l.cutShort(state.Last, reached)
}

func (l *Log) cutShort(last, reached uint64) error {
	return l.damaged("the %s log ends at message %d, but had reached %d", l.Name, last, reached)
}
