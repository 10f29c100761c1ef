// Package datadir looks after the data folder: its lock, and the files through
// which local commands find the running service.
package datadir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

const (
	saltHeardFile = "salt.heard"
	lockFile      = "lock"
	tokenFile     = "admin.token"
	urlFile       = "admin.url"
)

// ErrEmpty reports a file that has lost what the service wrote in it.
var ErrEmpty = errors.New("is empty")

// A Dir is a data folder.
type Dir string

// Path returns the path of something in the folder.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Lock makes the folder if need be, and keeps other processes out of it until
// unlock is called or this one ends. Whatever writes in the folder takes the lock
// first, so this is also where root is kept from writing in another user's folder.
func (d Dir) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("make data_dir: %w", err)
	}
	if err := d.checkOwner(); err != nil {
		return nil, err
	}
	if err := os.Chmod(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("make data_dir private: %w", err)
	}
	f, err := os.OpenFile(d.Path(lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock data_dir: %w", d.explain(lockFile, err))
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		f.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("data_dir %s is in use by another natron process", d)
		}
		return nil, fmt.Errorf("lock data_dir: %w", err)
	}
	return func() { f.Close() }, nil
}

// TokenPath returns the path of the generated admin token.
func (d Dir) TokenPath() string { return d.Path(tokenFile) }

// Token returns the generated admin token.
func (d Dir) Token() (string, error) { return d.read(tokenFile) }

// EnsureToken is Token, and generates one if there is none.
func (d Dir) EnsureToken() (string, error) {
	token, err := d.Token()
	if err == nil {
		return token, nil
	}
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrEmpty) {
		return "", d.explain(tokenFile, err)
	}
	token = rand.Text()
	return token, d.write(tokenFile, token)
}

// URL returns where the service last listened.
func (d Dir) URL() (string, error) { return d.read(urlFile) }

// SetURL records where the service listens, which the config does not tell if the port is 0.
func (d Dir) SetURL(url string) error {
	if was, _ := d.URL(); was == url { // so that a full disk does not stop a start
		return nil
	}
	return d.write(urlFile, url)
}

// SaltHeard returns the time that SetSaltHeard has left, or else the zero time.
func (d Dir) SaltHeard() time.Time {
	text, _ := d.read(saltHeardFile)
	heard, _ := time.Parse(time.RFC3339, text)
	return heard
}

// SetSaltHeard records that the Salt master's events were being read at a time.
func (d Dir) SetSaltHeard(t time.Time) error {
	return d.write(saltHeardFile, t.UTC().Format(time.RFC3339))
}

func (d Dir) write(name, line string) error {
	return renameio.WriteFile(d.Path(name), []byte(line+"\n"), 0o600)
}

func (d Dir) read(name string) (string, error) {
	text, err := os.ReadFile(d.Path(name))
	if err != nil {
		return "", err
	}
	line := strings.TrimSpace(string(text))
	if line == "" {
		return "", fmt.Errorf("%s %w", d.Path(name), ErrEmpty)
	}
	return line, nil
}
