package service

import (
	"os"
	"runtime"
)

// minProcessors is the least GOMAXPROCS. A goroutine in a sync keeps its processor
// until the scheduler notices, so with only two, the logs' syncs leave the cores idle.
const minProcessors = 4

// spareProcessors raises GOMAXPROCS on a small machine, unless the environment sets it.
func spareProcessors() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < minProcessors {
		runtime.GOMAXPROCS(minProcessors)
	}
}
