package natrontest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var buildingRelease sync.Mutex

// ReleaseBinary builds natron once as it was at a commit, and returns its path. If
// git does not have the commit it skips the test, or fails it if NATRON_TEST_REQUIRE is 1.
func ReleaseBinary(t testing.TB, commit string) string {
	t.Helper()
	Binary(t)
	if out, err := exec.Command("git", "cat-file", "-e", commit+"^{commit}").CombinedOutput(); err != nil {
		if os.Getenv("NATRON_TEST_REQUIRE") == "1" {
			t.Fatalf("git does not have the release %s: %v: %s", commit, err, out)
		}
		t.Skipf("git does not have the release %s", commit)
	}

	buildingRelease.Lock()
	defer buildingRelease.Unlock()
	program := filepath.Join(buildDir, "natron-"+commit)
	if _, err := os.Stat(program); err == nil {
		return program
	}
	if err := buildRelease(commit, t.TempDir(), program); err != nil {
		t.Fatal(err)
	}
	return program
}

func buildRelease(commit, dir, program string) error {
	root, err := exec.Command("git", "rev-parse", "--show-toplevel").Output()
	if err != nil {
		return fmt.Errorf("find the repository: %w", err)
	}
	archive := filepath.Join(dir, "release.tar")
	for _, args := range [][]string{
		{"git", "-C", strings.TrimSpace(string(root)), "archive", "--output", archive, commit},
		{"tar", "-xf", archive},
		{"go", "build", "-o", program, "./cmd/natron"},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build the release %s: %s: %w\n%s", commit, args[0], err, out)
		}
	}
	return nil
}
