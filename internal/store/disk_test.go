package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/embedded"
)

// A folder holds the files of an embedded server, and the watermarks.
type folder string

// use starts a server on the folder for as long as do takes.
func (f folder) use(t *testing.T, do func(*Store)) {
	t.Helper()
	server, err := embedded.Start(embedded.Config{Dir: string(f), Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer server.Close()
	conn, err := server.Connect()
	must(t, err)
	defer conn.Close()
	s, err := Open(t.Context(), conn, Options{WatermarkFile: filepath.Join(string(f), "watermarks")})
	must(t, err)
	do(s)
}

// copy, of a folder that is in use, is what kill -9 would leave.
func (f folder) copy(t *testing.T) folder {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(string(f))))
	return folder(dir)
}

// harm changes the file that holds text.
func (f folder) harm(t *testing.T, log, text string, do func(block []byte, offset int) []byte) {
	paths, err := filepath.Glob(filepath.Join(string(f), "jetstream", "$G", "streams", streamName(log), "msgs", "*.blk"))
	must(t, err)
	for _, path := range paths {
		block, err := os.ReadFile(path)
		must(t, err)
		if offset := bytes.Index(block, []byte(text)); offset >= 0 {
			must(t, os.WriteFile(path, do(block, offset), 0o600))
			return
		}
	}
	t.Fatalf("no file of the %s log holds %q", log, text)
}

func flip(block []byte, offset int) []byte {
	block[offset] ^= 4
	return block
}

func labelled(count int) (msgs []Message) {
	for n := 1; n <= count; n++ {
		msgs = append(msgs, Message{Topic: fmt.Sprint(n), Data: fmt.Appendf(nil, "message %d", n)})
	}
	return msgs
}

// foldersWith returns folders, after a kill and after a stop, whose every log has so many messages.
func foldersWith(t *testing.T, count int) map[string]folder {
	folders := map[string]folder{"stopped": folder(t.TempDir())}
	folders["stopped"].use(t, func(s *Store) {
		for _, log := range s.Logs() {
			must(t, log.Append(t.Context(), labelled(count)))
		}
		folders["killed"] = folders["stopped"].copy(t)
	})
	return folders
}

// isSeenLost is what a repair goes by.
func isSeenLost(t *testing.T, log *Log) bool {
	for m, err := range log.Survey(t.Context()) {
		must(t, err)
		if m.Missing {
			return true
		}
	}
	return errors.Is(log.CheckCount(t.Context()), ErrDamaged)
}

func TestDamageToAnyLogIsFound(t *testing.T) {
	cut := func(block []byte, offset int) []byte { return block[:offset] }
	empty := func([]byte, int) []byte { return nil }
	harms := []struct {
		name, text string
		count      int
		do         func([]byte, int) []byte
		atStart    bool
	}{
		{name: "emptied", count: 3, text: "message 1", do: empty, atStart: true},
		{name: "cut", count: 3, text: "message 3", do: cut, atStart: true},
		{name: "only one cut", count: 1, text: "message 1", do: cut, atStart: true},
		{name: "last flipped", count: 3, text: "message 3", do: flip, atStart: true},
		{name: "first flipped", count: 3, text: "message 1", do: flip},
		{name: "middle flipped", count: 3, text: "message 2", do: flip},
	}
	// These mostly wait, for a loss to be confirmed, so more run at once than t.Parallel allows.
	for _, h := range harms {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			var trials sync.WaitGroup
			defer trials.Wait()
			for end, whole := range foldersWith(t, h.count) {
				for _, name := range []string{"deliveries", "events", "history", "values", "kept"} {
					trial := func(t *testing.T) {
						f := whole.copy(t)
						f.harm(t, name, h.text, h.do)
						checkFound(t, f, name, h.atStart)
					}
					trials.Go(func() { t.Run(end+" "+name, trial) })
				}
			}
		})
	}
}

func checkFound(t *testing.T, f folder, name string, atStart bool) {
	f.use(t, func(s *Store) {
		if atStart {
			wantError(t, s.Damage(), name+" log")
		}
		wantError(t, s.Backup(t.Context(), io.Discard), name+" log")
	})
	f.use(t, func(s *Store) { // JetStream has tidied up by now
		for _, log := range s.Logs() {
			if isLost := isSeenLost(t, log); isLost != (log.Name == name) {
				t.Errorf("a survey of the %s log finds a loss: %t", log.Name, isLost)
			}
		}
	})
}

