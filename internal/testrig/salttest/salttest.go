// Package salttest runs real Salt masters and minions on loopback, for tests.
//
//	salttest.EachLine(t, func(t *testing.T, line salttest.Line) {
//		master := salttest.StartMaster(t, line, "transport: tcp")
//		master.WriteState("motd.sls", "motd: test.nop")
//		master.StartMinions("web1", "web2")
//		…
//	})
//
// All that is started ends with the test that made the master, or with the
// test binary if that dies. Methods fail that test, so call them from it or
// from its subtests.
package salttest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Patience is how long to wait for Salt to do anything, on a busy machine.
const Patience = 3 * time.Minute

// A Line is one installed release line of Salt.
type Line struct {
	Name string // such as "3006"
	Dir  string // its virtual environment
}

// Lines returns the lines in NATRON_TEST_SALT, oldest first. With none it
// skips the test, or fails it if NATRON_TEST_REQUIRE is 1.
func Lines(t testing.TB) []Line {
	t.Helper()
	var lines []Line
	for _, dir := range filepath.SplitList(os.Getenv("NATRON_TEST_SALT")) {
		installed, _ := filepath.Glob(filepath.Join(dir, "lib/python*/site-packages/salt-[0-9]*-info")) // the pattern is valid
		if len(installed) == 0 {
			t.Fatalf("NATRON_TEST_SALT names %q, which is not a virtual environment with Salt in it", dir)
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(installed[0]), "salt-"), ".")
		lines = append(lines, Line{name, dir})
	}
	if len(lines) == 0 {
		const how = "needs Salt: export NATRON_TEST_SALT=$(.ci/install-salt)"
		if os.Getenv("NATRON_TEST_REQUIRE") == "1" {
			t.Fatal(how)
		}
		t.Skip(how)
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return strings.Compare(a.Name, b.Name) })
	return lines
}

// Newest returns the last of Lines.
func Newest(t testing.TB) Line {
	t.Helper()
	lines := Lines(t)
	return lines[len(lines)-1]
}

// EachLine runs test as a subtest for each of Lines, one after another.
func EachLine(t *testing.T, test func(t *testing.T, line Line)) {
	t.Helper()
	for _, line := range Lines(t) {
		t.Run(line.Name, func(t *testing.T) { test(t, line) })
	}
}

// Eventually polls until check returns nil, for what an outside process does
// without telling anyone. It fails the test after Patience.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still, after %v: %v", Patience, err)
		}
	}
}
