package saltfeed

import (
	"bytes"
	"context"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/compress"
)

// An item is the body of a frame, a gap or a mark.
type item struct {
	body []byte
	// expanded is the size of a body that is compressed, and otherwise 0.
	expanded int
	arrived  time.Time
	gap      *gap
	// mark is called once all items before it are stored.
	mark func(context.Context)
}

// itemSize is about what an event costs beside its body, so that tiny ones count too.
const itemSize = 256

// minCompressed is the size from which a frame is worth compressing.
const minCompressed = 16 << 10

func compressedItem(body []byte) item {
	if len(body) < minCompressed || len(body) > bus.MaxEventSize {
		return item{body: body}
	}
	packed := compress.Encode(nil, body)
	if len(packed) >= len(body) {
		return item{body: body}
	}
	return item{body: bytes.Clone(packed), expanded: len(body)} // the clone has no spare capacity
}

// cost returns the bytes that the item counts for against the buffer's limit.
func (it item) cost() int {
	if it.gap != nil || it.mark != nil {
		return 0
	}
	return len(it.body) + itemSize
}

func (it item) frameSize() int { return max(len(it.body), it.expanded) }

func (it item) frame() ([]byte, error) {
	if it.expanded == 0 {
		return it.body, nil
	}
	return compress.Decode(make([]byte, 0, it.expanded), it.body)
}
