// Package compress packs large stored values with zstd.
package compress

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// The coders are made at first use, and kept small: a larger window gains little
// on JSON, and each call at once costs its own tables.
const (
	windowSize  = 1 << 20
	concurrency = 2
	// maxSize bounds what damaged data can make Decode allocate.
	maxSize = 64 << 20
)

var (
	encoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithWindowSize(windowSize), zstd.WithEncoderConcurrency(concurrency), zstd.WithLowerEncoderMem(true))
	})
	decoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxSize), zstd.WithDecoderConcurrency(concurrency))
	})
)

// Encode appends the packed form of data to dst.
func Encode(dst, data []byte) []byte {
	e, _ := encoder() // the options are valid
	return e.EncodeAll(data, dst)
}

// Decode appends to dst the data that Encode packed. It fails if that is damaged.
func Decode(dst, packed []byte) ([]byte, error) {
	d, _ := decoder() // the options are valid
	return d.DecodeAll(packed, dst)
}
