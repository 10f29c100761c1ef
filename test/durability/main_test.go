package durability

import (
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/ui/api"
)

func TestMain(m *testing.M) {
	if fullLength {
		// Every test gets a turn at once, and queues by itself.
		if err := flag.Set("test.parallel", "100"); err != nil {
			panic(err)
		}
	}
	natrontest.Main(m)
}

var fullLength = natrontest.Length(false, true)

// At full length the tests go in queues, each of which takes about as long as the
// soak. All at once, they would starve the clusters of their heartbeats.
var crashQueue, mainQueue sync.Mutex

func awaitTurn(t *testing.T, queue *sync.Mutex) {
	if fullLength {
		queue.Lock()
		t.Cleanup(queue.Unlock)
	}
}

// mostlyWaits lets a short test share the time that it spends on elections and leases.
func mostlyWaits(t *testing.T) {
	t.Parallel()
	awaitTurn(t, &mainQueue)
}

// keepsBusy has a short test run by itself.
func keepsBusy(t *testing.T, queue *sync.Mutex) {
	if fullLength {
		t.Parallel()
		awaitTurn(t, queue)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// awaitStatus waits until the service's status is as wanted.
func awaitStatus(n *natrontest.Natron, wanted func(api.Status) bool) (status api.Status) {
	n.Eventually(func() (err error) {
		if status, err = n.Client().Status(context.Background()); err == nil && !wanted(status) {
			err = fmt.Errorf("the status is %+v", status)
		}
		return err
	})
	return status
}

func idle(s api.Status) bool { return s.Lag == 0 && s.Queued == 0 && s.Active == 0 }

func number(t *testing.T, text []byte, name string) int {
	t.Helper()
	found := regexp.MustCompile(`(?m)^` + name + `\s+(\d+)`).FindSubmatch(text)
	if found == nil {
		t.Fatalf("no %s in:\n%s", name, text)
	}
	n, err := strconv.Atoi(string(found[1]))
	must(t, err)
	return n
}

// memory returns a figure of the service in MB: VmRSS is what is resident, and VmHWM the most that ever was.
func memory(t *testing.T, n *natrontest.Natron, figure string) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.PID()))
	if err != nil {
		t.Skip("memory is measured through Linux's /proc")
	}
	return number(t, status, figure+":") * 1024 / 1e6
}

func goroutines(t *testing.T, n *natrontest.Natron) int {
	t.Helper()
	return number(t, metrics(t, n), "go_goroutines")
}

func metrics(t *testing.T, n *natrontest.Natron) []byte {
	t.Helper()
	resp, err := http.Get(n.Client().URL + "/metrics")
	must(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	return text
}

// disk returns the MB in the data folder.
func disk(n *natrontest.Natron) int {
	var size int64
	// Files come and go meanwhile.
	_ = filepath.Walk(filepath.Join(n.Dir, "data"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return int(size / 1e6)
}
