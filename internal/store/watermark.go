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
	"time"
)

// A watermark says how far a log has reached, and how much of it has been dropped.
//
// JetStream cuts a file off at its first bad record, and what is left looks like
// a whole log that is shorter, or of which more has been dropped. Only a note kept
// elsewhere can tell. A write is noted once it has been acknowledged, with no sync,
// and a drop is noted and synced before it is asked for. So a power cut or a full
// disk can only leave a note that expects too little, which raises no alarm.
type watermark struct {
	path string // empty if it is only kept in memory
	slot int64  // its position in the file, which all logs share

	mu     sync.Mutex
	record watermarkRecord
}

type watermarkRecord struct {
	// Store tells this store from one that has been restored in its place.
	Store int64
	// Seq is the highest sequence number that the log is known to have reached,
	// and At is the Unix time at which it did.
	Seq uint64
	At  int64
	// Dropped is the most messages that have been dropped on purpose.
	Dropped uint64
}

const (
	watermarkRecordSize = 32
	watermarkSlotSize   = watermarkRecordSize + crc32.Size
)

var checksums = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, checksums) }

// read returns what the file holds, unless that is damaged or of another store.
func (w *watermark) read(store int64) (record watermarkRecord, found bool, err error) {
	if w.path == "" {
		return record, false, nil
	}
	file, err := os.ReadFile(w.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record, false, err
	}
	record, isWhole := decodeWatermark(file[min(w.slot*watermarkSlotSize, int64(len(file))):])
	return record, isWhole && record.Store == store, nil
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
	slot, _ := binary.Append(nil, binary.BigEndian, w.record) // integers always encode
	slot = binary.BigEndian.AppendUint32(slot, checksum(slot))
	file, err := os.OpenFile(w.path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(slot, w.slot*watermarkSlotSize)
	return errors.Join(err, file.Close())
}

func (w *watermark) sync() error {
	file, err := os.OpenFile(w.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (w *watermark) get() watermarkRecord {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record
}

// change edits the record durably.
func (w *watermark) change(edit func(*watermarkRecord)) error {
	w.mu.Lock()
	edit(&w.record)
	if w.path == "" {
		w.mu.Unlock()
		return nil
	}
	err := w.save()
	w.mu.Unlock()
	if err != nil {
		return err
	}
	return w.sync() // without the lock, which every write takes
}

// raise notes that the message at seq is durable.
func (w *watermark) raise(seq uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if seq <= w.record.Seq {
		return
	}
	w.record.Seq = seq
	w.record.At = time.Now().Unix()
	if w.path != "" {
		_ = w.save() // a watermark that lags is still true
	}
}

func (s *Store) loadWatermarks(ctx context.Context) error {
	for _, log := range s.Logs() {
		if err := log.loadWatermark(ctx, s.Identity()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) resetWatermarks(ctx context.Context) error {
	for _, log := range s.Logs() {
		if err := log.resetWatermark(ctx, s.Identity()); err != nil {
			return err
		}
	}
	return nil
}

// Identity tells this store from one that is restored in its place, as that makes the event log anew.
func (s *Store) Identity() int64 { return s.Events.stream.CachedInfo().Created.UnixNano() }

func (l *Log) loadWatermark(ctx context.Context, store int64) error {
	record, found, err := l.watermark.read(store)
	if err != nil {
		return fmt.Errorf("read the logs' watermarks: %w", err)
	}
	// A release of an earlier format may have dropped messages since, and notes none.
	if !found || formatOf(l.stream.CachedInfo()) < Format {
		return l.resetWatermark(ctx, store)
	}
	if l.mayHaveExpired(record) {
		record.At = 0 // a clock that is set back does not bring it back
	}
	return l.setWatermark(record)
}

// resetWatermark takes the log for whole as it stands.
func (l *Log) resetWatermark(ctx context.Context, store int64) error {
	record := watermarkRecord{Store: store}
	if l.notesDrops {
		info, err := l.info(ctx)
		if err != nil {
			return err
		}
		record.Seq = info.State.LastSeq
		record.Dropped = max(info.State.FirstSeq, 1) - 1
		if l.isSparse {
			record.Dropped = l.stateOf(info).absent()
		}
	}
	return l.setWatermark(record)
}

func (l *Log) setWatermark(record watermarkRecord) error {
	err := l.watermark.change(func(r *watermarkRecord) { *r = record })
	if err != nil && !errors.Is(err, syscall.ENOSPC) { // a full disk must not stop a start
		return fmt.Errorf("keep the logs' watermarks: %w", err)
	}
	return nil
}
