package reclass

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"time"
)

// clockTick covers the step in which the kernel's file times move.
const clockTick = 50 * time.Millisecond

// A stamp tells, for the price of a stat, that a file or folder has not changed.
// The zero stamp vouches for nothing.
type stamp struct{ info fs.FileInfo }

// newStamp must be called before the reading that it vouches for.
func newStamp(info fs.FileInfo) stamp {
	if info == nil || time.Since(info.ModTime()).Abs() < clockTick {
		return stamp{} // a further change could leave the time as it is
	}
	return stamp{info}
}

func (s stamp) holds(now fs.FileInfo) bool {
	return s.info != nil && now != nil && os.SameFile(s.info, now) &&
		s.info.ModTime().Equal(now.ModTime()) && s.info.Size() == now.Size()
}

// A watched file is read again only when it may have changed.
type watched struct {
	path  string
	stamp stamp
	read  bool // at least once
	data  []byte
	err   error
}

// refresh brings data and err up to date, and reports whether they changed.
func (w *watched) refresh() bool {
	info, _ := os.Stat(w.path) // reading gives the same error
	if w.err == nil && w.stamp.holds(info) {
		return false
	}
	w.stamp = newStamp(info)
	data, err := os.ReadFile(w.path)
	same := w.read && bytes.Equal(data, w.data) && errors.Is(cause(err), cause(w.err))
	w.read, w.data, w.err = true, data, err
	return !same
}

// cause strips the path from an error, for messages that already name it.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
