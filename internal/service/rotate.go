package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/natron/natron/internal/service/watch"
)

const secretPollInterval = 500 * time.Millisecond

// A rotator keeps the secrets in step with their files. Each goes by itself, so
// neither a broken rule nor another secret's empty file holds up a new value.
type rotator struct {
	*Service
	files []*secretFile
}

// A secretFile is a credential whose file is being followed.
type secretFile struct {
	credential
	poller *watch.Poller
	// err is why the file's content is not in use.
	err error
}

func (s *Service) openRotator() part {
	r := &rotator{Service: s}
	for _, c := range s.credentialsInFiles() {
		r.files = append(r.files, &secretFile{credential: c, poller: watch.NewPoller(c.source.File())})
	}
	return polling(r.reloadChanged, r.reloadAll)
}

// polling returns a part that calls poll at short intervals, and hangup for each SIGHUP from now on.
func polling(poll, hangup func()) part {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return func(ctx context.Context) {
		ticker := time.NewTicker(secretPollInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				poll()
			case <-hangups:
				hangup()
			case <-ctx.Done():
				return
			}
		}
	}
}

// reloadChanged also tries the files that have failed, since what mends one, such
// as a chown, need not show as a change.
func (r *rotator) reloadChanged() {
	for _, file := range r.files {
		state := file.poller.Poll()
		isDueForRetry := state == watch.Unchanged && file.err != nil
		if state == watch.Changed || isDueForRetry {
			r.reload(file)
		}
	}
}

func (r *rotator) reloadAll() {
	for _, file := range r.files {
		file.err = nil // so that a failure is logged again
		r.reload(file)
	}
}

// reload logs last, so that whoever reads the line finds the status to match.
func (r *rotator) reload(file *secretFile) {
	valueBefore := file.value
	errBefore := file.err
	file.err = file.read()
	r.recordFailures()

	switch {
	case file.err != nil:
		isRepeat := errBefore != nil && errBefore.Error() == file.err.Error()
		if !isRepeat {
			r.recordReload(file.key, "", file.err)
			r.log.Error("reload failed; the last good secret stays in use", "key", file.key, "error", file.err)
		}
	case file.value != valueBefore || errBefore != nil:
		r.recordReload(file.key, "", nil)
		r.log.Info("secret reloaded", "key", file.key)
	}
}

// read puts the file's content to use, if that is new.
func (f *secretFile) read() error {
	value, err := f.source.Read()
	if err != nil {
		return err
	}
	if value == f.value {
		return nil
	}
	if err := f.use(value); err != nil {
		return fmt.Errorf("%s: %w", f.source.File(), err)
	}
	f.value = value
	return nil
}

func (r *rotator) recordFailures() {
	var failures []error
	for _, file := range r.files {
		failures = append(failures, file.err)
	}
	err := errors.Join(failures...)
	r.secretsError.Store(&err)
}
