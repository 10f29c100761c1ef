package embedded

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withStream has use work on a stream in dir, and returns what the server has logged.
func withStream(t *testing.T, dir string, use func(jetstream.JetStream, jetstream.Stream)) string {
	var log bytes.Buffer
	server, err := Start(Config{Dir: dir, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	check(t, err)
	conn, err := server.Connect()
	check(t, err)
	js, err := jetstream.New(conn)
	check(t, err)
	stream, err := js.CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: "log"})
	check(t, err)
	use(js, stream)
	conn.Close()
	server.Close()
	return log.String()
}

func TestAFlippedSequenceNumberIsPutBack(t *testing.T) {
	dir := t.TempDir()
	withStream(t, dir, func(js jetstream.JetStream, _ jetstream.Stream) {
		for range 3 {
			_, err := js.Publish(t.Context(), "log", []byte("same"))
			check(t, err)
		}
	})
	paths, _ := blockFiles(dir)
	whole, err := os.ReadFile(paths[0])
	check(t, err)
	flip := func(record, bit int) {
		damaged := slices.Clone(whole)
		number := damaged[record*len(whole)/3+sequenceOffset:]
		binary.LittleEndian.PutUint64(number, binary.LittleEndian.Uint64(number)^1<<bit)
		check(t, os.WriteFile(paths[0], damaged, 0o600))
	}

	for record := 1; record < 3; record++ {
		for bit := 17; bit < 62; bit++ {
			flip(record, bit)
			_, err := mendBlock(paths[0])
			check(t, err)
			if now, _ := os.ReadFile(paths[0]); !bytes.Equal(now, whole) {
				t.Fatalf("bit %d of record %d is not put back", bit, record)
			}
		}
	}

	flip(1, 40)
	log := withStream(t, dir, func(_ jetstream.JetStream, stream jetstream.Stream) {
		m, err := stream.GetMsg(t.Context(), 2)
		if err != nil || string(m.Data) != "same" {
			t.Errorf("got %v, %v", m, err)
		}
	})
	if !strings.Contains(log, "put back a bit") {
		t.Errorf("the log has: %s", log)
	}
}
