package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// A userID is the number of a user of this machine.
type userID int

const root userID = 0

// The modes of access(2).
const (
	mayRead  = 4
	mayWrite = 2
)

func currentUser() userID { return userID(os.Geteuid()) }

// ownerOf reports false if there is no such file, or it cannot be looked at.
func ownerOf(path string) (userID, bool) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, false
	}
	return userID(info.Sys().(*syscall.Stat_t).Uid), true
}

// String returns the user's name, or else the number.
func (id userID) String() string {
	number := strconv.Itoa(int(id))
	if found, err := user.LookupId(number); err == nil {
		return found.Username
	}
	return number
}

// User returns the id of the user whose service has, or is to have, the folder.
// It reports false if there is no folder yet.
func (d Dir) User() (uid int, known bool) {
	owner, known := ownerOf(d.Path(lockFile))
	if !known {
		owner, known = ownerOf(string(d))
	}
	return int(owner), known
}

// checkOwner refuses a folder that belongs to another user. Root could write
// there, and would leave files that the owner's service cannot open. Only where
// the lock is root's already is it root's service that uses the folder.
func (d Dir) checkOwner() error {
	me := currentUser()
	owner, known := ownerOf(string(d))
	if !known || owner == me {
		return nil
	}
	if me != root {
		return fmt.Errorf("data_dir %s belongs to %s, and natron runs as %s: run it as %[2]s, or %[4]s", d, owner, me, d.cure())
	}
	if lockOwner, known := ownerOf(d.Path(lockFile)); known && lockOwner == root {
		return nil
	}
	return fmt.Errorf("data_dir %s belongs to %s, who could not open what root writes there: "+
		"run this command as %[2]s (sudo -u %[2]s natron …) or, if the service is to run as root, %[3]s", d, owner, d.cure())
}

// CheckWritable returns an error that names the cure if another user has left a
// file that this one cannot write, at or below name in the folder.
func (d Dir) CheckWritable(name string) error {
	// The slash leads through a symlink. Any other trouble is for whoever opens the files to report.
	return filepath.WalkDir(d.Path(name)+"/", func(path string, _ fs.DirEntry, _ error) error {
		if errors.Is(syscall.Access(path, mayRead|mayWrite), fs.ErrPermission) {
			return d.foreignFileError(path)
		}
		return nil
	})
}

// explain replaces a failure to open name with its cause, if that is the file's owner.
func (d Dir) explain(name string, err error) error {
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if cause := d.foreignFileError(d.Path(name)); cause != nil {
		return cause
	}
	return err
}

// foreignFileError returns nil unless the file at path belongs to another user.
func (d Dir) foreignFileError(path string) error {
	me := currentUser()
	owner, known := ownerOf(path)
	if !known || owner == me {
		return nil
	}
	return fmt.Errorf("%s belongs to %s, and natron runs as %s: %s", filepath.Clean(path), owner, me, d.cure())
}

// cure says how to give the whole folder to the current user.
func (d Dir) cure() string {
	path, err := filepath.Abs(string(d))
	if err != nil {
		path = string(d)
	}
	return fmt.Sprintf("take the folder over with `sudo chown -R %s %s`", currentUser(), path)
}
