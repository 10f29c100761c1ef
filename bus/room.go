package bus

import (
	"errors"
	"slices"
	"time"

	"github.com/natron/natron/internal/store"
)

// messageOverhead is more than JetStream adds to a message: its subject, headers and checksum.
const messageOverhead = 512

// roomPause keeps a store that is truly full from being swept for each event that it refuses.
const roomPause = time.Second

func roomFor(data []byte) int64 { return int64(len(data)) + messageOverhead }

// appendMakingRoom is appendOnce, but has retention make room for an event that
// does not fit. By itself, retention leaves a log alone until it is three quarters
// full, and an event can be larger than the last quarter.
func (b *Bus) appendMakingRoom(msgs []store.Message) error {
	askedFor := -1
	for {
		err := b.appendOnce(msgs)
		if !errors.Is(err, store.ErrFull) {
			return err
		}
		b.markRepeats(msgs)
		refused := slices.IndexFunc(msgs, func(m store.Message) bool { return !m.IsStored() })
		if refused <= askedFor || time.Since(b.roomDeniedAt) < roomPause {
			return err
		}
		askedFor = refused
		if !b.store.AskForRoom(b.life, roomFor(msgs[refused].Data)) {
			b.roomDeniedAt = time.Now()
			return err
		}
	}
}
