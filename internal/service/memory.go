package service

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/natron/natron/internal/retry"
)

const (
	// softMemory is what Go's runtime aims to stay within. The program's own code
	// adds some 40 MB to what is resident.
	softMemory = 200 << 20
	headroom   = 32 << 20
)

// limitMemory keeps a backlog from costing twice its size, as it would by Go's
// default. A fixed limit would have the collector take over the CPU once the
// backlog outgrew it, so the limit stays a little ahead of what is in use.
func limitMemory(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	for {
		used := memoryInUse()
		debug.SetMemoryLimit(max(softMemory, used+used/8+headroom))
		if !retry.Sleep(ctx, time.Second) {
			return
		}
	}
}

func memoryInUse() int64 {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
	}
	metrics.Read(samples)

	var used uint64
	for _, sample := range samples {
		used += sample.Value.Uint64()
	}
	return int64(used)
}
