package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// JetStream stages each atomic batch in a new folder below the stream's own. It then
// writes the messages to the stream, syncs that, acknowledges them, and removes the
// folder. On a disk the staging takes several syncs to the stream's one, and writes each
// message a second time.
//
// The staged copy serves only to finish a batch that a crash has cut short, and so was
// never acknowledged. With Config.StagingDir, each stream has a link to that folder in
// place of its own. JetStream removes the link whenever it starts.

const (
	streamsGlob = "jetstream/*/streams/*"
	// batchesLink is where JetStream looks, in a stream's folder.
	batchesLink = "batches"
	// batchesFolder is what it finds there, in the StagingDir.
	batchesFolder = "natron-batches"
)

// A staging keeps the streams of a data folder linked to a StagingDir, while that works.
type staging struct {
	dataDir string
	folder  string
	log     *slog.Logger
	isInUse atomic.Bool
	// failures has JetStream's word that it could not stage a batch.
	failures chan error
}

// newStaging drops what a crash has left in the StagingDir. Without one, nothing is ever linked.
func newStaging(cfg Config) (*staging, error) {
	s := &staging{dataDir: cfg.Dir, log: cfg.Logger, failures: make(chan error, 1)}
	if cfg.StagingDir == "" {
		return s, nil
	}
	var err error
	s.folder, err = filepath.Abs(filepath.Join(cfg.StagingDir, batchesFolder))
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(os.RemoveAll(s.folder), os.Mkdir(s.folder, 0o700)); err != nil {
		return nil, fmt.Errorf("%s cannot be the staging folder: %w", cfg.StagingDir, errors.Unwrap(err))
	}
	s.isInUse.Store(true)
	s.log.Info("using the staging folder", "dir", s.folder)
	return s, nil
}

// link is called again and again, as streams come and go. One that is staging a
// batch in a folder of its own cannot be linked, and is left for the next time.
func (s *staging) link() {
	if !s.isInUse.Load() {
		return
	}
	if _, err := os.Stat(s.folder); err != nil {
		s.giveUp(err)
		return
	}
	for _, link := range s.links() {
		if target, _ := os.Readlink(link); target != s.folder {
			_ = os.Remove(link)
			_ = os.Symlink(s.folder, link)
		}
	}
}

// takesError reports whether an error from JetStream's log is of the staging folder.
// Its own words would blame the data folder's disk.
func (s *staging) takesError(message string) bool {
	_, rest, isOfBatch := strings.Cut(message, "/"+batchesLink+"/")
	if !isOfBatch || !s.isInUse.Load() {
		return false
	}
	_, cause, _ := strings.Cut(rest, ": ")
	select {
	case s.failures <- errors.New(cause):
	default: // one is enough
	}
	return true
}

func (s *staging) giveUp(cause error) {
	if s.isInUse.Load() {
		s.end()
		s.log.Warn("cannot use the staging folder, so writes are staged on disk until the next start", "dir", s.folder, "error", cause)
	}
}

// end leaves nothing in memory, and a data folder that can be copied with any tool.
func (s *staging) end() {
	if !s.isInUse.Load() {
		return
	}
	for _, link := range s.links() {
		_ = os.Remove(link) // JetStream removes what is left when it next starts
	}
	_ = os.RemoveAll(s.folder) // and so does newStaging
	s.isInUse.Store(false)
}

func (s *staging) links() (links []string) {
	streams, _ := fs.Glob(os.DirFS(s.dataDir), streamsGlob) // the pattern is valid
	for _, stream := range streams {
		links = append(links, filepath.Join(s.dataDir, stream, batchesLink))
	}
	return links
}
