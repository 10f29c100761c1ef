package natrontest

import (
	"runtime/debug"
	"slices"
)

// RaceEnabled reports whether the test, and so the binary that it runs, is built
// with the race detector.
func RaceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