func TestUnreadableMessageOfATopicIsDamage(t *testing.T) {
	t.Parallel()
	f := foldersWith(t, 3)["stopped"]
	f.harm(t, "kept", "message 2", flip)
	f.use(t, func(s *Store) {
		for _, err := range s.Kept.Topic(t.Context(), "2") {
			wantError(t, err, "kept log")
		}
		wantError(t, s.Damage(), "kept log")
	})
}

func TestLostFileAtTheHeadIsFound(t *testing.T) {
	t.Parallel()
	f := folder(t.TempDir())
	f.use(t, func(s *Store) {
		for _, m := range labelled(3) {
			m.Data = append(m.Data, make([]byte, 5<<20)...) // a file to each
			must(t, s.Values.Append(t.Context(), []Message{m}))
		}
		f = f.copy(t)
	})
	f.harm(t, "values", "message 1", func([]byte, int) []byte { return nil })
	checkFound(t, f, "values", true)
}

func TestWhatWasDroppedIsNoDamage(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	f := folder(t.TempDir())
	for range 20 {
		f.use(t, func(s *Store) {
			must(t, s.Backup(t.Context(), io.Discard))
			for range 4 {
				must(t, s.Values.Append(t.Context(), labelled(random.IntN(4))))
				must(t, s.Kept.Append(t.Context(), labelled(random.IntN(4))))
				state, err := s.Values.State(t.Context())
				must(t, err)
				must(t, s.Values.DropBefore(t.Context(), state.Last+1-random.Uint64N(min(state.Last, 2)+1)))
				topics := slices.DeleteFunc([]string{"1", "2", "3"}, func(string) bool { return random.IntN(3) == 0 })
				must(t, s.Kept.DropTopics(t.Context(), topics))
			}
			if random.IntN(2) == 0 {
				f = f.copy(t)
			}
		})
	}
}

func TestExpiredDeliveriesAreNoDamage(t *testing.T) {
	t.Parallel()
	f := folder(t.TempDir())
	f.use(t, func(s *Store) {
		must(t, s.Deliveries.Append(t.Context(), labelled(2)))
		must(t, s.Deliveries.stream.Purge(t.Context()))
		must(t, s.Deliveries.watermark.change(func(r *watermarkRecord) { r.At = time.Now().Add(-DeliveryWindow).Unix() }))
	})
	f.use(t, func(s *Store) { must(t, s.Damage()) })
}

func TestDeliveriesThatExpiredInAJumpOfTheClockAreNoDamage(t *testing.T) {
	t.Parallel()
	f := folder(t.TempDir())
	f.use(t, func(s *Store) {
		must(t, s.Deliveries.Append(t.Context(), labelled(2)))
		must(t, s.ClockJumped())
		must(t, s.Deliveries.stream.Purge(t.Context()))
	})
	f.use(t, func(s *Store) { must(t, s.Damage()) })
}

// `natron repair` notes watermarks in a store of format 1, which its own release may then go on with.
func TestDropsOfAnEarlierReleaseAreNoDamage(t *testing.T) {
	t.Parallel()
	f := folder(t.TempDir())
	f.use(t, func(s *Store) {
		must(t, s.History.Append(t.Context(), labelled(3)))
		old := s.History.cfg
		old.Metadata = map[string]string{formatKey: "1"}
		must(t, s.History.update(t.Context(), old))
		must(t, s.History.stream.Purge(t.Context()))
	})
	f.use(t, func(s *Store) { must(t, s.Damage()) })
}

func TestRestoredStoreIsWhole(t *testing.T) {
	t.Parallel()
	var backup bytes.Buffer
	foldersWith(t, 3)["stopped"].use(t, func(s *Store) {
		must(t, s.Events.DropBefore(t.Context(), 3))
		must(t, s.Values.DropBefore(t.Context(), 4))
		must(t, s.Backup(t.Context(), &backup))
	})
	f := folder(t.TempDir())
	f.use(t, func(s *Store) { must(t, s.Restore(t.Context(), &backup)) })
	f.use(t, func(s *Store) { must(t, s.Backup(t.Context(), io.Discard)) })
}

func TestBackupOutlastsAnOwnerThatIsStopping(t *testing.T) {
	t.Parallel()
	folder(t.TempDir()).use(t, func(s *Store) {
		term, end := context.WithCancel(t.Context())
		defer end()
		must(t, s.Answer(term, TopicBackup, func([]byte) []byte {
			end()
			return nil
		}))
		must(t, s.Events.Append(t.Context(), labelled(1)))
		must(t, s.Backup(t.Context(), io.Discard))
		if term.Err() == nil {
			t.Error("the owner was not asked")
		}
	})
}
