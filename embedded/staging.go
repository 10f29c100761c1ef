package embedded

import (
	"io/fs"
	"os"
	"path/filepath"
)

// JetStream stages each atomic batch in a new folder below the stream's own. It then
// writes the messages to the stream, syncs that, acknowledges them, and removes the
// folder. On a disk the staging takes six syncs to the stream's one, and writes each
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

// emptyStaging drops what a crash has left, and returns the folder to link to.
func emptyStaging(stagingDir string) (string, error) {
	folder, err := filepath.Abs(filepath.Join(stagingDir, batchesFolder))
	if err != nil {
		return "", err
	}
	if err := os.RemoveAll(folder); err != nil {
		return "", err
	}
	return folder, os.Mkdir(folder, 0o700)
}

// linkStaging is called again and again, as streams come and go. What fails is left
// for the next time, such as the link of a stream that is staging a batch of its own.
func (s *Server) linkStaging() {
	if s.staging == "" {
		return
	}
	_ = os.Mkdir(s.staging, 0o700) // in case someone has cleaned up
	for _, link := range s.batchesLinks() {
		if target, _ := os.Readlink(link); target != s.staging {
			_ = os.Remove(link)
			_ = os.Symlink(s.staging, link)
		}
	}
}

// unlinkStaging leaves a data folder that can be copied with any tool.
func (s *Server) unlinkStaging() {
	for _, link := range s.batchesLinks() {
		_ = os.Remove(link) // one that stays does no harm
	}
}

func (s *Server) batchesLinks() (links []string) {
	streams, _ := fs.Glob(os.DirFS(s.cfg.Dir), streamsGlob) // the pattern is valid
	for _, stream := range streams {
		links = append(links, filepath.Join(s.cfg.Dir, stream, batchesLink))
	}
	return links
}
