package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestNoRequestBeforeTheWorkersListen(t *testing.T) {
	dir := t.TempDir()
	config := &Config{
		Transport: "tcp",
		Address:   serve(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }).Address,
		KeyFile:   filepath.Join(dir, "key"),
		Pub:       Socket{"unix", filepath.Join(dir, "master_event_pub.ipc")},
	}
	if err := os.WriteFile(config.KeyFile, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "workers-default.ipc")
	workers, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	want := func(when string, wantErr error) {
		conn, err := connect(t.Context(), config)
		if err == nil {
			conn.Close()
		}
		if !errors.Is(err, wantErr) {
			t.Errorf("%s: got %v, want %v", when, err, wantErr)
		}
	}
	want("workers that listen", nil)

	workers.SetUnlinkOnClose(false)
	workers.Close()
	want("workers that do not", ErrUnreachable)

	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	want("the socket of an earlier start", nil)
}
