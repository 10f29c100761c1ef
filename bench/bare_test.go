package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/embedded"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/testrig/natrontest"
)

// This file has what shows a bound: the least work that still does the job.

// A bareLog stores messages in the embedded server, synced, and does nothing else.
// Those that pile up during one write share the next, which waits for a crowd as Natron's does.
type bareLog chan bareEntry

type bareEntry struct {
	data   []byte
	stored func()
}

func startBareLog(b *testing.B) bareLog {
	server, err := embedded.Start(embedded.Config{Dir: b.TempDir(), StagingDir: natrontest.FolderInMemory(b), Logger: quiet})
	must(b, err)
	b.Cleanup(server.Close)
	conn, err := server.Connect()
	must(b, err)
	b.Cleanup(conn.Close)
	logs, err := store.Open(b.Context(), conn, store.Options{})
	must(b, err)

	entries := make(bareLog, 1<<16)
	go func() {
		for crowd := 0; ; {
			select {
			case first := <-entries:
				batch := entries.gather(first, crowd)
				storeAll(b, logs.Events, batch)
				crowd = len(batch) + len(entries)
				for _, entry := range batch {
					entry.stored()
				}
			case <-b.Context().Done():
				return
			}
		}
	}()
	return entries
}

func (entries bareLog) gather(first bareEntry, crowd int) []bareEntry {
	const minCrowd, linger = 16, 5 * time.Millisecond
	batch := []bareEntry{first}
	lingering := time.After(linger)
	for crowd >= minCrowd && len(batch) < min(crowd, inFlight) {
		select {
		case entry := <-entries:
			batch = append(batch, entry)
		case <-lingering:
			crowd = 0
		}
	}
	for len(entries) > 0 && len(batch) < inFlight {
		batch = append(batch, <-entries)
	}
	return batch
}

func storeAll(b *testing.B, log *store.Log, batch []bareEntry) {
	messages := make([]store.Message, len(batch))
	for i, entry := range batch {
		messages[i] = store.Message{Topic: store.TopicEvent, Data: entry.data}
	}
	if err := log.Append(b.Context(), messages); err != nil && b.Context().Err() == nil {
		b.Error(err)
	}
}

// The tags that only the bare listener answers.
const (
	noted    = "bare/note" // counts once it has passed the master
	relayed  = "bare/post" // is stored, and then posted
	recorded = "bare/run"  // is stored, then a record of its run is, and then it is posted
)

// listenBare answers those tags, until stop is called.
func (l *lab) listenBare() (stop func()) {
	const connections = 16
	events := startBareLog(l.b)
	runs := startBareLog(l.b)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
	due := make(chan string, 1<<16)
	done := make(chan struct{})
	var posters sync.WaitGroup
	for range connections {
		posters.Go(func() { l.postAll(client, due, done) })
	}
	stopWatching := l.watch(func(body []byte) {
		if !bytes.HasPrefix(body, []byte("bare/")) {
			return
		}
		e, _ := wire.DecodeEvent(body) // we made it
		number := fmt.Sprint(wire.Fields(e.Field("data"))["n"])
		post := func() { due <- number }
		record := func() { runs <- bareEntry{data: []byte(number), stored: post} }
		switch e.Tag {
		case noted:
			l.note(number)
		case relayed:
			events <- bareEntry{data: bytes.Clone(body), stored: post}
		case recorded:
			events <- bareEntry{data: bytes.Clone(body), stored: record}
		}
	})
	return func() {
		stopWatching()
		close(done)
		posters.Wait()
	}
}

func (l *lab) postAll(client *http.Client, due <-chan string, done <-chan struct{}) {
	for {
		select {
		case number := <-due:
			resp, err := client.Post(l.url+"/"+number, "text/plain", strings.NewReader(minion(0)))
			if err != nil {
				l.b.Error(err)
				return
			}
			resp.Body.Close()
		case <-done:
			return
		}
	}
}
