package embedded_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
)

const batchSize = 100

// A stagingRig is a server with a staging folder, and the event log on it.
type stagingRig struct {
	t      *testing.T
	cfg    embedded.Config
	log    bytes.Buffer
	conn   *nats.Conn
	events *store.Log
	stop   func()
}

func newStagingRig(t *testing.T, stagingDir string) *stagingRig {
	r := &stagingRig{t: t}
	r.cfg = embedded.Config{Dir: t.TempDir(), StagingDir: stagingDir, Logger: slog.New(slog.NewTextHandler(&r.log, nil))}
	r.start()
	t.Cleanup(func() { r.stop() })
	return r
}

// start returns once the event log is linked to the staging folder.
func (r *stagingRig) start() {
	server, err := embedded.Start(r.cfg)
	must(r.t, err)
	r.conn, err = server.Connect()
	must(r.t, err)
	r.stop = sync.OnceFunc(func() {
		r.conn.Close()
		server.Close()
	})
	logs, err := store.Open(r.t.Context(), r.conn, store.Options{})
	must(r.t, err)
	r.events = logs.Events
	salttest.Eventually(r.t, func() error {
		_, err := os.Readlink(r.path("batches"))
		return err
	})
}

// path returns that of a file of the event log.
func (r *stagingRig) path(name string) string {
	return filepath.Join(r.cfg.Dir, "jetstream/$G/streams/NATRON_EVENTS", name)
}

// appendBatch stores messages that each hold their own sequence number.
func (r *stagingRig) appendBatch() {
	first := r.countWhole() + 1
	batch := make([]store.Message, batchSize)
	for i := range batch {
		batch[i] = store.Message{Topic: store.TopicEvent, Data: fmt.Append(nil, first+i)}
	}
	must(r.t, r.events.Append(r.t.Context(), batch))
}

// countWhole checks the stored messages, and returns how many they are.
func (r *stagingRig) countWhole() (count int) {
	state, err := r.events.State(r.t.Context())
	must(r.t, err)
	for m, err := range r.events.Range(r.t.Context(), 1, state.Last) {
		must(r.t, err)
		count++
		if string(m.Data) != fmt.Sprint(count) {
			r.t.Fatalf("message %d holds %q", count, m.Data)
		}
	}
	return count
}

func TestABatchIsStagedInTheStagingDir(t *testing.T) {
	r := newStagingRig(t, natrontest.FolderInMemory(t))
	unfinished := nats.NewMsg("natron.store.events.event")
	unfinished.Header.Set("Nats-Batch-Id", "unfinished")
	unfinished.Header.Set("Nats-Batch-Sequence", "1")
	_, err := r.conn.RequestMsgWithContext(t.Context(), unfinished)
	must(t, err)

	staged, err := filepath.Glob(r.cfg.StagingDir + "/*/*/msgs")
	if err != nil || len(staged) != 1 {
		t.Errorf("the staging folder holds %q: %v", staged, err)
	}
}

func TestAStoppedServerNeedsNothingOfItsStagingDir(t *testing.T) {
	r := newStagingRig(t, natrontest.FolderInMemory(t))
	r.appendBatch()
	r.stop()
	if _, err := os.Lstat(r.path("batches")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the link is left: %v", err)
	}

	r.cfg.StagingDir = t.TempDir()
	r.start()
	if count := r.countWhole(); count != batchSize {
		t.Errorf("%d messages are left", count)
	}
}

func TestAPowerCutLeavesTheStartOfABatch(t *testing.T) {
	r := newStagingRig(t, natrontest.FolderInMemory(t))
	r.appendBatch()
	r.appendBatch()
	r.stop()
	block, err := os.Stat(r.path("msgs/1.blk"))
	must(t, err)
	must(t, os.Truncate(r.path("msgs/1.blk"), block.Size()*3/4))
	must(t, os.Remove(r.path("msgs/index.db")))

	r.start()
	left := r.countWhole()
	if left <= batchSize || left >= 2*batchSize {
		t.Fatalf("%d messages are left", left)
	}
	r.appendBatch()
	if count := r.countWhole(); count != left+batchSize {
		t.Errorf("%d messages are stored, after %d and a batch", count, left)
	}
	r.stop()
	if strings.Contains(r.log.String(), "level=ERROR") {
		t.Errorf("it raises an alarm:\n%s", &r.log)
	}
}

// wantGivenUp checks that batches are staged on disk again, and that the log says why.
func (r *stagingRig) wantGivenUp(cause string) {
	salttest.Eventually(r.t, func() error {
		if left, _ := os.ReadDir(r.cfg.StagingDir); len(left) > 0 {
			return fmt.Errorf("the staging folder still has %v", left)
		}
		if _, err := os.Readlink(r.path("batches")); err == nil {
			return errors.New("the link is still there")
		}
		return nil
	})
	r.appendBatch()
	if count := r.countWhole(); count != 2*batchSize {
		r.t.Errorf("%d messages are stored", count)
	}
	r.stop()
	if log := r.log.String(); strings.Count(log, "cannot use the staging folder") != 1 || !strings.Contains(log, cause) {
		r.t.Errorf("the log does not warn once of %q:\n%s", cause, log)
	}
}

func TestAStagingDirThatIsGoneIsGivenUp(t *testing.T) {
	r := newStagingRig(t, natrontest.FolderInMemory(t))
	must(t, os.RemoveAll(r.cfg.StagingDir))
	r.appendBatch()
	r.wantGivenUp("no such file or directory")
}

func TestAFullStagingDirIsGivenUp(t *testing.T) {
	r := newStagingRig(t, natrontest.SmallDisk(t, t.TempDir(), "12k"))
	r.appendBatch()
	r.wantGivenUp("no space left on device")
}
