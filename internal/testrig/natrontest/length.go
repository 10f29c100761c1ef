package natrontest

import "os"

// Length returns short, or long if NATRON_TEST_LONG=1 asks for tests at full length.
func Length[T any](short, long T) T {
	if os.Getenv("NATRON_TEST_LONG") == "1" {
		return long
	}
	return short
}
