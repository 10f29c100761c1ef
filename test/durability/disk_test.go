package durability

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/noise"
	"github.com/natron/natron/internal/ui/api"
)

// smallDisk puts n's data folder on a file system of its own.
func smallDisk(t *testing.T, n *natrontest.Natron) (dir string) {
	dir = filepath.Join(n.Dir, "data")
	must(t, os.Mkdir(dir, 0o700))
	natrontest.SmallDisk(t, dir, "64m")
	t.Cleanup(n.Kill) // before the disk is unmounted
	return dir
}

func TestFullDiskRefusesAndRecovers(t *testing.T) {
	mostlyWaits(t)
	r := newReceiver(t)
	n := alone(r, "")
	ballast := filepath.Join(smallDisk(t, n), "ballast")
	n.Start()
	l := startLoad(r, 20*time.Millisecond, n)
	for round := range natrontest.Length(2, 10) {
		l.awaitProgress(n)
		complaints := strings.Count(n.Log(), "no space left on device")
		if os.WriteFile(ballast, make([]byte, 64<<20), 0o600) == nil {
			t.Fatal("the disk is not full")
		}
		n.AwaitLog("no space left on device", complaints+1)
		n.Eventually(func() error {
			if err := n.Ready(); err == nil || !strings.Contains(err.Error(), "disk") {
				return fmt.Errorf("readiness does not name the disk: %w", err)
			}
			return nil
		})
		large := api.Submission{Tag: "large", Data: fmt.Appendf(nil, `{"a":%q}`, noise.Text(1<<20))}
		if _, err := n.Client().Send(t.Context(), []api.Submission{large}); err == nil || !strings.Contains(err.Error(), "disk") {
			t.Errorf("sending to a full disk gave %v", err)
		}
		if round%2 == 1 { // with its last writes torn
			n.Kill()
			l.aim()
			starting, kill := context.WithTimeout(t.Context(), 2*time.Second)
			_ = n.Command(starting, "serve").Run() // whether or not it can start, it must do no harm
			kill()
			must(t, os.Remove(ballast))
			n.Start()
			l.aim(n)
		} else {
			must(t, os.Remove(ballast))
			n.Eventually(n.Ready)
		}
	}
	l.awaitProgress(n)
	checkRecord(t, n, l.finish(n))
}
