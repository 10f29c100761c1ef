package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/ui/api"
)

// DataFormat is the format number of what this build stores.
const DataFormat = store.Format

// Backup writes a backup of the service that client calls to w.
func Backup(ctx context.Context, client *api.Client, w io.Writer) error {
	if err := refuseDryRun(ctx, client); err != nil {
		return err
	}
	return client.Backup(ctx, w)
}

// BackupToFile is Backup to the file at path. An older backup there stays until
// the new one is whole, and any other file is refused.
func BackupToFile(ctx context.Context, client *api.Client, path string) error {
	if err := refuseDryRun(ctx, client); err != nil {
		return err
	}
	if err := checkReplaceable(path); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // only a temporary file is at stake

	if err := client.Backup(ctx, file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// refuseDryRun keeps a nightly backup from replacing the real one with a rehearsal's.
func refuseDryRun(ctx context.Context, client *api.Client) error {
	// A status needs an instance in charge, and a backup does not. So a failure here stops nothing.
	status, err := client.Status(ctx)
	if err == nil && status.DryRun {
		return errors.New("the service is in a dry run, whose store holds no real runs")
	}
	return nil
}

// checkReplaceable keeps a slip such as `natron backup natron.yaml` from destroying a file.
func checkReplaceable(path string) error {
	old, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return err
	}
	if err != nil {
		return err
	}
	defer old.Close()

	if !isEmptyOrBackup(old) {
		return fmt.Errorf("%s is there already and is not a Natron backup: name another file", path)
	}
	return nil
}

func isEmptyOrBackup(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	return info.Size() == 0 || store.IsBackup(file)
}

// Restore fills the project's data folder or cluster, which must be empty, from a backup.
func (p *Project) Restore(ctx context.Context, backup io.Reader) error {
	return p.withStore(ctx, func(s *store.Store) error {
		if err := s.Restore(ctx, backup); err != nil {
			return err
		}
		return os.RemoveAll(p.dataDir().Path(pendingRepairFile)) // a repair that was cut short is moot
	})
}
