package natrontest

import (
	"os"
	"os/exec"
	"testing"
)

// FolderInMemory is t.TempDir on a tmpfs.
func FolderInMemory(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "natron-test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// SmallDisk mounts a tmpfs of a size, such as 64m, on dir until the test ends, and returns dir.
func SmallDisk(t testing.TB, dir, size string) string {
	t.Helper()
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "mode=700,size="+size, "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("mounting a tmpfs takes root on Linux: %v: %s", err, out)
	}
	t.Cleanup(func() {
		if out, err := exec.Command("umount", dir).CombinedOutput(); err != nil {
			t.Errorf("umount: %v: %s", err, out)
		}
	})
	return dir
}
