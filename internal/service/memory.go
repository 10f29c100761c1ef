package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// softMemory is what Go's runtime aims to stay within. The program's own code
	// adds some 30 MB to what is resident.
	softMemory = 200 << 20
	headroom   = 40 << 20
)

// limitMemory keeps a backlog from costing twice its size, as it would by Go's
// default. A fixed limit would have the collector take over the CPU once the
// backlog outgrew it, so the limit stays a little ahead of what is in use.
func limitMemory(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for tick := time.Tick(time.Second); ; {
		metrics.Read(live)
		used := int64(live[0].Value.Uint64() + live[1].Value.Uint64())
		debug.SetMemoryLimit(max(softMemory, used+used/8+headroom))
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
