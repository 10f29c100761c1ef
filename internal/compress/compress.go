// Package compress packs large stored values with zstd.
package compress

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// windowSize is small: a larger one gains little on JSON, and costs each coder memory.
	windowSize = 512 << 10
	// maxSize bounds what damaged data can make Decode allocate.
	maxSize = 64 << 20
)

// The coders are pooled, so an idle process holds none.
var (
	encoders = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, zstd.WithWindowSize(windowSize), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
		return e // the options are valid
	}}
	decoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxSize), zstd.WithDecoderConcurrency(1))
		return d // the options are valid
	}}
)

// Encode appends the packed form of data to dst.
func Encode(dst, data []byte) []byte {
	e, _ := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(e)
	return e.EncodeAll(data, dst)
}

// Decode appends to dst the data that Encode packed. It fails if that is damaged.
func Decode(dst, packed []byte) ([]byte, error) {
	d, _ := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(d)
	return d.DecodeAll(packed, dst)
}
