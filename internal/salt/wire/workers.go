package wire

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// checkWorkers fails while a master's port is open but its workers do not listen yet.
// Salt 3008.4 on tcp can be left deaf by a request at that time:
//
//  1. Its router takes the request, and is refused at the workers' socket.
//  2. It keeps the closed stream, and the task that reads replies dies.
//  3. Every later request, from anyone, times out until the master is restarted.
func (c *Config) checkWorkers(ctx context.Context) error {
	if c.Transport != "tcp" {
		return nil
	}
	for _, path := range c.workerSockets() {
		conn, err := dial(ctx, Socket{"unix", path})
		if errors.Is(err, syscall.ECONNREFUSED) {
			return unreachable(errors.New("it is starting (its workers do not listen yet)"))
		}
		if err == nil {
			conn.Close()
		}
	}
	return nil
}

// workerSockets leaves out those of earlier starts, which are older than the key.
func (c *Config) workerSockets() []string {
	key, err := os.Stat(c.KeyFile)
	if err != nil || c.Pub.Network != "unix" {
		return nil
	}
	dir := filepath.Dir(c.Pub.Address)
	entries, _ := os.ReadDir(dir) // then there is nothing to check
	var paths []string
	for _, entry := range entries {
		info, err := entry.Info()
		isOfThisStart := err == nil && !info.ModTime().Before(key.ModTime())
		if isOfThisStart && strings.HasPrefix(entry.Name(), "workers-") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
