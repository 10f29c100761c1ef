package watch

import "os"

// A Poller tells when one file has changed and come to rest, by looking at it
// each time that it is asked. Unlike a Watcher it needs no right to list the
// file's folder, and it sees through any chain of symlinks and mounts. It is for
// one goroutine.
type Poller struct {
	path string
	// last is nil if the file could not be found.
	last os.FileInfo
	// dirty says that a change has been seen, and not reported yet.
	dirty bool
}

// NewPoller returns a Poller that starts by reporting a change, since the file
// may have changed after its caller read it.
func NewPoller(path string) *Poller {
	p := &Poller{path: path, dirty: true}
	p.last = p.stat()
	return p
}

// A State is what a poll has found.
type State int

// The states of a file.
const (
	Unchanged State = iota
	// Changing means that the file is not as the last poll found it, and may be half written.
	Changing
	// Changed follows once the file has stayed the same from one poll to the next.
	Changed
)

// Poll looks at the file.
func (p *Poller) Poll() State {
	before := p.last
	p.last = p.stat()
	switch {
	case !isSame(before, p.last):
		p.dirty = true
		return Changing
	case p.dirty:
		p.dirty = false
		return Changed
	default:
		return Unchanged
	}
}

func (p *Poller) stat() os.FileInfo {
	info, err := os.Stat(p.path)
	if err != nil {
		return nil // whoever reads the file is told why
	}
	return info
}

func isSame(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	sameContent := a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	return os.SameFile(a, b) && sameContent && a.Mode() == b.Mode()
}
